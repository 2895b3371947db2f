// Package limitstest checks how much memory an input makes sinter take.
package limitstest

import (
	"runtime/metrics"
	"testing"

	"github.com/stretchr/testify/require"
)

// RequireWithin fails unless work allocates at most this many bytes in all. Nothing else may run meanwhile.
func RequireWithin(t *testing.T, bytes int, work func()) {
	t.Helper()
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	work()
	metrics.Read(sample)
	require.LessOrEqual(t, int(sample[0].Value.Uint64()-before), bytes, "bytes allocated")
}
