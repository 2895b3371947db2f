package merge

import (
	"fmt"
	"sort"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Move says where the live rows among Rows rows of an input, starting at From, are in an output.
type Move struct {
	From int64 `json:"from"`
	Rows int64 `json:"rows"`
	// Output is an index into the outputs.
	Output int   `json:"output"`
	To     int64 `json:"to"`
}

// Moves are each input's moves in the order of its rows, by its path.
type Moves map[string][]*Move

func (m Moves) add(p piece, output int, to int64) *Move {
	move := &Move{From: p.position(), Rows: p.rows, Output: output, To: to}
	m[p.source.Path] = append(m[p.source.Path], move)
	return move
}

// Translate calls found with the place of each of these rows of an input, but for those that the merge dropped.
func (m Moves) Translate(path string, rows *roaring64.Bitmap, dropped Positions, found func(output int, position int64)) error {
	if dropped[path] != nil {
		rows = roaring64.AndNot(rows, dropped[path])
	}
	moves := m[path]
	for it := rows.Iterator(); it.HasNext(); {
		position := int64(it.Next())
		i := sort.Search(len(moves), func(i int) bool { return position < moves[i].From+moves[i].Rows })
		if i == len(moves) || position < moves[i].From {
			return fmt.Errorf("another commit deleted row %d of %s, and the sort kept no record of where it went", position, path)
		}
		move := moves[i]
		liveBefore := position - move.From - dropped.between(path, move.From, position)
		found(move.Output, move.To+liveBefore)
	}
	return nil
}
