package zstdframe

import "slices"

// AddRun adds data that is the same sequence n times, and then up to 1 KiB of literals. The sequence has literals.
// Sequences that never vary take no bits but their lengths' extra ones.
func (w *Writer) AddRun(data []byte, s Sequence, n int) {
	width := int(s.Literals + s.Match)
	for n > 0 {
		inBlock := min(n, BlockBytes/width)
		if s.Offset != w.offset {
			inBlock = 1 // every sequence of this block would spell out the offset
		}
		n -= inBlock
		size := inBlock * width
		if n == 0 {
			size = len(data)
		}
		w.addRunBlock(data[:size], s, inBlock)
		data = data[size:]
	}
}

func (w *Writer) addRunBlock(data []byte, s Sequence, n int) {
	w.literals = gatherRun(w.literals, data, s, n)
	var c codedSequence
	s.code(&c, w.offset)
	w.offset = s.Offset

	w.beginBlock()
	w.appendLiterals(w.literals)
	w.appendCount(n)
	const modes = constantTable<<literalMode | constantTable<<offsetMode | constantTable<<matchMode
	out, at := withRoom(append(w.out, modes, c.literal, c.offset, c.match), n*int(c.bits))
	var p pending
	for i := 0; i < n && c.bits > 0; i++ {
		p, at = p.addTop(c.extra, uint64(c.bits)).flush(out, at)
	}
	w.out = p.end(out, at)
	w.endBlock(compressedBlock)
}

func gatherRun(buffer, data []byte, s Sequence, n int) []byte {
	literals := slices.Grow(buffer[:0], len(data)+move)[:len(data)+move]
	own, width := int(s.Literals), int(s.Literals+s.Match)
	from, to := 0, 0
	// whole is where the sequences end whose literals can be copied in whole moves.
	whole := min(n*width, len(data)-own-move)
	for ; from < whole; from, to = from+width, to+own {
		copyMove(literals, to, data, from)
		for i := move; i < own; i += move {
			copyMove(literals, to+i, data, from+i)
		}
	}
	for ; from < n*width; from += width {
		to += copy(literals[to:], data[from:from+own])
	}
	return append(literals[:to], data[from:]...)
}
