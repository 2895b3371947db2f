// Package extsort sorts records by key in fixed memory. What does not fit goes to a temporary file, in sorted runs.
// A record is a row of one column to package columnar, which does the work. The engine uses that one; this stays because it was released.
package extsort

import (
	"context"

	"sinter/shared/extsort/columnar"
	"sinter/shared/merge/column"
)

const batchBytes = 256 << 10

// Sorter takes records, and then gives them back once. Close it.
type Sorter struct {
	// Budget is the bytes of records that it holds.
	Budget int

	sorter *columnar.Sorter
	batch  columnar.Batch
}

func (s *Sorter) start() {
	if s.sorter == nil {
		s.sorter = columnar.NewSorter([]column.Type{{}}, s.Budget)
		s.batch = make(columnar.Batch, 2)
	}
}

// Add copies a record.
func (s *Sorter) Add(key, row []byte) error {
	s.start()
	bytes := 0
	for i, value := range [...][]byte{key, row} {
		s.batch[i].Values.Add(0, value)
		s.batch[i].Entries++
		bytes += len(s.batch[i].Values.Data)
	}
	if bytes < min(batchBytes, s.Budget/8) && s.batch.Rows() < columnar.MostRows {
		return nil
	}
	return s.flush()
}

func (s *Sorter) flush() error {
	if s.batch.Rows() == 0 {
		return nil
	}
	defer s.batch.Reset()
	return s.sorter.Add(s.batch)
}

// Each passes every record to emit, in order. It fails, at the end, unless they are exactly those that were added.
func (s *Sorter) Each(emit func(key, row []byte) error) error {
	s.start()
	if err := s.flush(); err != nil {
		return err
	}
	return s.sorter.Each(context.Background(), batchBytes, func(b columnar.Batch) error {
		for row := range b.Rows() {
			if err := emit(b.Key(row), b[1].Values.At(0, row)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Close removes the temporary file.
func (s *Sorter) Close() {
	if s.sorter != nil {
		s.sorter.Close()
	}
}
