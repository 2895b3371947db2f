// Package zstdframe writes the zstd format of RFC 8878. Its callers find the matches.
package zstdframe

import (
	"encoding/binary"
	"slices"
)

const (
	// BlockBytes is what a full block stands for. It leaves room for headers and a few more bytes under the limit of 128 KiB.
	BlockBytes = 120 << 10
	// MinMatch is the shortest match that the format has.
	MinMatch = 3

	magic = "\x28\xB5\x2F\xFD"
	// fourByteSize is the header's flag for the size of the content.
	fourByteSize   = 0x80
	leastWindowLog = 10

	blockHeaderBytes = 3
	lastBlock        = 1
	rawBlock         = 0 << 1
	compressedBlock  = 2 << 1
)

// Options shape a frame.
type Options struct {
	// WindowLog is from 17 to 22. No offset may be above 1<<WindowLog.
	WindowLog int
	// LeastHuffman is how many literals a block needs for Huffman codes to be tried, or 0 for no such codes.
	LeastHuffman int
}

// Writer writes one frame at a time, and reuses its buffers. The zero value is ready to use.
type Writer struct {
	out []byte
	// block is where the latest block starts, or 0.
	block int
	// offset is the latest sequence's, which the next can repeat for no bits. It is 0 before the first.
	offset  uint32
	options Options

	literals []byte
	coded    []codedSequence
}

// Begin starts a frame of size bytes at the end of dst.
func (w *Writer) Begin(dst []byte, size int, options Options) {
	dst = append(dst, magic...)
	dst = append(dst, fourByteSize, byte(options.WindowLog-leastWindowLog)<<3)
	w.out = binary.LittleEndian.AppendUint32(dst, uint32(size))
	w.block = 0
	w.offset = 0
	w.options = options
}

// End returns dst with the frame.
func (w *Writer) End() []byte {
	if w.block == 0 {
		w.beginBlock()
	}
	w.out[w.block] |= lastBlock
	out := w.out
	w.out = nil
	return out
}

// AddLiterals adds any number of bytes with no matches.
func (w *Writer) AddLiterals(data []byte) {
	for part := range slices.Chunk(data, BlockBytes) {
		w.beginBlock()
		if w.appendHuffman(part) {
			w.appendCount(0)
			w.endBlock(compressedBlock)
		} else {
			w.out = append(w.out, part...)
			w.endBlock(rawBlock)
		}
	}
}

func (w *Writer) beginBlock() {
	w.block = len(w.out)
	w.out = append(w.out, make([]byte, blockHeaderBytes)...)
}

func (w *Writer) blockSize() int { return len(w.out) - w.block - blockHeaderBytes }

func (w *Writer) endBlock(kind int) {
	appendLittle(w.out[:w.block], w.blockSize()<<3|kind, blockHeaderBytes)
}

func appendLittle(dst []byte, value, size int) []byte {
	for i := range size {
		dst = append(dst, byte(value>>(8*i)))
	}
	return dst
}
