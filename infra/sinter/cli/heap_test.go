package cli

import (
	"math"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func gcPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestCollectionsArePutOffOnlyOnceAndOnlyUnderALimit(t *testing.T) {
	usual := gcPercent()
	var lifted heapLimiter
	lifted.set(1 << 40)
	lifted.set(math.MaxInt64)
	require.Equal(t, usual, gcPercent())

	var collected heapLimiter
	defer collected.set(math.MaxInt64)
	collected.set(1 << 40)
	require.Eventually(t, func() bool {
		runtime.GC()
		return gcPercent() == usual
	}, time.Minute, time.Millisecond)
	collected.set(1 << 41)
	require.Equal(t, usual, gcPercent())
}

func TestTheUsersGOGCIsKept(t *testing.T) {
	t.Setenv("GOGC", "100")
	usual := gcPercent()
	var h heapLimiter
	defer h.set(math.MaxInt64)
	h.set(1 << 40)
	require.Equal(t, usual, gcPercent())
}
