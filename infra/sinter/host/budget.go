package host

import "sinter/shared/queue"

// The memory that a step is counted at, from docs/performance.md. A table with a very large metadata.json takes more.
const (
	chunkBytes = 512 << 20
	stageBytes = 256 << 20
	otherBytes = 64 << 20

	// LeastMemory lets one chunk run.
	LeastMemory = chunkBytes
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
