// Package buffers recycles large byte slices. Fresh memory has to be cleared and faulted in, which
// costs more than copying a file does, and as garbage it would let the heap grow to twice what is in use.
package buffers

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// Smaller slices are left to the allocator.
	leastBytes = 4 << 10
	// Sizes are rounded up to the next of 1<<stepBits steps between two powers of two.
	stepBits = 3
)

var pools [bits.UintSize << stepBits]sync.Pool

// Scribble makes Put overwrite each buffer, so that a test notices any later use of it.
var Scribble atomic.Bool

func poolFor(n int) (pool *sync.Pool, capacity int) {
	shift := bits.Len(uint(n-1)) - 1 - stepBits
	steps := (n - 1) >> shift
	return &pools[shift<<stepBits+steps], (steps + 1) << shift
}

// Get returns n bytes, whose contents are undefined.
func Get(n int) []byte {
	if n < leastBytes {
		return make([]byte, n)
	}
	pool, capacity := poolFor(n)
	if buffer, ok := pool.Get().(*[]byte); ok {
		return (*buffer)[:n]
	}
	return make([]byte, n, capacity)
}

// Put takes back a buffer that nothing points into any more. It is optional.
func Put(buffer []byte) {
	buffer = buffer[:cap(buffer)]
	if Scribble.Load() {
		for i := range buffer {
			buffer[i] = 0xA5
		}
	}
	if len(buffer) < leastBytes {
		return
	}
	if pool, capacity := poolFor(len(buffer)); capacity == len(buffer) {
		pool.Put(&buffer)
	}
}
