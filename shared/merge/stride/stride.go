// Package stride writes zstd frames without searching for matches.
//
// In a page of ids, timestamps or hashes, the only bytes that repeat are at the same place in every value:
// the high bytes of a number, or the length and prefix of a string. Saying so once is several times faster
// than a compressor's search, and smaller, because a sequence that never varies takes no bits.
package stride

import (
	"bytes"
	"encoding/binary"
	"math"

	"sinter/shared/merge/internal/zstdframe"
)

const (
	maxWidth = 256
	// A byte is steady if it differs from the value before in at most one of steadyOdds values,
	// because each difference costs about that many bytes of headers.
	steadyOdds    = 24
	sampledValues = 512

	// Fewer sequences save less than their block's headers, and fewer literals less than their Huffman table.
	leastSequences = 8
	leastHuffman   = 1 << 10
	windowLog      = 17

	// Decoders copy faster from farOffset bytes back or more. A run of longRun values makes up for the bytes that this costs.
	farOffset = 64
	longRun   = 4096
	word      = 8
)

// Layout says where a page's values start, and their width. A width of 0 means that they have none in common.
type Layout struct{ Start, Width int }

// Encoder reuses its buffers. The zero value is ready to use.
type Encoder struct{ frame zstdframe.Writer }

// sequence is one value: some bytes of its own, and then some that the value before it has too.
type sequence struct{ literals, match int }

func (s sequence) width() int { return s.literals + s.match }

// Append adds page to dst as one zstd frame. With huffman, what does not repeat is entropy-coded.
// A layout that does not fit the page costs only size.
func (e *Encoder) Append(dst, page []byte, layout Layout, huffman bool) []byte {
	options := zstdframe.Options{WindowLog: windowLog}
	if huffman {
		options.LeastHuffman = leastHuffman
	}
	e.frame.Begin(dst, len(page), options)
	written := 0
	if s, at := findSequence(page, layout); s.match >= zstdframe.MinMatch {
		width := s.width()
		at += width // the first value has none before it
		for at+width+word <= len(page) {
			n := runLength(page, at, s)
			end := min(at+(n+1)*width, len(page)) // with the value that ends the run
			if n >= leastSequences {
				skipped := 0
				if n >= longRun {
					skipped = (farOffset - 1) / width
				}
				at += skipped * width
				e.frame.AddLiterals(page[written:at])
				each := zstdframe.Sequence{Literals: uint32(s.literals), Match: uint32(s.match), Offset: uint32((skipped + 1) * width)}
				e.frame.AddRun(page[at:end], each, n-skipped)
				written = end
			}
			at = end
		}
	}
	e.frame.AddLiterals(page[written:])
	return e.frame.End()
}

// findSequence returns the longest run of steady bytes, which may span two values, as a sequence that starts at at.
func findSequence(page []byte, layout Layout) (s sequence, at int) {
	width := layout.Width
	if width <= zstdframe.MinMatch || width > maxWidth {
		return s, 0
	}
	values := (len(page) - layout.Start) / width
	var changes [maxWidth]int
	pairs := 0
	// An odd step meets the carries of a counter, which an even one could always miss or always hit.
	step := values/sampledValues | 1
	for i := 1; i < values; i += step {
		pairs++
		two := page[layout.Start+(i-1)*width:][:2*width]
		for j, b := range two[:width] {
			changes[j] += (int(b^two[width+j]) + 0xFF) >> 8 // 1 if they differ, with no branch to mispredict
		}
	}
	run := 0
	for j := range 2 * width {
		run++
		if changes[j%width]*steadyOdds > pairs {
			run = 0
		}
		if run > s.match && run < width {
			s = sequence{literals: width - run, match: run}
			at = layout.Start + (j+1)%width
		}
	}
	return s, at
}

// runLength counts the values from at that end as the one before does.
func runLength(page []byte, at int, s sequence) (n int) {
	width := s.width()
	most := (len(page) - word - at) / width
	if s.match > word {
		steady := page[at-s.match : at]
		for ; n < most && bytes.Equal(page[at+s.literals:at+width], steady); n++ {
			at += width
		}
		return n
	}
	mask := uint64(math.MaxUint64) >> (64 - 8*s.match)
	steady := binary.LittleEndian.Uint64(page[at-s.match:]) & mask
	for at += s.literals; n < most && binary.LittleEndian.Uint64(page[at:at+word])&mask == steady; n++ {
		at += width
	}
	return n
}
