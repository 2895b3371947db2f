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
	"slices"
)

const (
	maxWidth = 256
	// A byte is steady if it differs from the value before in at most one of steadyOdds values,
	// because each difference costs about that many bytes of headers.
	steadyOdds    = 24
	sampledValues = 512
	// move is the bytes that are copied at once, which may run past a value's end.
	move = 16
)

// Layout says where a page's values start, and their width. A width of 0 means that they have none in common.
type Layout struct{ Start, Width int }

// Encoder reuses its buffers. The zero value is ready to use.
type Encoder struct {
	frame    frame
	literals []byte
}

// Append adds page to dst as one zstd frame. With huffman, what does not repeat is entropy-coded.
// A layout that does not fit the page costs only size.
func (e *Encoder) Append(dst, page []byte, layout Layout, huffman bool) []byte {
	e.frame.begin(dst, len(page), huffman)
	written := 0
	if s, at := findSequence(page, layout); s.match >= minMatch {
		at += s.width() // the first value has none before it
		for at+s.width()+move <= len(page) {
			n := e.collect(page, at, s)
			if n < leastSequences {
				at += (n + 1) * s.width()
				continue
			}
			e.frame.addLiterals(page[written:at])
			e.frame.addSequences(s, n, e.literals)
			at += n * s.width()
			written = at
		}
	}
	e.frame.addLiterals(page[written:])
	return e.frame.end()
}

// findSequence returns the longest run of steady bytes, which may span two values, as a sequence that starts at at.
func findSequence(page []byte, layout Layout) (s sequence, at int) {
	width := layout.Width
	if width <= minMatch || width > maxWidth {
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
			if b != two[width+j] {
				changes[j]++
			}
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

// collect counts the values from at that end as the one before does, up to a block of them, and gathers their literals.
func (e *Encoder) collect(page []byte, at int, s sequence) (n int) {
	width := s.width()
	most := min((len(page)-move-at)/width, e.frame.sequencesInBlock(s))
	literals := slices.Grow(e.literals[:0], most*s.literals+move)[:most*s.literals+move]
	steady := page[at-s.match : at]
	mask := uint64(math.MaxUint64) >> (64 - 8*min(s.match, 8))
	head := binary.LittleEndian.Uint64(page[at-s.match:]) & mask
	for ; n < most; n, at = n+1, at+width {
		if binary.LittleEndian.Uint64(page[at+s.literals:])&mask != head {
			break
		}
		if s.match > 8 && !bytes.Equal(page[at+s.literals:at+width], steady) {
			break
		}
		if s.literals <= move {
			*(*[move]byte)(literals[n*s.literals:]) = [move]byte(page[at:])
		} else {
			copy(literals[n*s.literals:], page[at:at+s.literals])
		}
	}
	e.literals = literals[:n*s.literals]
	return n
}
