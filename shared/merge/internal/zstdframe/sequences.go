package zstdframe

import "slices"

const (
	// A table is given as its one symbol, or by its shares.
	constantTable  = 1
	describedTable = 2
	// The places of each table's mode in the byte that has all three.
	literalMode, offsetMode, matchMode = 6, 4, 2

	mostLengthLog = 9
	mostOffsetLog = 8
	// mostSequenceBits covers three states, two lengths and an offset.
	mostSequenceBits = 2*mostLengthLog + mostOffsetLog + 2*16 + 24
	// move is the bytes that are copied at once, which may run past the literals' end.
	move = 16
)

// Sequence is some bytes as they are, and then a match: a copy of those that came Offset bytes before.
type Sequence struct{ Literals, Match, Offset uint32 }

// AddSequences adds up to BlockBytes of data as one block. What the sequences leave at its end are literals.
func (w *Writer) AddSequences(data []byte, sequences []Sequence) {
	if len(sequences) == 0 {
		w.AddLiterals(data)
		return
	}
	w.literals = gatherLiterals(w.literals, data, sequences)
	w.coded = slices.Grow(w.coded[:0], len(sequences))[:len(sequences)]
	var counts histograms
	codeSequences(w.coded, &counts, sequences, w.offset)

	w.beginBlock()
	w.appendLiterals(w.literals)
	w.appendCount(len(sequences))
	var t tables
	modes := len(w.out)
	w.out = t.build(w.out, &counts, len(sequences))
	described := len(w.out)
	w.out = t.appendStream(w.out, w.coded)
	// Decoders load four bytes from the start of a table's description, which may have only two.
	endsTooSoon := len(w.out)-described < 2 && w.out[modes]&anyDescribed != 0
	if w.blockSize() >= len(data) || endsTooSoon {
		w.out = append(w.out[:w.block+blockHeaderBytes], data...)
		w.endBlock(rawBlock)
		return
	}
	w.endBlock(compressedBlock)
	w.offset = sequences[len(sequences)-1].Offset
}

func gatherLiterals(buffer, data []byte, sequences []Sequence) []byte {
	literals := slices.Grow(buffer[:0], len(data)+move)[:len(data)+move]
	from, to := 0, 0
	for _, s := range sequences {
		n := int(s.Literals)
		if n <= move && from+move <= len(data) {
			copyMove(literals, to, data, from)
		} else {
			copy(literals[to:], data[from:from+n])
		}
		from += n + int(s.Match)
		to += n
	}
	return append(literals[:to], data[from:]...)
}

func copyMove(dst []byte, to int, src []byte, from int) {
	word := [move]byte(src[from : from+move])
	*(*[move]byte)(dst[to : to+move]) = word
}

// appendCount adds the number of a block's sequences.
func (w *Writer) appendCount(n int) {
	const twoBytes, threeBytes = 0x80, 0x7F00
	switch {
	case n < twoBytes:
		w.out = append(w.out, byte(n))
	case n < threeBytes:
		w.out = append(w.out, byte(twoBytes|n>>8), byte(n))
	default:
		w.out = appendLittle(append(w.out, 0xFF), n-threeBytes, 2)
	}
}

// anyDescribed has the bits of a block's modes that say that a table is described.
const anyDescribed = describedTable<<literalMode | describedTable<<offsetMode | describedTable<<matchMode

// tables encode a block's sequences.
type tables struct{ literal, offset, match fseTable }

// build fits the tables to n sequences, and appends their descriptions.
func (t *tables) build(dst []byte, counts *histograms, n int) []byte {
	modes := len(dst)
	dst = append(dst, 0)
	add := func(table *fseTable, all *histogram, mostLog, shift int) {
		counts, distinct := used(all[:])
		if distinct == 1 {
			table.only(len(counts) - 1)
			dst = append(dst, byte(len(counts)-1))
			dst[modes] |= constantTable << shift
		} else {
			dst = table.build(dst, counts, n, mostLog)
			dst[modes] |= describedTable << shift
		}
	}
	add(&t.literal, &counts.literal, mostLengthLog, literalMode)
	add(&t.offset, &counts.offset, mostOffsetLog, offsetMode)
	add(&t.match, &counts.match, mostLengthLog, matchMode)
	return dst
}

// appendStream adds the sequences, from the last to the first.
func (t *tables) appendStream(dst []byte, coded []codedSequence) []byte {
	out, at := withRoom(dst, len(coded)*mostSequenceBits)
	last := &coded[len(coded)-1]
	literal := t.literal.start(last.literal)
	offset := t.offset.start(last.offset)
	match := t.match.start(last.match)
	p, at := pending{}.addTop(last.extra, uint64(last.bits)).flush(out, at)
	for i := len(coded) - 2; i >= 0; i-- {
		c := &coded[i]
		p, offset = t.offset.encode(p, offset, c.offset)
		p, match = t.match.encode(p, match, c.match)
		p, literal = t.literal.encode(p, literal, c.literal)
		if p.count+uint64(c.bits) > mostPending {
			p, at = p.flush(out, at)
		}
		p, at = p.addTop(c.extra, uint64(c.bits)).flush(out, at)
	}
	p = t.match.finish(p, match)
	p = t.offset.finish(p, offset)
	p = t.literal.finish(p, literal)
	return p.end(out, at)
}
