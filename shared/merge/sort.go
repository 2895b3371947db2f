package merge

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"sinter/shared/extsort"
	"sinter/shared/merge/column"
	"sinter/shared/sortkey"
)

const (
	sortBudget     = 96 << 20
	sortBatchBytes = 1 << 20
)

// sorting takes rows apart from their columns, sorts them and puts them together again.
type sorting struct {
	extsort.Sorter
	encoder *sortkey.Encoder
	// keys are the leaves of the order's fields.
	keys    []int
	cursors []column.Cursor
	rows    int64
	// first and last are the keys of the open file.
	first, last []byte
	// numbers are as in Shuffle, and shuffle is nil until the rows of a recorded sort come out.
	numbers Moves
	shuffle *shuffleWriter
}

// numberBytes end each row of a recorded sort, and hold its number.
const numberBytes = 8

func (m *merger) startSorting() (err error) {
	leaves := m.settings.schema.leaves
	m.sorting = &sorting{
		Sorter:  extsort.Sorter{Budget: cmp.Or(m.SortBudget, sortBudget)},
		cursors: make([]column.Cursor, len(leaves)),
		numbers: Moves{},
	}
	for _, f := range m.Order.Fields {
		leaf := slices.IndexFunc(leaves, func(n *node) bool { return n.FieldID.Valid && n.id() == f.ID })
		m.sorting.keys = append(m.sorting.keys, leaf)
	}
	m.sorting.encoder, err = sortkey.NewEncoder(*m.Order, m.Table.Schema)
	return err
}

// sortIn passes the live rows of a row group to the sorter.
func (m *merger) sortIn(ctx context.Context, whole piece) error {
	s := m.sorting
	step := min(sortBatchBytes/whole.bytesPerRow()+1, batchRows)
	values := make([][]byte, len(s.keys))
	decimals := make([][8]byte, len(s.keys))
	var key, row []byte
	for p := whole; p.first < whole.rows && ctx.Err() == nil; p.first += p.rows {
		p.rows = min(whole.rows-p.first, step)
		p.dead, p.dropped = m.Deleted.mask(p.source.Path, p.position(), p.rows)
		err := eachColumn(ctx, len(s.cursors), func(i int) error {
			s.cursors[i].Reset()
			return m.group.columns[i].readLive(p, func(v column.Vector) error {
				s.cursors[i].Append(v)
				return nil
			})
		})
		if err != nil {
			return err
		}
		recorded := m.ShuffleStore != nil
		if recorded && p.live() > 0 {
			s.numbers.add(p, 0, s.rows)
		}
		for n := range p.live() {
			for i, leaf := range s.keys {
				t := &m.group.columns[leaf].leaf.t
				values[i] = s.cursors[leaf].Peek(t)
				if t.Decimal && values[i] != nil {
					values[i] = t.DecimalBytes(decimals[i][:0], values[i])
				}
			}
			row = row[:0]
			for i, c := range m.group.columns {
				row = s.cursors[i].Next(&c.leaf.t, row)
			}
			if recorded {
				row = binary.LittleEndian.AppendUint64(row, uint64(s.rows+n))
			}
			key, err = s.encoder.Append(key[:0], values)
			if err != nil {
				return blame(p.source.Path, err)
			}
			if err := s.Add(key, row); err != nil {
				return err
			}
		}
		s.rows += p.live()
	}
	return ctx.Err()
}
