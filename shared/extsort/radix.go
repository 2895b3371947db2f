package extsort

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
)

// Fewer entries than leastRadix are sorted by comparison.
const leastRadix = 24

// sort orders entries by eight bits of their prefixes at a time, starting at the first bit in which any differ.
// spare has the same length.
func (s *Sorter) sort(entries, spare []entry) {
	var differing [2]uint64
	for i := range entries {
		differing[0] |= entries[i].prefix[0] ^ entries[0].prefix[0]
		differing[1] |= entries[i].prefix[1] ^ entries[0].prefix[1]
	}
	word := slices.IndexFunc(differing[:], func(mask uint64) bool { return mask != 0 })
	if word < 0 || len(entries) < leastRadix {
		slices.SortFunc(entries, s.compare)
		return
	}
	shift := max(bits.Len64(differing[word])-8, 0)
	var next [256]int32
	for i := range entries {
		next[uint8(entries[i].prefix[word]>>shift)]++
	}
	var start int32
	for digit, count := range next {
		next[digit] = start
		start += count
	}
	copy(spare, entries)
	for i := range spare {
		digit := uint8(spare[i].prefix[word] >> shift)
		entries[next[digit]] = spare[i]
		next[digit]++
	}
	start = 0
	for _, end := range next {
		if end-start > 1 {
			s.sort(entries[start:end], spare[start:end])
		}
		start = end
	}
}

func (s *Sorter) compare(a, b entry) int {
	switch {
	case a.prefix[0] != b.prefix[0]:
		return cmp.Compare(a.prefix[0], b.prefix[0])
	case a.prefix[1] != b.prefix[1]:
		return cmp.Compare(a.prefix[1], b.prefix[1])
	case min(a.keyLength, b.keyLength) <= prefixBytes:
		return cmp.Compare(a.keyLength, b.keyLength)
	}
	return bytes.Compare(s.record(a).key(), s.record(b).key())
}
