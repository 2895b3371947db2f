package merge

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"slices"

	"sinter/shared/extsort"
	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/objects"
	"sinter/shared/sortkey"
)

const (
	sortBudget = 96 << 20
	// A sorted file's footer has the start of its first and last key.
	firstKeyName, lastKeyName = "sinter.first-key", "sinter.last-key"
	storedKeyBytes            = 512
	sortBatchBytes            = 1 << 20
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
}

func (m *merger) startSorting() (err error) {
	leaves := m.settings.schema.leaves
	m.sorting = &sorting{Sorter: extsort.Sorter{Budget: cmp.Or(m.SortBudget, sortBudget)}, cursors: make([]column.Cursor, len(leaves))}
	for _, f := range m.Order.Fields {
		m.sorting.keys = append(m.sorting.keys, slices.IndexFunc(leaves, func(n *node) bool { return n.FieldID.Valid && n.id() == f.ID }))
	}
	m.sorting.encoder, err = sortkey.NewEncoder(*m.Order, m.Table.Schema)
	return err
}

// sortIn passes the living rows of a row group to the sorter.
func (m *merger) sortIn(ctx context.Context, whole piece) error {
	s, step := m.sorting, min(sortBatchBytes/(whole.group.UncompressedSize/whole.rows+1)+1, batchRows)
	values, buffers := make([][]byte, len(s.keys)), make([][8]byte, len(s.keys))
	var key, row []byte
	for p := whole; p.first < whole.rows && ctx.Err() == nil; p.first += p.rows {
		p.rows = min(whole.rows-p.first, step)
		p.dead, p.dropped = m.Deleted.mask(p.source.Path, p.position(), p.rows)
		err := eachColumn(ctx, len(s.cursors), func(i int) error {
			s.cursors[i].Reset()
			return m.group.columns[i].readLiving(p, func(v column.Vector) error { s.cursors[i].Append(v); return nil })
		})
		if err != nil {
			return err
		}
		for range p.live() {
			for i, leaf := range s.keys {
				t := &m.group.columns[leaf].leaf.t
				values[i] = s.cursors[leaf].Peek(t)
				if t.Decimal && values[i] != nil {
					values[i] = t.DecimalBytes(buffers[i][:0], values[i])
				}
			}
			row = row[:0]
			for i, c := range m.group.columns {
				row = s.cursors[i].Next(&c.leaf.t, row)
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

// extendFile notes the keys of rows that were added to the open file.
func (s *sorting) extendFile(first, last []byte) {
	s.last = append(s.last[:0], last...)
	if s.first == nil {
		s.first = slices.Clone(first)
	}
}

// endFile returns the footer's entries for the open file's keys.
func (s *sorting) endFile() []footer.KeyValue {
	if s == nil {
		return nil
	}
	first := s.first
	s.first = nil
	return []footer.KeyValue{{Key: firstKeyName, Value: hex.EncodeToString(first)}, {Key: lastKeyName, Value: hex.EncodeToString(s.last)}}
}

// KeyRange returns the start of the first and last key of a file that a merge sorted. What is wrong with the file is an *InputError.
func KeyRange(ctx context.Context, store objects.Store, input Input) (first, last []byte, _ error) {
	f, err := openFooter(ctx, store, input)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range f.footer.KeyValues {
		if key, err := hex.DecodeString(entry.Value); err == nil && entry.Key == firstKeyName {
			first = key
		} else if err == nil && entry.Key == lastKeyName {
			last = key
		}
	}
	if first == nil || last == nil {
		return nil, nil, blame(input.Path, errors.New("its footer has no key range"))
	}
	return first, last, nil
}
