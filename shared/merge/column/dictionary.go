package column

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
)

// dictionary collects the distinct values of a chunk. It compares bits, so
// that NaN payloads and the sign of zero survive.
type dictionary struct {
	numbers map[uint64]int32
	strings map[string]int32
	// plain holds the values in the PLAIN encoding.
	plain []byte
	count int32
}

// encode appends the index of each value to dst. It fails, leaving the
// dictionary's page as it was, if that would grow past limit bytes; the
// dictionary then takes no more values until it is reset.
func (d *dictionary) encode(dst []int32, width int, values Values, limit int) ([]int32, bool) {
	if d.numbers == nil {
		d.numbers, d.strings = map[uint64]int32{}, map[string]int32{}
	}
	size, count := len(d.plain), d.count
	switch width {
	case 4:
		dst = encodeNumbers[uint32](d, dst, width, values, limit)
	case 8:
		dst = encodeNumbers[uint64](d, dst, width, values, limit)
	default:
		dst = d.encodeStrings(dst, width, values, limit)
	}
	if len(d.plain) > limit {
		d.plain, d.count = d.plain[:size], count
		return dst, false
	}
	return dst, true
}

func encodeNumbers[T uint32 | uint64](d *dictionary, dst []int32, width int, values Values, limit int) []int32 {
	for i, value := range unsafecast.Slice[T](values.Data) {
		index, known := d.numbers[uint64(value)]
		if !known {
			if index = d.add(width, values.At(width, i)); len(d.plain) > limit {
				break
			}
			d.numbers[uint64(value)] = index
		}
		dst = append(dst, index)
	}
	return dst
}

func (d *dictionary) encodeStrings(dst []int32, width int, values Values, limit int) []int32 {
	for i := range values.Len(width) {
		value := values.At(width, i)
		index, known := d.strings[string(value)]
		if !known {
			if index = d.add(width, value); len(d.plain) > limit {
				break
			}
			d.strings[string(value)] = index
		}
		dst = append(dst, index)
	}
	return dst
}

func (d *dictionary) add(width int, value []byte) int32 {
	if width == 0 {
		d.plain = binary.LittleEndian.AppendUint32(d.plain, uint32(len(value)))
	}
	d.plain = append(d.plain, value...)
	d.count++
	return d.count - 1
}

// indexBits is at least 1, because some readers reject a width of 0.
func (d *dictionary) indexBits() int { return max(bits.Len32(uint32(d.count-1)), 1) }
