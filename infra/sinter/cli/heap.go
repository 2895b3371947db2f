package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// firstGrowthPercent takes a command's heap to about the size that a small chunk needs.
const firstGrowthPercent = 1200

// heapLimiter sets a command's memory limit. Its first chunk would make the heap double several times, with
// a collection each time that frees next to nothing. So under the first limit, one collection is put off,
// unless the user has set GOGC.
type heapLimiter struct {
	// restore is nil until that has happened.
	restore func()
}

// set is debug.SetMemoryLimit. It is not for concurrent use.
func (h *heapLimiter) set(bytes int64) int64 {
	limited := bytes < math.MaxInt64
	switch {
	case h.restore == nil && limited && os.Getenv("GOGC") == "":
		usual := debug.SetGCPercent(firstGrowthPercent)
		h.restore = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
		runtime.AddCleanup(new([64]byte), func(restore func()) { restore() }, h.restore)
	case h.restore != nil && !limited:
		h.restore()
	}
	return debug.SetMemoryLimit(bytes)
}
