package merge

import (
	"cmp"
	"context"
	"errors"

	"sinter/shared/merge/column"
)

// sortedBatches let one core merge the runs while another encodes.
const sortedBatches = 4

var errWritingEnded = errors.New("the sorted rows are no longer wanted")

// sortedBatch is consecutive rows, back in their columns, and the start of their first and last key.
type sortedBatch struct {
	columns     []column.Vector
	rows, bytes int64
	first, last []byte
}

// sortOut writes the rows in order, in steps small enough to end row groups and files near their sizes.
func (m *merger) sortOut(ctx context.Context) error {
	empty, filled := make(chan *sortedBatch, sortedBatches), make(chan *sortedBatch, sortedBatches)
	for range sortedBatches {
		empty <- &sortedBatch{columns: make([]column.Vector, len(m.group.columns))}
	}
	stepBytes := min(min(m.groupLimit(), m.Sizing.Target)/16+1, sortBatchBytes)
	ended := make(chan error, 1)
	go func() { ended <- m.sorting.fill(m.settings, stepBytes, empty, filled) }()
	err := m.writeSorted(ctx, filled, empty)
	return cmp.Or(err, <-ended)
}

// fill turns empty batches into filled ones, until the rows or the empty batches end.
func (s *sorting) fill(settings *settings, stepBytes int64, empty <-chan *sortedBatch, filled chan<- *sortedBatch) (err error) {
	defer close(filled)
	defer recoverInto(&err)
	var b *sortedBatch
	err = s.Each(func(key, row []byte) error {
		if key = key[:min(len(key), storedKeyBytes)]; b == nil {
			if b = <-empty; b == nil {
				return errWritingEnded
			}
			b.rows, b.bytes, b.first = 0, 0, append(b.first[:0], key...)
		}
		b.rows, b.bytes, b.last = b.rows+1, b.bytes+int64(len(row)), append(b.last[:0], key...)
		for i, leaf := range settings.schema.leaves {
			row = b.columns[i].AddRow(&leaf.t, row)
		}
		if b.bytes >= stepBytes || b.rows == settings.rowGroupRows {
			filled <- b
			b = nil
		}
		return nil
	})
	if err == nil && b != nil {
		filled <- b
	}
	return err
}

func (m *merger) writeSorted(ctx context.Context, filled <-chan *sortedBatch, empty chan<- *sortedBatch) error {
	defer close(empty)
	bytesPerRow := m.toCome / float64(max(m.sorting.rows, 1))
	for b := range filled {
		if m.group.rows+b.rows > m.settings.rowGroupRows {
			if err := m.endGroup(ctx); err != nil {
				return err
			}
		}
		err := eachColumn(ctx, len(b.columns), func(i int) error {
			defer b.columns[i].Reset()
			return m.group.columns[i].writer.Write(b.columns[i])
		})
		if err != nil {
			return err
		}
		m.sorting.extendFile(b.first, b.last)
		bytes := bytesPerRow * float64(b.rows)
		m.group.rows, m.taken, m.toCome = m.group.rows+b.rows, m.taken+bytes, m.toCome-bytes
		empty <- b
		if err := m.encode(ctx); err != nil {
			return err
		}
	}
	return nil
}
