package column

import (
	"math"
	"sync/atomic"
)

// Codes are mostly dictionary indexes: they say where the values of a Vector are stored in an input.
// The zero value says nothing.
type Codes struct {
	// dictionary is a serial number, and size that dictionary's number of values.
	dictionary uint64
	size       int
	indexes    []int32
	// page is the plain page that the values are in, if the Reader offers it.
	page storedPage
}

// mostRemapped bounds a remap's memory. A dictionary of Parquet's usual 1 or 2 MiB has fewer values.
const mostRemapped = 1 << 20

// serials tell the dictionaries and pages of all readers apart.
var serials atomic.Uint64

func (c Codes) cut(n int) (head, tail Codes) {
	head, tail = c, c
	if c.dictionary != 0 {
		head.indexes, tail.indexes = c.indexes[:n], c.indexes[n:]
	}
	return head, tail
}

// remap translates an input's dictionary indexes to the output's, so that a value is looked up once
// for each input chunk, however many rows have it. Only values that some written row has get there.
type remap struct {
	dictionary uint64
	// known has, for each value of the input's dictionary, its index in the output's. unknown of them have none yet.
	known   []int32
	unknown int
}

// encode is dictionary.encode for values that have codes.
func (r *remap) encode(s *workspace, d *dictionary, dst []int32, values Values, codes Codes) (fits bool) {
	if codes.dictionary != r.dictionary {
		r.dictionary = codes.dictionary
		r.known = sized(r.known, codes.size)
		r.unknown = codes.size
		fill(r.known, math.MinInt32)
	}
	if r.unknown > 0 {
		s.chosen = r.firstUses(s.chosen, codes.indexes)
		s.found = sized(s.found, len(s.chosen))
		gather(&s.values, d.width, values, s.chosen)
		if !d.encode(&s.lookup, s.found, s.values) {
			return false
		}
		for i, position := range s.chosen {
			r.known[codes.indexes[position]] = s.found[i]
		}
		r.unknown -= len(s.chosen)
	}
	lookUp(dst, r.known, codes.indexes)
	return true
}

// firstUses returns, in dst, the position at which each unknown index first occurs. It takes their signs off.
func (r *remap) firstUses(dst, indexes []int32) []int32 {
	dst = sized(dst, len(indexes))
	known := r.known
	n := 0
	for i, index := range indexes {
		reference := known[index]
		known[index] = reference & math.MaxInt32
		dst[n] = int32(i)
		n += oneIf(reference < 0)
	}
	return dst[:n]
}

// endChunk forgets the output's dictionary.
func (r *remap) endChunk() { r.dictionary = 0 }
