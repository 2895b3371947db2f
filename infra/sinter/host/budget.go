package host

import (
	"cmp"
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"

	"sinter/shared/queue"
)

// The memory that a step is counted at, from docs/performance.md. A table with a very large metadata.json takes more.
const (
	chunkBytes = 512 << 20
	stageBytes = 256 << 20
	otherBytes = 64 << 20

	// LeastMemory lets one chunk run.
	LeastMemory = chunkBytes
)

const (
	// outsideHeapBytes is the program's code, SQLite's memory, and room for the collector to lag.
	outsideHeapBytes = 96 << 20
	unlimited        = math.MaxInt64
)

func isChunk(step queue.Name) bool { return step == queue.Compact || step == queue.CompactLarge }

func memoryOf(step queue.Name) int64 {
	if isChunk(step) {
		return chunkBytes
	}
	switch step {
	case queue.Expire, queue.Orphans:
		return stageBytes
	case queue.Sweep: // it is what revives the others
		return 0
	}
	return otherBytes
}

// heapLimit is the collector's soft limit while so many steps run. Without one, garbage would double the heap.
// total is 0 unless the user gave one.
func heapLimit(total, chunks, others int64) int64 {
	switch {
	case total > 0:
		return total * 9 / 10
	case chunks == 0 || others > 0: // other steps load a metadata.json of any size
		return unlimited
	}
	return chunks*chunkBytes - outsideHeapBytes
}

// budget is the memory of a host. It makes a step wait until it fits, and keeps the collector's limit up to date.
type budget struct {
	total int64
	free  *semaphore.Weighted
	// setLimit is nil where the host does not own the process's heap.
	setLimit func(bytes int64) int64

	mu             sync.Mutex
	chunks, others int64
}

func newBudget(total int64, setLimit func(bytes int64) int64) *budget {
	b := &budget{total: total, free: semaphore.NewWeighted(cmp.Or(total, unlimited)), setLimit: setLimit}
	if total > 0 {
		b.applyLimit()
	}
	return b
}

// acquire waits until a step fits. It fails only if ctx ends.
func (b *budget) acquire(ctx context.Context, step queue.Name) error {
	if err := b.free.Acquire(ctx, memoryOf(step)); err != nil {
		return err
	}
	b.count(step, 1)
	return nil
}

func (b *budget) release(step queue.Name) {
	b.count(step, -1)
	b.free.Release(memoryOf(step))
}

func (b *budget) count(step queue.Name, change int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if isChunk(step) {
		b.chunks += change
	} else {
		b.others += change
	}
	b.applyLimit()
}

func (b *budget) applyLimit() {
	if b.setLimit != nil {
		b.setLimit(heapLimit(b.total, b.chunks, b.others))
	}
}
