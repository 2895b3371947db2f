package column

import (
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/zeebo/xxh3"
)

// Sum identifies a sequence of entries: its levels, value lengths and value bytes.
type Sum [4]uint64

// Digest computes a Sum that does not depend on how the entries were batched,
// paged or encoded. The zero value is ready to use.
type Digest struct {
	streams [len(Sum{})]xxh3.Hasher
	lengths []uint32
}

// Add takes in the entries of v.
func (d *Digest) Add(v Vector) {
	d.lengths = sized(d.lengths, v.Values.Len(0))
	for i := range d.lengths {
		d.lengths[i] = v.Values.Offsets[i+1] - v.Values.Offsets[i]
	}
	for i, data := range [...][]byte{v.Def, v.Rep, unsafecast.Slice[byte](d.lengths), v.Values.bytes()} {
		_, _ = d.streams[i].Write(data)
	}
}

// Finish returns the Sum and starts over.
func (d *Digest) Finish() (sum Sum) {
	for i := range d.streams {
		sum[i] = d.streams[i].Sum64()
		d.streams[i].Reset()
	}
	return sum
}
