package zstdframe

import (
	"encoding/binary"
	"math"
)

const (
	rawLiterals      = 0
	constantLiterals = 1
	// huffmanLiterals have four streams, and two sizes of 18 bits.
	huffmanLiterals    = 2 | 3<<2
	huffmanHeaderBytes = 5
	streams            = 4
	jumpTableBytes     = 2 * (streams - 1)

	// Codes have to save one byte in leastSaving to be worth a reader's time.
	leastSaving = 32
)

// appendLiterals adds a block's section of literals.
func (w *Writer) appendLiterals(literals []byte) {
	if !w.appendHuffman(literals) {
		w.appendLiteralsHeader(rawLiterals, len(literals))
		w.out = append(w.out, literals...)
	}
}

// appendLiteralsHeader starts a section that has no codes. Its size takes 5, 12 or 20 bits.
func (w *Writer) appendLiteralsHeader(kind, size int) {
	switch {
	case size < 1<<5:
		w.out = append(w.out, byte(kind|size<<3))
	case size < 1<<12:
		w.out = appendLittle(w.out, kind|1<<2|size<<4, 2)
	default:
		w.out = appendLittle(w.out, kind|3<<2|size<<4, 3)
	}
}

// appendHuffman adds a section of coded literals, unless that would save too little.
func (w *Writer) appendHuffman(literals []byte) bool {
	if w.options.LeastHuffman == 0 || len(literals) < max(w.options.LeastHuffman, leastSaving) {
		return false
	}
	all := countBytes(literals)
	counts, distinct := used(all[:])
	most := len(literals) - len(literals)/leastSaving
	if leastBits(counts, len(literals)) > 8*float64(most) {
		return false
	}
	if distinct == 1 {
		w.appendLiteralsHeader(constantLiterals, len(literals))
		w.out = append(w.out, literals[0])
		return true
	}
	lengths := codeLengths(counts)
	out, ok := appendLengths(append(w.out, make([]byte, huffmanHeaderBytes)...), lengths[:len(counts)])
	if !ok {
		return false
	}
	var code huffmanCode
	code.assign(lengths[:len(counts)])
	out = appendStreams(out, literals, &code)
	size := len(out) - len(w.out) - huffmanHeaderBytes
	if size > most {
		return false
	}
	appendLittle(out[:len(w.out)], huffmanLiterals|len(literals)<<4|size<<22, huffmanHeaderBytes)
	w.out = out
	return true
}

// appendStreams codes each quarter apart, behind the sizes of all but the last.
func appendStreams(dst, literals []byte, code *huffmanCode) []byte {
	jumpTable := len(dst)
	dst = append(dst, make([]byte, jumpTableBytes)...)
	quarter := (len(literals) + streams - 1) / streams
	for i := range streams - 1 {
		start := len(dst)
		dst = code.appendStream(dst, literals[i*quarter:][:quarter])
		binary.LittleEndian.PutUint16(dst[jumpTable+2*i:], uint16(len(dst)-start))
	}
	return code.appendStream(dst, literals[(streams-1)*quarter:])
}

// countBytes counts in four tables, so that equal neighbours do not wait for each other.
func countBytes(data []byte) (counts [256]uint32) {
	var parts [4][256]uint32
	i := 0
	for ; i+8 <= len(data); i += 8 {
		eight := (*[8]byte)(data[i : i+8])
		parts[0][eight[0]]++
		parts[1][eight[1]]++
		parts[2][eight[2]]++
		parts[3][eight[3]]++
		parts[0][eight[4]]++
		parts[1][eight[5]]++
		parts[2][eight[6]]++
		parts[3][eight[7]]++
	}
	for _, b := range data[i:] {
		parts[0][b]++
	}
	for b := range counts {
		counts[b] = parts[0][b] + parts[1][b] + parts[2][b] + parts[3][b]
	}
	return counts
}

// leastBits is a bound on what any code takes: the collision entropy, which needs only one logarithm.
func leastBits(counts []uint32, total int) float64 {
	squares := 0.0
	for _, count := range counts {
		squares += float64(count) * float64(count)
	}
	return float64(total) * math.Log2(float64(total)*float64(total)/squares)
}
