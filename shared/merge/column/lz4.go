package column

import (
	"encoding/binary"

	"github.com/pierrec/lz4/v4"
)

// decompressLegacyLZ4 reads the codec LZ4. Java writes Hadoop's framing under it,
// and parquet-cpp once wrote a bare block; only trying tells which a page has.
func decompressLegacyLZ4(dst, src []byte) (int, error) {
	if decompressHadoopLZ4(dst, src) {
		return len(dst), nil
	}
	return lz4.UncompressBlock(src, dst)
}

// decompressHadoopLZ4 reports whether src is frames that fill dst exactly. A frame is
// its decompressed length and then blocks, each behind its own length, that add up to it.
func decompressHadoopLZ4(dst, src []byte) bool {
	for len(src) > 0 {
		frameBytes, rest, ok := cutLength(src)
		if !ok || frameBytes > len(dst) {
			return false
		}
		src, ok = decompressBlocks(dst[:frameBytes], rest)
		if !ok {
			return false
		}
		dst = dst[frameBytes:]
	}
	return len(dst) == 0
}

func decompressBlocks(dst, src []byte) (rest []byte, ok bool) {
	for len(dst) > 0 {
		blockBytes, block, ok := cutLength(src)
		if !ok || blockBytes > len(block) {
			return nil, false
		}
		n, err := lz4.UncompressBlock(block[:blockBytes], dst)
		if err != nil {
			return nil, false
		}
		dst, src = dst[n:], block[blockBytes:]
	}
	return src, true
}

func cutLength(src []byte) (length int, rest []byte, ok bool) {
	if len(src) < 4 {
		return 0, nil, false
	}
	return int(binary.BigEndian.Uint32(src)), src[4:], true
}
