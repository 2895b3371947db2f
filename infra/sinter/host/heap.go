package host

import (
	"math"
	"sync"

	"sinter/shared/queue"
)

// heapGuard keeps garbage from doubling the memory of chunks. While nothing else runs, the collector is held to
// what they are counted at. Other steps lift that, because they load a metadata.json of any size.
type heapGuard struct {
	// setLimit is nil where the host does not own the process's heap.
	setLimit func(bytes int64) int64

	mu             sync.Mutex
	chunks, others int64
}

// count takes 1 when a step starts, and -1 when it ends.
func (g *heapGuard) count(step queue.Name, change int64) {
	if g.setLimit == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if isChunk(step) {
		g.chunks += change
	} else {
		g.others += change
	}
	if g.chunks == 0 || g.others > 0 {
		g.setLimit(math.MaxInt64)
	} else {
		g.setLimit(g.chunks*chunkBytes - outsideHeapBytes)
	}
}

// outsideHeapBytes is the program's code, SQLite's memory, and room for the collector to lag.
const outsideHeapBytes = 96 << 20
