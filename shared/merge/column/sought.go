package column

import (
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"
)

// maxSought values are tried on a bloom filter. Of more, one would pass it by chance.
const maxSought = 1024

// Sought is a pruning filter. It summarises values that are looked for, so that chunks without them need not be read.
type Sought struct {
	stats  Stats
	hashes []uint64
}

// Add takes in the entries of v.
func (s *Sought) Add(t Type, v Vector) {
	s.stats.Add(t, v)
	for i := 0; i < v.Values.Len(t.Width) && len(s.hashes) <= maxSought; i++ {
		s.hashes = append(s.hashes, xxhash.Sum64(v.Values.At(t.Width, i)))
	}
}

// MayBeIn reports whether a chunk with these statistics can hold one of the entries.
func (s *Sought) MayBeIn(t Type, chunk Stats) bool {
	bothHaveNulls := s.stats.Nulls > 0 && chunk.Nulls > 0
	if t.IsFloat() || bothHaveNulls {
		return true
	}
	if !s.stats.Bounded || !chunk.Bounded {
		return false
	}
	return t.Compare([]byte(s.stats.Min), []byte(chunk.Max)) <= 0 && t.Compare([]byte(s.stats.Max), []byte(chunk.Min)) >= 0
}

// SuitsFilter reports whether a bloom filter could rule all the entries out.
func (s *Sought) SuitsFilter(t Type) bool {
	return s.stats.Nulls == 0 && len(s.hashes) <= maxSought && !t.IsFloat() && !t.Decimal && t.Physical != format.Boolean
}

// MayPass reports whether any of the values passes the bits of a bloom filter.
func (s *Sought) MayPass(bits []byte) bool {
	if len(bits) == 0 || len(bits)%bloom.BlockSize != 0 {
		return true
	}
	return slices.ContainsFunc(s.hashes, bloom.MakeSplitBlockFilter(slices.Clone(bits)).Check)
}
