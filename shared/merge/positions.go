package merge

import (
	"encoding/json"
	"errors"
	"fmt"
	"sort"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Positions are row numbers, from 0, by the path of their file.
type Positions map[string]*roaring64.Bitmap

// Of returns the positions of a file, to add to.
func (p Positions) Of(path string) *roaring64.Bitmap {
	if p[path] == nil {
		p[path] = roaring64.New()
	}
	return p[path]
}

// Count returns how many positions a file has.
func (p Positions) Count(path string) int64 {
	if p[path] == nil {
		return 0
	}
	return int64(p[path].GetCardinality())
}

// MarshalJSON stores each bitmap in Roaring's portable form.
func (p Positions) MarshalJSON() (_ []byte, err error) {
	stored := map[string][]byte{}
	for path, rows := range p {
		stored[path], err = rows.MarshalBinary()
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON undoes MarshalJSON.
func (p *Positions) UnmarshalJSON(data []byte) error {
	var stored map[string][]byte
	err := json.Unmarshal(data, &stored)
	*p = Positions{}
	for path, bits := range stored {
		err = errors.Join(err, p.Of(path).UnmarshalBinary(bits))
	}
	return err
}

// within counts the positions that name one of a file's rows. As in engines, one beyond them deletes nothing.
func (p Positions) within(input Input) int64 { return p.between(input.Path, 0, max(input.Rows, 0)) }

// between counts a file's positions in a half-open range.
func (p Positions) between(path string, from, to int64) int64 {
	below := func(n int64) int64 {
		if n == 0 || p[path] == nil {
			return 0
		}
		return int64(p[path].Rank(uint64(n - 1)))
	}
	return below(to) - below(from)
}

// mask flags the positions among some rows, and counts them. It returns nil if there are none.
func (p Positions) mask(path string, first, rows int64) (flags []bool, count int64) {
	if p[path] == nil {
		return nil, 0
	}
	it := p[path].Iterator()
	for it.AdvanceIfNeeded(uint64(first)); it.HasNext() && it.PeekNext() < uint64(first+rows); count++ {
		if flags == nil {
			flags = make([]bool, rows)
		}
		flags[it.Next()-uint64(first)] = true
	}
	return flags, count
}

// Move says where the living rows among Rows rows of an input, starting at From, are in an output.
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
			return fmt.Errorf("another commit deleted row %d of %s, and a sort keeps no record of where it went", position, path)
		}
		found(moves[i].Output, moves[i].To+position-moves[i].From-dropped.between(path, moves[i].From, position))
	}
	return nil
}
