// Package zstdsearch writes zstd frames by a greedy search, at about the size of zstd's level 1.
//
// It is faster than a general library because it has the whole page at hand: it copies no history, checks no offset
// against the window, and reads whole words.
package zstdsearch

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"sinter/shared/merge/internal/zstdframe"
)

// Length is how many bytes have to agree for a match at a new offset.
type Length uint

const (
	Short Length = 6
	// Long finds fewer matches, which is faster to write and to read. Where most are long anyway, it is no larger.
	Long Length = 8
)

const (
	windowLog = 21
	// segmentBytes are searched at a time, so that no offset can leave the window.
	segmentBytes = (1 << windowLog) / zstdframe.BlockBytes * zstdframe.BlockBytes
	leastHuffman = 64
	tableLog     = 15
	golden       = 0x9E3779B97F4A7C15

	word = 8
	// leastRepeat bytes have to agree for a match at the offset of the one before.
	leastRepeat = 4
	// No match starts within margin bytes of a block's end, which leaves room for the words that are read past its start.
	margin = 2 * word
	// The search takes longer steps after every 1<<patienceLog bytes with no match.
	patienceLog = 7
)

// table has the latest position of each hash. An unused entry stands for position 0, which is as good a guess as any.
type table [1 << tableLog]uint32

// Encoder reuses its buffers. The zero value is ready to use.
type Encoder struct {
	frame     zstdframe.Writer
	table     *table
	sequences []zstdframe.Sequence
}

// Append adds page to dst as one zstd frame. width is that of the page's values, or 0. A wrong one costs only size.
func (e *Encoder) Append(dst, page []byte, least Length, width int) []byte {
	if e.table == nil {
		e.table = new(table)
	}
	e.frame.Begin(dst, len(page), zstdframe.Options{WindowLog: windowLog, LeastHuffman: leastHuffman})
	most := min(len(page), zstdframe.BlockBytes) / leastRepeat
	e.sequences = slices.Grow(e.sequences[:0], most)[:most]
	for segment := range slices.Chunk(page, segmentBytes) {
		clear(e.table[:])
		for from := 0; from < len(segment); from += zstdframe.BlockBytes {
			data := segment[:min(from+zstdframe.BlockBytes, len(segment))]
			n := e.table.search(e.sequences, data, from, least, firstOffset(width))
			e.frame.AddSequences(data[from:], e.sequences[:n])
		}
	}
	return e.frame.End()
}

// firstOffset is where a block looks for a match before it has had one: in the value before.
func firstOffset(width int) int {
	const widest = 256
	if width <= 0 || width > widest {
		return 1
	}
	return width
}

// words reads a slice with no checks of bounds.
type words struct{ start unsafe.Pointer }

func (w words) at(i int) uint64 {
	return binary.LittleEndian.Uint64((*[word]byte)(unsafe.Add(w.start, i))[:])
}

// search fills sequences for data[from:], and returns their number. The table has only positions before from.
func (t *table) search(sequences []zstdframe.Sequence, data []byte, from int, least Length, offset int) (n int) {
	w := words{unsafe.Pointer(unsafe.SliceData(data))}
	// A product with this depends on just the first least bytes of a word, and is 0 only if they are.
	factor := uint64(golden) << (64 - 8*least)
	limit := len(data) - margin
	written := from
	for at := max(from, offset); at < limit; {
		here := w.at(at)
		entry := &t[here*factor>>(64-tableLog)]
		earlier := int(*entry)
		*entry = uint32(at)
		var end int
		switch {
		case uint32((w.at(at-offset)^here)>>8) == 0:
			at++ // only a sequence with literals can repeat the offset
			end = at + leastRepeat
		case w.at(earlier)*factor == here*factor:
			offset = at - earlier
			end = at + int(least)
		default:
			at += 1 + (at-written)>>patienceLog
			continue
		}
		for end < limit {
			if differ := w.at(end) ^ w.at(end-offset); differ != 0 {
				end += bits.TrailingZeros64(differ) >> 3
				break
			}
			end += word
		}
		t[w.at(at+2)*factor>>(64-tableLog)] = uint32(at + 2)
		t[w.at(end-2)*factor>>(64-tableLog)] = uint32(end - 2)
		for at > max(written, offset) && data[at-1] == data[at-1-offset] {
			at--
		}
		sequences[n] = zstdframe.Sequence{Literals: uint32(at - written), Match: uint32(end - at), Offset: uint32(offset)}
		n++
		at, written = end, end
	}
	for ; n > 0 && written < len(data) && data[written] == data[written-offset]; written++ {
		sequences[n-1].Match++ // into the margin
	}
	return n
}
