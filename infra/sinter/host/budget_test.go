package host

import (
	"context"
	"math"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"sinter/shared/queue"
)

func recordInto(limits *[]int64) func(int64) int64 {
	return func(bytes int64) int64 {
		*limits = append(*limits, bytes)
		return 0
	}
}

func TestTheHeapIsLimitedOnlyWhileChunksRunAlone(t *testing.T) {
	var limits []int64
	b := newBudget(0, recordInto(&limits))
	require.NoError(t, b.acquire(t.Context(), queue.Compact))
	require.NoError(t, b.acquire(t.Context(), queue.CompactLarge))
	require.NoError(t, b.acquire(t.Context(), queue.Commit))
	b.release(queue.Compact)
	b.release(queue.Commit)
	b.release(queue.CompactLarge)
	require.Equal(t, []int64{416 << 20, 928 << 20, math.MaxInt64, math.MaxInt64, 416 << 20, math.MaxInt64}, limits)
}

func TestATotalLimitsTheHeapWhateverRuns(t *testing.T) {
	var limits []int64
	b := newBudget(1000<<20, recordInto(&limits))
	require.NoError(t, b.acquire(t.Context(), queue.Compact))
	require.NoError(t, b.acquire(t.Context(), queue.Commit))
	require.Equal(t, []int64{900 << 20, 900 << 20, 900 << 20}, limits)
}

func TestAStepWaitsUntilItFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(LeastMemory, nil)
		require.NoError(t, b.acquire(t.Context(), queue.Compact))
		require.NoError(t, b.acquire(t.Context(), queue.Sweep), "the sweep takes no room")

		admitted := make(chan error, 1)
		go func() { admitted <- b.acquire(t.Context(), queue.Commit) }()
		synctest.Wait()
		require.Empty(t, admitted)
		b.release(queue.Compact)
		require.NoError(t, <-admitted)

		ctx, cancel := context.WithCancel(t.Context())
		go func() { admitted <- b.acquire(ctx, queue.Compact) }()
		synctest.Wait()
		cancel()
		require.ErrorIs(t, <-admitted, context.Canceled)
	})
}
