package merge

import (
	"context"
	"iter"

	"golang.org/x/sync/semaphore"

	"sinter/shared/binpack/datafile"
	"sinter/shared/objects"
	"sinter/shared/prefetch"
)

const (
	concurrentFetches = 64
	// mostAhead files let fetching go on while a batch of tiny ones is encoded.
	mostAhead = 512
	// A disk has little latency to hide, and every byte read ahead is memory to fault in.
	localAheadBytes = 12 << 20
	// footerBytes is the memory that a decoded footer takes for each column.
	footerBytes = 1 << 10
)

func isLocal(path string) bool {
	_, local := objects.LocalPath(path)
	return local
}

// filesAhead is how many inputs may be opened before their turn.
func filesAhead(inputs []Input) int {
	var bytes int64
	for _, input := range inputs {
		if !isLocal(input.Path) {
			return mostAhead
		}
		bytes += max(input.Size, 0)
	}
	fitting := localAheadBytes * int64(len(inputs)) / (bytes + 1)
	return int(min(max(fitting, 1), mostAhead))
}

// memoryOf is what an opened input takes.
func (m *merger) memoryOf(input Input) int64 {
	fetched := max(input.Size, 0)
	if fetched > residentBytes {
		fetched = tailBytes
		if input.Format == datafile.Avro {
			fetched = windowBytes
		}
	}
	return fetched + min(int64(len(m.settings.schema.leaves))*footerBytes, prefetchBytes/8)
}

// sources opens inputs concurrently, and yields them in order. The consumer
// returns each source's held bytes to budget.
func (m *merger) sources(ctx context.Context, inputs []Input, budget *semaphore.Weighted) iter.Seq[*source] {
	fetching := semaphore.NewWeighted(concurrentFetches)
	admitted := func(ctx context.Context) iter.Seq[*source] {
		return func(yield func(*source) bool) {
			for _, input := range inputs {
				s := &source{Input: input, held: m.memoryOf(input)}
				if budget.Acquire(ctx, s.held) != nil || fetching.Acquire(ctx, 1) != nil || !yield(s) {
					return
				}
			}
		}
	}
	return prefetch.Gated(ctx, admitted, filesAhead(inputs), func(s *source) *source {
		defer fetching.Release(1)
		s.err = blame(s.Path, s.open(ctx, m.Store, residentBytes, m.Table, m.settings.schema))
		return s
	})
}
