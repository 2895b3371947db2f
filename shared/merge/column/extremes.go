package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/internal/kernel"
)

// extremes returns the least and the greatest of n values, but for NaN, which it counts.
func extremes(t Type, values Values, n int) (least, greatest string, nans int64) {
	le := binary.LittleEndian
	var low, high int
	switch t.Physical {
	case format.Int32, format.Float:
		a, b := kernel.Bounds32(unsafecast.Slice[int32](values.Data), t.IsFloat())
		if !t.IsFloat() || !isNaN32(a) && !isNaN32(b) {
			return string(le.AppendUint32(nil, uint32(a))), string(le.AppendUint32(nil, uint32(b))), 0
		}
		low, high, nans = floatExtremes(unsafecast.Slice[float32](values.Data))
	case format.Int64, format.Double:
		a, b := kernel.Bounds64(unsafecast.Slice[int64](values.Data), t.IsFloat())
		if !t.IsFloat() || !isNaN64(a) && !isNaN64(b) {
			return string(le.AppendUint64(nil, uint64(a))), string(le.AppendUint64(nil, uint64(b))), 0
		}
		low, high, nans = floatExtremes(unsafecast.Slice[float64](values.Data))
	case format.Boolean:
		low, high = max(bytes.IndexByte(values.Data, 0), 0), max(bytes.IndexByte(values.Data, 1), 0)
	default:
		low, high = byteExtremes(t, values, n)
	}
	least = string(values.At(t.Width, low))
	if high == low { // a huge value is alone in its page, and is copied once
		return least, least, nans
	}
	return least, string(values.At(t.Width, high)), nans
}

func isNaN32(bits int32) bool { return math.IsNaN(float64(math.Float32frombits(uint32(bits)))) }
func isNaN64(bits int64) bool { return math.IsNaN(math.Float64frombits(uint64(bits))) }

func floatExtremes[T float32 | float64](values []T) (low, high int, nans int64) {
	low = max(slices.IndexFunc(values, func(v T) bool { return !math.IsNaN(float64(v)) }), 0)
	high = low
	least, most := values[low], values[low]
	for i, value := range values {
		switch {
		case value > least && value < most:
		case math.IsNaN(float64(value)):
			nans++
		case compareFloats(float64(value), float64(least)) < 0:
			least, low = value, i
		case compareFloats(float64(value), float64(most)) > 0:
			most, high = value, i
		}
	}
	return low, high, nans
}

func byteExtremes(t Type, values Values, n int) (low, high int) {
	compare := bytes.Compare
	if t.Decimal {
		compare = t.Compare
	}
	least := values.At(t.Width, 0)
	most := least
	var keys keyRange
	if t.Decimal {
		keys.sign = 1 << 63
	}
	keys.low, keys.high = keys.inside(least)
	for i := keys.skip(values, t.Width, 1, n); i < n; i = keys.skip(values, t.Width, i+1, n) {
		if value := values.At(t.Width, i); compare(value, least) < 0 {
			least, low = value, i
			keys.low, _ = keys.inside(value)
		} else if compare(value, most) > 0 {
			most, high = value, i
			_, keys.high = keys.inside(value)
		}
	}
	return low, high
}

// keyRange holds the keys of the values that are known to lie between two extremes.
//
// A key is the first seven bytes of a value, padded with zeros, and its length up to 8, with the sign of a
// decimal flipped. Where two keys differ, they order as their values do. Shorter values have a key to themselves.
type keyRange struct{ low, high, sign uint64 }

// prefixMasks keep the bytes of a key that a value of each length has.
var prefixMasks = [...]uint64{
	0, 0xFF << 56, 0xFFFF << 48, 0xFFFFFF << 40, 0xFFFFFFFF << 32,
	0xFFFFFFFFFF << 24, 0xFFFFFFFFFFFF << 16, 0xFFFFFFFFFFFFFF << 8, 0xFFFFFFFFFFFFFF << 8,
}

// key takes eight bytes from a value's start.
func (r keyRange) key(word []byte, length uint) uint64 {
	length = min(length, 8)
	return (binary.BigEndian.Uint64(word)&prefixMasks[length] | uint64(length)) ^ r.sign
}

// inside returns the least key that proves a value no smaller than bound, and the greatest that proves it no larger.
func (r keyRange) inside(bound []byte) (least, greatest uint64) {
	var word [8]byte
	copy(word[:], bound)
	key := r.key(word[:], uint(len(bound)))
	if len(bound) < 8 {
		return key, key
	}
	return key + 1, key - 1
}

// skip returns the first value from i on that has to be compared, or n.
func (r keyRange) skip(values Values, width, i, n int) int {
	data := values.Data
	if width > 0 {
		for at := i * width; at+8 <= len(data); i, at = i+1, at+width {
			if key := r.key(data[at:at+8], uint(width)); key < r.low || key > r.high {
				break
			}
		}
		return i
	}
	at := int(values.Offsets[i])
	for _, end := range values.Offsets[i+1 : n+1] {
		if at+8 > len(data) {
			break
		}
		if key := r.key(data[at:at+8], uint(int(end)-at)); key < r.low || key > r.high {
			break
		}
		i++
		at = int(end)
	}
	return i
}
