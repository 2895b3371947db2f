package merge

import (
	"cmp"
	"context"
	"slices"

	"sinter/shared/extsort/columnar"
	"sinter/shared/merge/column"
)

const (
	// sortedBatches let one core merge the runs while another encodes.
	sortedBatches = 3
	// sortedBatchBytes are enough for each of many runs to have a good number of rows in a batch.
	sortedBatchBytes = 3 << 20
	// keptBatchBytes bounds an empty batch's buffers. In a sparse table, each column in turn may have had all of its bytes.
	keptBatchBytes = 8 * sortBatchBytes
)

// sortOut writes the rows in order and, if that is asked for, the record of where they came from.
func (m *merger) sortOut(ctx context.Context) error {
	m.sorting.input.release()
	m.sorting.input = nil
	if m.ShuffleStore == nil {
		return m.writeInOrder(ctx)
	}
	record, err := m.ShuffleStore.Create(ctx, m.ShuffleLocation)
	if err != nil {
		return err
	}
	defer record.Abort()
	m.sorting.shuffle = &shuffleWriter{Shuffle: Shuffle{Numbers: m.sorting.numbers, Location: m.ShuffleLocation}, to: record}
	if err := m.writeInOrder(ctx); err != nil {
		return err
	}
	m.result.Shuffle, err = m.sorting.shuffle.finish()
	return err
}

// writeInOrder writes the rows in steps small enough to end row groups and files near their sizes.
func (m *merger) writeInOrder(ctx context.Context) error {
	s := m.sorting
	if err := m.startLanes(ctx); err != nil {
		return err
	}
	empty := make(chan columnar.Batch, sortedBatches)
	filled := make(chan columnar.Batch, sortedBatches)
	for range sortedBatches {
		empty <- make(columnar.Batch, 1+len(m.sortedTypes()))
	}
	stepBytes := int(min(m.stepBytes(), sortedBatchBytes))
	ended := make(chan error, 1)
	go func() { ended <- s.fill(ctx, stepBytes, empty, filled) }()
	err := m.writeSorted(ctx, filled, empty)
	err = cmp.Or(err, <-ended)
	m.result.Spilled = s.Spilled()
	return err
}

// fill turns empty batches into filled ones, until the rows or the empty batches end.
func (s *sorting) fill(ctx context.Context, stepBytes int, empty <-chan columnar.Batch, filled chan<- columnar.Batch) (err error) {
	defer close(filled)
	defer recoverInto(&err)
	return s.Each(ctx, stepBytes, func(sorted columnar.Batch) error {
		if s.shuffle != nil {
			if err := s.shuffle.add(sorted[len(sorted)-1]); err != nil {
				return err
			}
		}
		b := <-empty
		if b == nil {
			return errNoMoreWanted
		}
		for i := range b {
			b[i], sorted[i] = sorted[i], b[i]
		}
		filled <- b
		return nil
	})
}

func (m *merger) writeSorted(ctx context.Context, filled <-chan columnar.Batch, empty chan<- columnar.Batch) error {
	defer close(empty)
	bytesPerRow := m.toCome / float64(max(m.sorting.rows, 1))
	for b := range filled {
		if err := m.writeBatch(ctx, b, bytesPerRow); err != nil {
			return err
		}
		b.Reset()
		empty <- b
	}
	return nil
}

// writeBatch divides a batch where the partition changes, and where a row group reaches its limit of rows.
func (m *merger) writeBatch(ctx context.Context, b columnar.Batch, bytesPerRow float64) error {
	split := m.sorting.split
	unwritten := slices.Clone(b[1:][:len(m.group.columns)])
	for first := 0; first < b.Rows(); {
		to, rows := split.route(b, first)
		if err := m.turnTo(ctx, to, bytesPerRow); err != nil {
			return err
		}
		rows = int(min(int64(rows), m.settings.rowGroupRows-m.group.rows))
		if err := m.writeRows(ctx, unwritten, rows); err != nil {
			return err
		}
		split.take(rows)
		m.sorting.extendFile(split.inOrder(b.Key(first)), split.inOrder(b.Key(first+rows-1)))
		m.takeBytes(bytesPerRow * float64(rows))
		if err := m.encode(ctx); err != nil {
			return err
		}
		first += rows
	}
	return nil
}

// writeRows moves the first rows of some columns to the open row group.
func (m *merger) writeRows(ctx context.Context, columns []column.Vector, rows int) error {
	m.group.rows += int64(rows)
	return eachWriter(ctx, m.group.columns, func(i int) error {
		c := m.group.columns[i]
		var head column.Vector
		head, columns[i] = columns[i].CutRows(c.leaf.t, rows)
		return c.writer.Write(head)
	})
}
