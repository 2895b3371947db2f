// Package columnar sorts batches of columns by key, in fixed memory, without taking their rows apart.
//
// Batches wait in a table. Once that is full, its keys are sorted (radix.go), and each column is copied in that order
// (take.go) into the frames of a run (frame.go). Frames that do not fit in memory go to disk (store.go). At the end
// the runs are merged (merge.go), with any that the caller already has in order. hash.go checks that no row has changed.
package columnar

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime/debug"
	"slices"

	"sinter/shared/merge/column"
)

// A frame has about frameBytes, or columnBytes for each column of a very wide table. A merge holds one of each run.
const (
	frameBytes  = 128 << 10
	columnBytes = 512
)

// Sorter takes rows, and then gives them back once. Those with equal keys stay in the order in which they were added. Close it.
type Sorter struct {
	budget int
	// filling has held bytes. The other table is being sorted, until sorted has the outcome of that.
	filling, other *table
	held           int
	sorted         chan error
	runs           runs
	given          []Run

	hasher hasher
	// balance is the hashes of the rows that went in, less those that came out.
	balance uint64
}

// NewSorter takes the types of the columns, and the bytes that it may hold. A quarter of those goes to each
// of its two tables, a third to finished runs, and the rest to the one that is being made.
func NewSorter(columns []column.Type, budget int) *Sorter {
	types := slices.Concat([]column.Type{{}}, columns)
	return &Sorter{
		budget:  budget,
		filling: newTable(types),
		other:   newTable(types),
		runs: runs{
			types:      types,
			frameBytes: min(max(frameBytes, columnBytes*len(types)), budget/16+1),
			store:      store{room: budget / 3},
		},
	}
}

// Add copies a batch whose rows are in any order.
func (s *Sorter) Add(b Batch) error {
	s.balance += s.hasher.sum(s.runs.types, b)
	size := s.filling.copyBytes(b) + partBytes*len(b) + entryBytes/2*b.Rows() // the tables share their entries
	full := s.held+size > s.budget/4 || s.filling.slots() == mostSlots
	if full && s.held > 0 {
		if err := s.startRun(); err != nil {
			return err
		}
	}
	s.filling.add(b)
	s.held += size
	return nil
}

// AddSorted takes rows that are in order. They are read only by Each, and never go to disk. Their memory is the caller's to count.
func (s *Sorter) AddSorted(run Run) { s.given = append(s.given, run) }

// feedOf starts to read a run that was given. Stop it.
func (s *Sorter) feedOf(run Run) (_ feed, stop func()) {
	next, stop := iter.Pull2(run)
	return func() (Batch, [][]byte, error) {
		b, err, more := next()
		if err != nil || !more {
			return nil, nil, err
		}
		s.balance += s.hasher.sum(s.runs.types, b)
		return b, nil, nil
	}, stop
}

// startRun sorts the full table on another core, while the other one fills.
func (s *Sorter) startRun() error {
	if err := s.wait(); err != nil {
		return err
	}
	full := s.filling
	s.filling, s.other = s.other, full
	s.held = 0
	sorted := make(chan error, 1)
	s.sorted = sorted
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // or it would end the whole process
				sorted <- fmt.Errorf("the sort crashed: %v\n%s", cause, debug.Stack())
			}
		}()
		sorted <- s.runs.add(full)
	}()
	return nil
}

func (s *Sorter) wait() error {
	sorted := s.sorted
	if sorted == nil {
		return nil
	}
	s.sorted = nil
	return <-sorted
}

// Each passes all rows to emit, in batches of about this size. emit may exchange a batch's vectors for others.
// It fails if rows are out of order or, at the end, unless they are exactly those that were added.
func (s *Sorter) Each(ctx context.Context, batchBytes int, emit func(Batch) error) error {
	if err := s.endRuns(ctx); err != nil {
		return err
	}
	all := s.runs.open(s.runs.all)
	for _, run := range s.given {
		given, stop := s.feedOf(run)
		defer stop()
		all = append(all, given)
	}
	var last []byte
	err := merge(s.runs.types, all, batchBytes, func(b Batch, _ int) error {
		if !b.Follows(last) {
			return errors.New("verification failed: the sorted rows are out of order")
		}
		last = append(last[:0], b.Key(b.Rows()-1)...)
		s.balance -= s.hasher.sum(s.runs.types, b)
		return emit(b)
	})
	if err == nil && s.balance != 0 {
		return errors.New("verification failed: the sorted rows differ from those that were read")
	}
	return err
}

// endRuns makes the last run, which takes its table's place in memory, and leaves no more than can be merged at once.
func (s *Sorter) endRuns(ctx context.Context) error {
	if err := s.wait(); err != nil {
		return err
	}
	if s.held > 0 {
		s.runs.store.room = math.MaxInt
		if err := s.runs.add(s.filling); err != nil {
			return err
		}
	}
	s.runs.store.room = 0
	s.runs.sorter = keySorter{}
	// An open frame is held packed, and partly unpacked. One with a huge row is larger than was meant.
	atOnce := min(s.budget/(2*s.runs.frameBytes), s.runs.fitting(s.budget))
	return s.runs.reduce(ctx, min(max(atOnce, 2), mostSlots/2))
}

// Spilled reports, after Each, whether any rows went to disk.
func (s *Sorter) Spilled() bool { return s.runs.store.file != nil }

// Close removes the temporary file.
func (s *Sorter) Close() {
	_ = s.wait() // whoever wanted the rows has given up
	s.runs.store.close()
}
