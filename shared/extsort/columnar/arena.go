package columnar

import "github.com/parquet-go/bitpack/unsafecast"

// arena is the rest of a buffer that is being divided among a batch's vectors.
type arena []byte

// aligned is what a slice of this many bytes takes of an arena.
func aligned(bytes int) int { return (bytes + 7) &^ 7 }

func (a *arena) bytes(n int) []byte {
	part := (*a)[:n]
	*a = (*a)[aligned(n):]
	return part
}

func (a *arena) offsets(n int) []uint32 { return unsafecast.Slice[uint32](a.bytes(4 * n)) }

func (a *arena) clone(data []byte) []byte {
	part := a.bytes(len(data))
	copy(part, data)
	return part
}
