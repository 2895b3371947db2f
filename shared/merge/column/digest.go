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
	if lengths := d.lengths; len(lengths) > 0 {
		start := v.Values.Offsets[0]
		for i, end := range v.Values.Offsets[1:][:len(lengths)] {
			lengths[i] = end - start
			start = end
		}
	}
	for i, data := range [...][]byte{v.Def, v.Rep, unsafecast.Slice[byte](d.lengths), v.Values.bytes()} {
		if len(data) > 0 {
			_, _ = d.streams[i].Write(data)
		}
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
