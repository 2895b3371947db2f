package column

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack"
)

var errBadRuns = errors.New("a page's run-length data is cut short or out of range")

// levelsAtOnce is a multiple of 8, so that a block starts at a whole byte.
const levelsAtOnce = 512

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
		r, rest, err := cutRun(src, width, len(dst))
		if err != nil {
			return err
		}
		if r.packed != nil {
			h.unpack(dst[:r.count], r.packed, width)
		} else {
			fill(dst[:r.count], int32(r.value))
		}
		dst, src = dst[r.count:], rest
	}
	return nil
}

// run is count numbers: those that packed starts with or, if that is nil, value each time.
type run struct {
	count  int
	value  uint32
	packed []byte
}

// cutRun returns up to limit numbers of the run at the start of src, and what follows it.
func cutRun(src []byte, width uint, limit int) (_ run, rest []byte, _ error) {
	header, n := binary.Uvarint(src)
	if n <= 0 || header>>1 > math.MaxInt32 {
		return run{}, nil, errBadRuns
	}
	src = src[n:]
	count := int(header >> 1)
	if header&1 == 1 { // count groups of eight, bit-packed
		r := run{count: min(count*8, limit), packed: src}
		if bitpack.ByteCount(uint(r.count)*width) > len(src) {
			return run{}, nil, errBadRuns
		}
		return r, src[min(count*int(width), len(src)):], nil
	}
	size := bitpack.ByteCount(width)
	if size > len(src) {
		return run{}, nil, errBadRuns
	}
	var value [4]byte
	copy(value[:], src[:size])
	return run{count: min(count, limit), value: binary.LittleEndian.Uint32(value[:])}, src[size:], nil
}

// unpack gives bitpack the slack that it reads past its input.
func (h *hybrid) unpack(dst []int32, src []byte, width uint) {
	used := bitpack.ByteCount(uint(len(dst)) * width)
	if len(src) < used+bitpack.PaddingInt32 {
		h.padded = sized(h.padded, used+bitpack.PaddingInt32)
		copy(h.padded, src[:used])
		src = h.padded
	}
	bitpack.Unpack(dst, src, width)
}

// decodeLevels fills dst with levels of at most limit.
func (h *hybrid) decodeLevels(dst []uint8, src []byte, limit uint8) error {
	width := uint(bits.Len8(limit))
	for len(dst) > 0 {
		r, rest, err := cutRun(src, width, len(dst))
		switch {
		case err != nil:
			return err
		case r.packed != nil:
			err = h.unpackLevels(dst[:r.count], r.packed, width, limit)
		case r.count > 0 && r.value > uint32(limit):
			err = errBadRuns
		default:
			fill(dst[:r.count], uint8(r.value))
		}
		if err != nil {
			return err
		}
		dst, src = dst[r.count:], rest
	}
	return nil
}

// unpackLevels works in blocks, because bitpack makes numbers four times the size of a level.
func (h *hybrid) unpackLevels(dst []uint8, src []byte, width uint, limit uint8) error {
	if width == 1 {
		unpackBits(dst, src)
		return nil
	}
	for start := 0; start < len(dst); start += levelsAtOnce {
		block := dst[start:min(start+levelsAtOnce, len(dst))]
		h.wide = sized(h.wide, len(block))
		h.unpack(h.wide, src[start/8*int(width):], width)
		for i, level := range h.wide {
			if uint32(level) > uint32(limit) {
				return errBadRuns
			}
			block[i] = uint8(level)
		}
	}
	return nil
}

func fill[T any](dst []T, value T) {
	if len(dst) == 0 {
		return
	}
	// Most runs are short, and a copy costs as much as many stores.
	head := dst[:min(len(dst), 32)]
	for i := range head {
		head[i] = value
	}
	for done := len(head); done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
