package column

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack"
)

var errBadRuns = errors.New("a page's run-length data is cut short or out of range")

// hybrid decodes Parquet's mix of repeated and bit-packed runs. Unlike
// parquet-go's decoder it stops at the count that the page header gave, so a
// corrupt run length cannot exhaust memory.
type hybrid struct {
	padded []byte
	wide   []int32
}

// decode fills dst.
func (h *hybrid) decode(dst []int32, src []byte, width uint) error {
	if width > 32 {
		return errBadRuns
	}
	if width == 0 {
		clear(dst)
		return nil
	}
	for len(dst) > 0 {
		header, n := binary.Uvarint(src)
		if n <= 0 || header>>1 > math.MaxInt32 {
			return errBadRuns
		}
		src = src[n:]
		count := int(header >> 1)
		size := bitpack.ByteCount(width)
		if header&1 == 1 { // count groups of eight, bit-packed
			size = count * int(width)
			count = min(count*8, len(dst))
			used := bitpack.ByteCount(uint(count) * width)
			if used > len(src) {
				return errBadRuns
			}
			h.unpack(dst[:count], src, used, width)
		} else {
			count = min(count, len(dst))
			if size > len(src) {
				return errBadRuns
			}
			var value [4]byte
			copy(value[:], src[:size])
			fill(dst[:count], int32(binary.LittleEndian.Uint32(value[:])))
		}
		dst, src = dst[count:], src[min(size, len(src)):]
	}
	return nil
}

// unpack gives bitpack the slack that it reads past its input.
func (h *hybrid) unpack(dst []int32, src []byte, used int, width uint) {
	if len(src) < used+bitpack.PaddingInt32 {
		h.padded = sized(h.padded, used+bitpack.PaddingInt32)
		copy(h.padded, src[:used])
		src = h.padded
	}
	bitpack.Unpack(dst, src, width)
}

// decodeLevels fills dst with levels of at most limit.
func (h *hybrid) decodeLevels(dst []uint8, src []byte, limit uint8) error {
	// Most pages have no nulls, and so one run.
	if header, n := binary.Uvarint(src); n > 0 && n < len(src) && header == uint64(len(dst))<<1 && src[n] <= limit {
		fill(dst, src[n])
		return nil
	}
	h.wide = sized(h.wide, len(dst))
	if err := h.decode(h.wide, src, uint(bits.Len8(limit))); err != nil {
		return err
	}
	for i, level := range h.wide {
		if uint32(level) > uint32(limit) {
			return errBadRuns
		}
		dst[i] = uint8(level)
	}
	return nil
}

func fill[T any](dst []T, value T) {
	if len(dst) == 0 {
		return
	}
	dst[0] = value
	for done := 1; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
