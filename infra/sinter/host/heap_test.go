package host

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/queue"
)

func TestTheHeapIsLimitedOnlyWhileChunksRunAlone(t *testing.T) {
	var limits []int64
	g := heapGuard{setLimit: func(bytes int64) int64 {
		limits = append(limits, bytes)
		return 0
	}}
	g.count(queue.Compact, 1)
	g.count(queue.CompactLarge, 1)
	g.count(queue.Commit, 1)
	g.count(queue.Compact, -1)
	g.count(queue.Commit, -1)
	g.count(queue.CompactLarge, -1)
	require.Equal(t, []int64{416 << 20, 928 << 20, math.MaxInt64, math.MaxInt64, 416 << 20, math.MaxInt64}, limits)
}
