package merge

import (
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/apache/iceberg-go"

	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
)

// The field ids of row lineage, in format version 3.
const (
	rowIDField       = 2147483540
	lastUpdatedField = 2147483539
)

var lineageFields = []iceberg.NestedField{
	{ID: rowIDField, Name: "_row_id", Type: iceberg.Int64Type{}},
	{ID: lastUpdatedField, Name: "_last_updated_sequence_number", Type: iceberg.Int64Type{}},
}

func isLineage(leaf *node) bool { return leaf.id() == rowIDField || leaf.id() == lastUpdatedField }

// piece is a run of rows in an input's row group.
type piece struct {
	source *source
	view   *file
	group  *footer.RowGroup
	// start is the position of the row group in its file, and first that of the piece in its row group.
	start, first, rows int64
	// dead flags the deleted rows, of which there are dropped. It is nil if there are none.
	dead    []bool
	dropped int64
	// decoded has the whole row group, by the file's leaves, if the file is Avro. err says why it could not be decoded.
	decoded []column.Vector
	err     error
}

func (p piece) position() int64 { return p.start + p.first }
func (p piece) live() int64     { return p.rows - p.dropped }

// bytesPerRow is about the uncompressed size of a row in the piece's row group. It is never 0.
func (p piece) bytesPerRow() int64 { return p.group.UncompressedSize/p.group.NumRows + 1 }

// blame attributes an error to a column of the piece's file.
func (p piece) blame(leaf *node, err error) error {
	if err == nil {
		return nil
	}
	return blame(p.source.Path, fmt.Errorf("column %s: %w", strings.Join(leaf.path, "."), err))
}

// groups yields each row group, whole.
func (s *source) groups() iter.Seq[piece] {
	if s.avro != nil {
		return s.avroGroups()
	}
	return func(yield func(piece) bool) {
		var start int64
		for g := range s.footer.RowGroups {
			group := &s.footer.RowGroups[g]
			if !yield(piece{source: s, view: s.file, group: group, start: start, rows: group.NumRows}) {
				return
			}
			start += group.NumRows
		}
	}
}

// leafReader reads one column as the table has it now, however an input stores it.
type leafReader struct {
	leaf               *node
	reader             column.Reader
	window             window
	scratch, inherited column.Vector
	// unread is the rest of a row group that came decoded.
	unread column.Vector
	// held is what it counts for in memory.
	memory *readerMemory
	held   int64
}

// read passes all rows of a piece to emit. The pieces of a row group arrive in order.
func (r *leafReader) read(p piece, emit func(column.Vector) error) error {
	_, err := r.readSome(p, math.MaxInt, emit)
	return err
}

// readSome is like read, but stops at the end of the row in which the entries pass a size. It returns how many rows it read.
func (r *leafReader) readSome(p piece, bytes int, emit func(column.Vector) error) (rows int64, err error) {
	defer BlamePanic(p.source.Path, &err)
	if p.err != nil {
		return 0, p.err
	}
	from := p.source.origins[r.leaf.leaf]
	position := p.position()
	convert := func(v column.Vector) (err error) {
		if from.filler != nil {
			v, err = from.filler.Apply(v, &r.scratch)
		} else {
			v, err = from.conversion.Apply(v, &r.scratch)
		}
		switch {
		case err != nil:
			return err
		case r.leaf.id() == lastUpdatedField:
			v = column.Inherit(v, p.source.Sequence, 0, &r.inherited)
		case r.leaf.id() == rowIDField && p.source.FirstRowID != nil:
			v = column.Inherit(v, *p.source.FirstRowID+position, 1, &r.inherited)
			position += int64(v.Entries)
		}
		return emit(v)
	}
	if from.node == nil {
		rowBytes := max(r.leaf.t.Width, len(from.filler.Value)) + 1
		rows = min(p.rows, max(int64(bytes/rowBytes), 1))
		return rows, p.blame(r.leaf, column.Blank(rows, convert))
	}
	if p.decoded != nil {
		return p.rows, p.blame(r.leaf, r.readDecoded(p, from.node, convert))
	}
	if p.first == 0 {
		// Every column has a window open at once, so they share the memory for that.
		ahead := min(max(r.memory.windows/int64(len(p.source.origins)), leastWindowBytes), windowBytes)
		meta := &p.group.Columns[from.node.leaf].Meta
		r.window = p.view.chunkWindow(meta, ahead)
		r.reader.VectorBytes = r.memory.vectorBytes()
		r.reader.Reset(from.node.t, meta, p.group.NumRows, r.window.fetch)
	}
	rows, err = r.reader.ReadSome(p.rows, bytes, convert)
	if err != nil {
		return 0, p.blame(r.leaf, err)
	}
	return rows, p.blame(r.leaf, r.settle(p))
}
