package merge

import (
	"context"

	"sinter/shared/merge/column"
)

// abreast reads whole rows of several columns. Each column reads ahead only as far as its share of memory
// allows, so a batch has as many rows as the column with the largest values has ready.
type abreast struct {
	columns []readAhead
	// atOnce is how many columns may be decoded at the same time.
	atOnce int
	batch  []column.Vector
}

// readAhead is one column's decoded rows.
type readAhead struct {
	reader *leafReader
	buffer column.Vector
	// unread is the end of buffer, with this many rows.
	unread column.Vector
	rows   int64
}

func newAbreast(readers []*leafReader, atOnce int) *abreast {
	a := &abreast{atOnce: atOnce, batch: make([]column.Vector, len(readers))}
	for _, reader := range readers {
		a.columns = append(a.columns, readAhead{reader: reader})
	}
	return a
}

// read passes a row group to emit, deleted rows included, in pieces of at most step rows.
func (a *abreast) read(ctx context.Context, whole piece, step int64, emit func(piece, []column.Vector) error) error {
	for p := whole; p.first < whole.rows; p.first += p.rows {
		p.rows = min(whole.rows-p.first, step)
		if err := a.refill(ctx, p); err != nil {
			return err
		}
		for i := range a.columns {
			p.rows = min(p.rows, a.columns[i].rows)
		}
		for i := range a.columns {
			a.batch[i] = a.columns[i].take(p.rows)
		}
		if err := emit(p, a.batch); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// discard forgets the rows of a row group that was not read to its end.
func (a *abreast) discard() {
	for i := range a.columns {
		a.columns[i].rows = 0
	}
}

// refill reads the start of a piece into each column that has no row ready.
func (a *abreast) refill(ctx context.Context, p piece) error {
	var empty []*readAhead
	for i := range a.columns {
		if a.columns[i].rows == 0 {
			empty = append(empty, &a.columns[i])
		}
	}
	return spread(ctx, a.atOnce, len(empty), func(i int) error { return empty[i].fill(p) })
}

func (c *readAhead) fill(p piece) (err error) {
	c.buffer.Reset()
	if isOversized(c.buffer, c.reader) {
		c.buffer = column.Vector{}
	}
	c.rows, err = c.reader.readSome(p, c.reader.memory.vectorBytes(), func(v column.Vector) error {
		c.buffer.Append(v)
		return nil
	})
	c.unread = c.buffer
	return err
}

// isOversized reports whether a column's buffers have held one huge value, and should not be kept.
func isOversized(v column.Vector, r *leafReader) bool { return v.Capacity() > 8*r.memory.vectorBytes() }

func (c *readAhead) take(rows int64) (head column.Vector) {
	c.rows -= rows
	if c.rows == 0 {
		return c.unread
	}
	head, c.unread = c.unread.CutRows(c.reader.leaf.t, int(rows))
	return head
}
