package zstdframe

import "math/bits"

// code is a symbol for a range of lengths, and the extra bits that pick one of them.
type code struct {
	symbol, bits uint8
	extra        uint16
}

// lengthCodes has the codes of the short lengths, counted from the least. Beyond them, each power of two has a symbol.
type lengthCodes [1 << tabledBits]code

const (
	tabledBits = 8
	// So many lengths have a symbol to themselves, which is their number.
	exactLiterals = 16
	exactMatches  = 32
)

var (
	literalCodes = newLengthCodes(exactLiterals, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7)
	matchCodes   = newLengthCodes(exactMatches, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7)
)

// newLengthCodes takes how many symbols stand for one length, and the extra bits of those that follow.
func newLengthCodes(exact int, extraBits ...uint8) (codes lengthCodes) {
	length := 0
	for symbol, n := range append(make([]uint8, exact), extraBits...) {
		for extra := range uint16(1) << n {
			codes[length] = code{uint8(symbol), n, extra}
			length++
		}
	}
	return codes
}

func (c *lengthCodes) of(length uint32) code {
	if length < uint32(len(c)) {
		return c[length]
	}
	n := uint8(bits.Len32(length) - 1)
	return code{c[len(c)-1].symbol + 1 + n - tabledBits, n, uint16(length - 1<<n)}
}

const (
	// sameOffset stands for the offset of the sequence before, in one that has literals.
	sameOffset = 1
	// newOffset is added to an offset, since 1 to 3 stand for earlier ones.
	newOffset = 3
)

// offsetValue takes the offset of the sequence before.
func (s *Sequence) offsetValue(before uint32) uint64 {
	if s.Offset == before && s.Literals > 0 {
		return sameOffset
	}
	return uint64(s.Offset) + newOffset
}

// codedSequence is a sequence's three symbols, and their extra bits at the top of a word.
type codedSequence struct {
	extra                        uint64
	literal, match, offset, bits uint8
}

// code fills c. It takes the offset of the sequence before.
func (s *Sequence) code(c *codedSequence, before uint32) {
	value := s.offsetValue(before)
	match := matchCodes.of(s.Match - MinMatch)
	literal := literalCodes.of(s.Literals)
	c.literal, c.match, c.offset = literal.symbol, match.symbol, uint8(bits.Len64(value)-1)
	c.bits = c.offset + match.bits + literal.bits
	extra := (value<<(match.bits&63)|uint64(match.extra))<<(literal.bits&63) | uint64(literal.extra)
	c.extra = atTop(extra, int(c.bits))
}

// atTop moves the n lowest bits to the top, and drops the others.
func atTop(value uint64, n int) uint64 { return value << 1 << (^n & 63) }

// histograms count the symbols of a block's sequences.
type histograms struct{ literal, offset, match histogram }

// codeSequences fills coded, and counts its symbols. It takes the offset of the sequence before the first.
func codeSequences(coded []codedSequence, counts *histograms, sequences []Sequence, before uint32) {
	for i := codeShort(coded, counts, sequences, before); i < len(sequences); {
		if i > 0 {
			before = sequences[i-1].Offset
		}
		c := &coded[i]
		sequences[i].code(c, before)
		counts.literal[c.literal]++
		counts.match[c.match]++
		counts.offset[c.offset]++
		i += 1 + codeShort(coded[i+1:], counts, sequences[i+1:], sequences[i].Offset)
	}
}

// codeShort is codeSequences up to the first length that has extra bits. Few have, and this is twice as fast.
func codeShort(coded []codedSequence, counts *histograms, sequences []Sequence, before uint32) (done int) {
	coded = coded[:len(sequences)]
	for i := range sequences {
		s, c := &sequences[i], &coded[i]
		literal, match := s.Literals, s.Match-MinMatch
		if literal >= exactLiterals || match >= exactMatches {
			return i
		}
		value := s.offsetValue(before)
		before = s.Offset
		offset := bits.Len64(value>>1) & (mostSymbols - 1)
		c.extra = atTop(value, offset)
		c.literal, c.match, c.offset, c.bits = uint8(literal), uint8(match), uint8(offset), uint8(offset)
		counts.literal[literal]++
		counts.match[match]++
		counts.offset[offset]++
	}
	return len(sequences)
}
