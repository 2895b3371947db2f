package columnar

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	// A word has wordBytes of a key, and then their number, or goesOn if there are more. So words sort as keys do.
	wordBytes = 7
	goesOn    = 8
	// Fewer entries than leastRadix are sorted by insertion.
	leastRadix = 32
	// entryBytes counts an entry twice, because sorting copies it, and its ref.
	entryBytes = 36
)

// wordOf returns the word for the start of a key.
func wordOf(key []byte) uint64 {
	length := uint64(min(len(key), goesOn))
	if cap(key) < 8 {
		var padded [8]byte
		copy(padded[:], key)
		key = padded[:]
	}
	return binary.BigEndian.Uint64(key[:8])&^(math.MaxUint64>>(8*length)|0xFF) | length
}

// entry is a row, and the word of its key that is being compared.
type entry struct {
	word uint64
	ref
}

// keySorter orders the rows of a table. It holds buffers.
type keySorter struct {
	entries, spare []entry
	rows           []ref
}

// order returns all rows by their keys. Those with equal keys stay in the order that they have.
func (s *keySorter) order(t *table) []ref {
	rows := 0
	for _, weights := range t.weights {
		rows += len(weights)
	}
	if cap(s.rows) < rows {
		room := rows + rows/8 // the next run has about as many
		s.entries, s.spare, s.rows = make([]entry, room), make([]entry, room), make([]ref, room)
	}
	entries := s.entries[:0]
	for slot, weights := range t.weights {
		for row := range weights {
			entries = append(entries, entry{ref: ref{uint16(slot), uint16(row)}})
		}
	}
	sortKeys(t.columns[0], entries, s.spare[:rows], 0)
	for i := range entries {
		s.rows[i] = entries[i].ref
	}
	return s.rows[:rows]
}

// sortKeys orders entries whose keys agree in their first depth bytes.
func sortKeys(keys []part, entries, spare []entry, depth int) {
	for {
		shared := loadWords(keys, entries, depth)
		if shared == 0 {
			break
		}
		depth += shared
	}
	sortWords(entries, spare)
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].word == entries[0].word {
			n++
		}
		if n > 1 && uint8(entries[0].word) == goesOn {
			sortKeys(keys, entries[:n], spare[:n], depth+wordBytes)
		}
		entries = entries[n:]
	}
}

// loadWords sets each entry's word, from a depth. If some key goes on, it returns how many bytes all have in common there.
func loadWords(keys []part, entries []entry, depth int) (shared int) {
	all, some := uint64(math.MaxUint64), uint64(0)
	shortest := wordBytes
	for i := range entries {
		e := &entries[i]
		values := &keys[e.slot].Values
		key := values.Data[int(values.Offsets[e.row])+depth : values.Offsets[int(e.row)+1]]
		e.word = wordOf(key)
		all &= e.word
		some |= e.word
		shortest = min(shortest, len(key))
	}
	if some&goesOn == 0 {
		return 0
	}
	return min(bits.LeadingZeros64(all^some)/8, shortest)
}

// sortWords orders entries by eight bits at a time, starting at the first in which any differ. spare has the same length.
func sortWords(entries, spare []entry) {
	if len(entries) < leastRadix {
		insertWords(entries)
		return
	}
	var differing uint64
	for i := range entries {
		differing |= entries[i].word ^ entries[0].word
	}
	if differing == 0 {
		return
	}
	shift := uint(max(bits.Len64(differing)-8, 0)) & 63
	var next [256]int32
	for i, e := range entries {
		next[uint8(e.word>>shift)]++
		spare[i] = e
	}
	var start int32
	for digit, count := range next {
		next[digit] = start
		start += count
	}
	for _, e := range spare {
		digit := uint8(e.word >> shift)
		entries[next[digit]] = e
		next[digit]++
	}
	start = 0
	for _, end := range next {
		if end-start > 1 {
			sortWords(entries[start:end], spare[start:end])
		}
		start = end
	}
}

func insertWords(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, at := entries[i], i
		for ; at > 0 && entries[at-1].word > e.word; at-- {
			entries[at] = entries[at-1]
		}
		entries[at] = e
	}
}
