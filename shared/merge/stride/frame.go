package stride

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/huff0"
)

// The format is RFC 8878's.
const (
	// frameStart is the magic number, a flag for a four-byte content size, and a window of 128 KiB.
	frameStart = "\x28\xB5\x2F\xFD\x80\x38"
	// blockBytes leaves room for headers under the limit of 128 KiB, and for a count of sequences in two bytes.
	blockBytes       = 120 << 10
	blockHeaderBytes = 3
	lastBlock        = 1
	rawBlock         = 0 << 1
	compressedBlock  = 2 << 1
	// rawLiterals have a size of 20 bits. huffmanLiterals have four streams, and two sizes of 18 bits.
	rawLiterals     = 0 | 3<<2
	huffmanLiterals = 2 | 3<<2
	// constantCodes says that all sequences have the same three codes.
	constantCodes = 1<<6 | 1<<4 | 1<<2
	minMatch      = 3

	// Fewer sequences save less than their block's headers, and fewer literals less than their Huffman table.
	leastSequences = 8
	leastHuffman   = 1 << 10
)

// The least length of each code, beyond the codes that stand for one length.
var (
	literalBaselines = []int{16, 18, 20, 22, 24, 28, 32, 40, 48, 64, 128, 256}
	matchBaselines   = []int{35, 37, 39, 41, 43, 47, 51, 59, 67, 83, 99, 131, 259}
)

// sequence is one value: some bytes of its own, and then some that the value before it has too.
type sequence struct{ literals, match int }

func (s sequence) width() int { return s.literals + s.match }

// code is a symbol, and the extra bits that each sequence adds to it.
type code struct{ symbol, extra, extraBits int }

// lengthCode takes the length that symbol 0 stands for.
func lengthCode(length, least int, baselines []int) code {
	above, _ := slices.BinarySearch(baselines, length+1)
	if above == 0 {
		return code{symbol: length - least}
	}
	base := baselines[above-1]
	return code{baselines[0] - least + above - 1, length - base, bits.Len(uint(baselines[above]-base)) - 1}
}

// frame is a zstd frame being written.
type frame struct {
	out []byte
	// block is where the latest block starts, or 0.
	block int
	// offsetStated is set once sequences can repeat the last offset, which takes no bits.
	offsetStated bool
	huffman      bool
	scratch      *huff0.Scratch
}

func (f *frame) begin(dst []byte, size int, huffman bool) {
	dst = append(dst, frameStart...)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(size))
	*f = frame{out: dst, huffman: huffman, scratch: f.scratch}
}

func (f *frame) end() []byte {
	if f.block == 0 {
		f.beginBlock()
	}
	f.out[f.block] |= lastBlock
	out := f.out
	f.out = nil
	return out
}

func (f *frame) beginBlock() {
	f.block = len(f.out)
	f.out = append(f.out, make([]byte, blockHeaderBytes)...)
}

func (f *frame) endBlock(kind int) {
	appendLittle(f.out[:f.block], (len(f.out)-f.block-blockHeaderBytes)<<3|kind, blockHeaderBytes)
}

func appendLittle(dst []byte, value, size int) []byte {
	for i := range size {
		dst = append(dst, byte(value>>(8*i)))
	}
	return dst
}

// addLiterals adds bytes with no matches.
func (f *frame) addLiterals(data []byte) {
	for part := range slices.Chunk(data, blockBytes) {
		f.beginBlock()
		if f.appendHuffman(part) {
			f.out = append(f.out, 0) // sequences
			f.endBlock(compressedBlock)
		} else {
			f.out = append(f.out, part...)
			f.endBlock(rawBlock)
		}
	}
}

// appendHuffman adds a section of literals, unless that would save too little.
func (f *frame) appendHuffman(literals []byte) bool {
	if !f.huffman || len(literals) < leastHuffman {
		return false
	}
	if f.scratch == nil {
		f.scratch = &huff0.Scratch{Reuse: huff0.ReusePolicyNone, WantLogLess: 5}
	}
	coded, _, err := huff0.Compress4X(literals, f.scratch)
	if err != nil {
		return false
	}
	f.out = appendLittle(f.out, huffmanLiterals|len(literals)<<4|len(coded)<<22, 5)
	f.out = append(f.out, coded...)
	return true
}

// sequencesInBlock keeps the block that states the offset short.
func (f *frame) sequencesInBlock(s sequence) int {
	if !f.offsetStated {
		return leastSequences
	}
	return blockBytes / s.width()
}

// addSequences adds a block of n sequences, of which there is one kind in a frame.
func (f *frame) addSequences(s sequence, n int, literals []byte) {
	f.beginBlock()
	if !f.appendHuffman(literals) {
		f.out = append(appendLittle(f.out, rawLiterals|len(literals)<<4, 3), literals...)
	}
	if n >= 0x80 {
		f.out = append(f.out, byte(0x80|n>>8))
	}
	literal := lengthCode(s.literals, 0, literalBaselines)
	match := lengthCode(s.match, minMatch, matchBaselines)
	offset := code{}
	if !f.offsetStated {
		value := s.width() + 3 // 1 to 3 stand for earlier offsets
		symbol := bits.Len(uint(value)) - 1
		offset = code{symbol, value - 1<<symbol, symbol}
		f.offsetStated = true
	}
	f.out = append(f.out, byte(n), constantCodes, byte(literal.symbol), byte(offset.symbol), byte(match.symbol))

	extra := literal.extra | (match.extra|offset.extra<<match.extraBits)<<literal.extraBits
	extraBits := literal.extraBits + match.extraBits + offset.extraBits
	var pending, pendingBits int
	for i := 0; i < n && extraBits > 0; i++ {
		pending |= extra << pendingBits
		pendingBits += extraBits
		for ; pendingBits >= 8; pendingBits -= 8 {
			f.out = append(f.out, byte(pending))
			pending >>= 8
		}
	}
	f.out = append(f.out, byte(pending|1<<pendingBits)) // the bit that marks the end
	f.endBlock(compressedBlock)
}
