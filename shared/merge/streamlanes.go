package merge

import (
	"cmp"
	"context"
	"iter"

	"golang.org/x/sync/semaphore"

	"sinter/shared/extsort/columnar"
	"sinter/shared/prefetch"
)

// startLanes gives the sorter a run for each lane. What is left of the budget goes to larger requests, and to reading ahead.
func (m *merger) startLanes(ctx context.Context) error {
	s := m.sorting.streaming
	if s == nil {
		return nil
	}
	s.probe.release()
	s.probe = nil
	if len(s.lanes.all) == 0 {
		return nil
	}
	leaves := m.settings.schema.leaves
	spare := s.lanes.room / int64(2*len(s.lanes.all))
	path := s.lanes.all[0].inputs[0].Path
	if isLocal(path) {
		spare = 0
	}
	memory := newReaderMemory(cmp.Or(m.ReaderBudget, s.budget-s.keptBytes), len(leaves)*len(s.lanes.all))
	wholeBytes, windows := s.fetching(path)
	memory.windows = min(windows+spare, residentBytes)
	s.memories = append(s.memories, memory)
	for _, l := range s.lanes.all {
		reader, err := m.newBatchReader(leaves, memory)
		if err != nil {
			return err
		}
		reader.batchBytes, reader.groupBytes = s.batchBytes(), wholeBytes
		m.sorting.AddSorted(func(yield func(columnar.Batch, error) bool) {
			err := m.stream(ctx, l, reader, spare, func(b columnar.Batch) error {
				if !yield(b, nil) {
					return errNoMoreWanted
				}
				return nil
			})
			if ignore(err, errNoMoreWanted) != nil {
				yield(nil, err)
			}
		})
	}
	return nil
}

// stream reads a lane. It opens inputs before their turn only as far as aheadBytes allow.
func (m *merger) stream(ctx context.Context, l *lane, reader *batchReader, aheadBytes int64, emit func(columnar.Batch) error) error {
	defer reader.release()
	left := l.inputs
	for s := range m.reopened(ctx, l.inputs, aheadBytes) {
		if s.err != nil {
			return s.err
		}
		reader.number = left[0].number
		if err := reader.read(ctx, s, emit); err != nil {
			return err
		}
		s.release()
		left[0].kept = nil
		left = left[1:]
	}
	return ctx.Err() // cancellation ends the loop early
}

// reopened yields inputs in order. Those that fit aheadBytes are opened before their turn.
func (m *merger) reopened(ctx context.Context, inputs []*sortedInput, aheadBytes int64) iter.Seq[*source] {
	room := semaphore.NewWeighted(aheadBytes)
	early := func(in *sortedInput) bool { return in.kept == nil && m.memoryOf(in.Input) <= aheadBytes }
	admitted := func(ctx context.Context) iter.Seq[*sortedInput] {
		return func(yield func(*sortedInput) bool) {
			for _, in := range inputs {
				if early(in) && room.Acquire(ctx, m.memoryOf(in.Input)) != nil {
					return
				}
				if !yield(in) {
					return
				}
			}
		}
	}
	turns := prefetch.Gated(ctx, admitted, concurrentFetches, func(in *sortedInput) func() *source {
		if !early(in) {
			return func() *source { return m.reopen(ctx, in) }
		}
		s := m.reopen(ctx, in)
		return func() *source {
			room.Release(m.memoryOf(in.Input))
			return s
		}
	})
	return func(yield func(*source) bool) {
		for turn := range turns {
			if !yield(turn()) {
				return
			}
		}
	}
}

func (m *merger) reopen(ctx context.Context, in *sortedInput) *source {
	if in.kept != nil {
		return in.kept
	}
	wholeBytes, _ := m.sorting.streaming.fetching(in.Path)
	s := &source{Input: in.Input}
	s.err = blame(s.Path, s.open(ctx, m.Store, wholeBytes, m.Table, m.settings.schema))
	return s
}
