package column

import "encoding/binary"

// spreadBits has, for each byte, its eight bits as bytes.
var spreadBits = func() (words [256]uint64) {
	for b := range words {
		for bit := range 8 {
			words[b] |= uint64(b>>bit&1) << (8 * bit)
		}
	}
	return words
}()

// unpackBits fills dst with the bits of src, lowest first.
func unpackBits(dst, src []byte) {
	whole := len(dst) / 8
	for i, b := range src[:whole] {
		binary.LittleEndian.PutUint64(dst[8*i:], spreadBits[b])
	}
	for i := 8 * whole; i < len(dst); i++ {
		dst[i] = src[whole] >> (i % 8) & 1
	}
}

// appendBits undoes unpackBits.
func appendBits(dst, flags []byte) []byte {
	// The product has the low bit of each byte in its top byte.
	const collect = 0x0102040810204080
	for ; len(flags) >= 8; flags = flags[8:] {
		dst = append(dst, byte(binary.LittleEndian.Uint64(flags)*collect>>56))
	}
	if len(flags) == 0 {
		return dst
	}
	var last byte
	for i, flag := range flags {
		last |= flag << i
	}
	return append(dst, last)
}
