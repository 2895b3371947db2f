package merge

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"sinter/shared/extsort/columnar"
	"sinter/shared/merge/column"
	"sinter/shared/sortkey"
)

const (
	sortBudget     = 96 << 20
	sortBatchBytes = 1 << 20
)

// sorting is a sort that is under way. Rows come in by sortin.go or, from inputs that are
// in order already, by stream.go. Package columnar orders them, and sortout.go writes them.
type sorting struct {
	*columnar.Sorter
	// split may be nil. There is no streaming with one.
	split     *splitting
	streaming *streaming
	// input is nil once all rows are in.
	input *batchReader
	rows  int64
	// first and last are the keys of the open file.
	first, last []byte
	// numbers are as in Shuffle, and shuffle is nil until the rows of a recorded sort come out.
	numbers Moves
	shuffle *shuffleWriter
}

func (m *merger) startSorting() (err error) {
	budget := cmp.Or(m.SortBudget, sortBudget)
	s := &sorting{Sorter: columnar.NewSorter(m.sortedTypes(), budget), numbers: Moves{}}
	m.sorting = s
	s.input, err = m.newBatchReader(m.settings.schema.leaves, m.readers)
	if err != nil {
		return err
	}
	s.input.batchBytes = min(m.batchBytes(), int64(budget/16))
	s.input.groupBytes = residentBytes
	if m.Split == nil {
		return m.startStreaming()
	}
	m.startSplitting()
	return nil
}

// Close removes the temporary files.
func (s *sorting) Close() {
	s.Sorter.Close()
	s.streaming.close()
}

// sortedTypes are those of the columns that go through the sorter.
func (m *merger) sortedTypes() (types []column.Type) {
	for _, leaf := range m.settings.schema.leaves {
		types = append(types, leaf.t)
	}
	if m.ShuffleStore != nil {
		types = append(types, numberType)
	}
	return types
}

// newBatchReader takes the columns to read, which include those of the order.
func (m *merger) newBatchReader(leaves []*node, memory *readerMemory) (_ *batchReader, err error) {
	readers := make([]*leafReader, len(leaves))
	for i, leaf := range leaves {
		readers[i] = &leafReader{leaf: leaf, memory: memory}
	}
	r := &batchReader{input: newAbreast(readers, runtime.GOMAXPROCS(0)), deleted: m.Deleted, numbered: m.ShuffleStore != nil}
	order := cmp.Or(m.Order, &sortkey.Order{})
	r.keys.encoder, err = sortkey.NewEncoder(*order, m.Table.Schema)
	if err != nil {
		return nil, err
	}
	for _, f := range order.Fields {
		r.keys.add(leaves, f.ID)
	}
	return r, nil
}

func placeOf(leaves []*node, field int) int {
	return slices.IndexFunc(leaves, func(n *node) bool { return n.FieldID.Valid && n.id() == field })
}

func (m *merger) leafOf(field int) int { return placeOf(m.settings.schema.leaves, field) }

// batchBytes is the size of a batch of rows. In a very wide table it is larger, so that each column has enough to do.
func (m *merger) batchBytes() int64 {
	return min(max(int64(len(m.group.columns))<<12, sortBatchBytes), keptBatchBytes/2)
}

// sortIn passes the live rows of an input to the sorter, unless they can be streamed at the end.
func (m *merger) sortIn(ctx context.Context, input *source) error {
	s := m.sorting
	number := s.rows
	live := input.rows - m.Deleted.within(input.actual())
	s.rows += live
	if m.ShuffleStore != nil {
		s.numbers.add(piece{source: input, rows: input.rows}, 0, number)
	}
	streamed, err := s.streaming.admit(ctx, input, number)
	if err != nil {
		return err
	}
	if streamed {
		m.result.StreamedRows += live
		return nil
	}
	s.input.number = number
	return s.input.read(ctx, input, s.Add)
}
