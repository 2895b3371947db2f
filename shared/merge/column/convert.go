package column

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
)

// Forbidden, in a Conversion's Levels, marks a null that the output cannot hold.
const Forbidden = 0xFF

var errRequired = errors.New("it holds a null, and the table's column is required")

// Conversion turns entries of one type into equal entries of another: a wider
// number, a finer unit of time, another way to store a decimal, or another nullability.
type Conversion struct {
	From, To Type
	// Levels maps each definition level of From to one of To.
	Levels []uint8
	// Factor, unless it is 0, is how many of To's units of time make one of From's.
	Factor int64
	// UnsignedBits, unless it is 0, is the declared width of From's unsigned integers.
	UnsignedBits int
}

// IsIdentity reports whether the two types are stored alike.
func (c Conversion) IsIdentity() bool { return c.sameValues() && c.sameLevels() }

func (c Conversion) sameValues() bool {
	return c.From.Physical == c.To.Physical && c.From.Width == c.To.Width && c.Factor == 0 && c.UnsignedBits == 0
}

func (c Conversion) sameLevels() bool {
	for from, to := range c.Levels {
		if int(to) != from {
			return false
		}
	}
	return true
}

// Apply returns v converted. What has to change is written to scratch.
func (c Conversion) Apply(v Vector, scratch *Vector) (Vector, error) {
	if !c.sameLevels() {
		scratch.Def = sized(scratch.Def, v.Entries)
		fill(scratch.Def, c.Levels[0])
		for i, level := range v.Def {
			scratch.Def[i] = c.Levels[level]
		}
		if bytes.IndexByte(scratch.Def, Forbidden) >= 0 {
			return v, errRequired
		}
		v.Def = scratch.Def
		if c.To.MaxDef == 0 {
			v.Def = nil
		}
	}
	if c.sameValues() {
		return v, nil
	}
	from := v.Values
	n := from.Len(c.From.Width)
	scratch.Values.Data = sized(scratch.Values.Data, n*c.To.Width)
	v.Values = Values{Data: scratch.Values.Data}
	switch {
	case c.UnsignedBits != 0:
		return v, c.makeSigned(v.Values.Data, from)
	case c.Factor != 0:
		return v, c.rescale(v.Values.Data, from)
	case c.To.Decimal && c.From.Physical == format.FixedLenByteArray && c.From.Width <= c.To.Width && c.To.Physical == format.Int64:
		decimalsAsLongs(unsafecast.Slice[int64](v.Values.Data), from.Data, c.From.Width)
	case c.To.Decimal:
		for i := range n {
			if !c.restoreDecimal(v.Values.At(c.To.Width, i), from.At(c.From.Width, i)) {
				return v, errors.New("it holds a decimal too large for the table's column")
			}
		}
	case c.To.Physical == format.Int64:
		widen[int32, int64](v.Values.Data, from.Data)
	default:
		widen[float32, float64](v.Values.Data, from.Data)
	}
	return v, nil
}

func widen[From int32 | float32, To int64 | float64](dst, src []byte) {
	out := unsafecast.Slice[To](dst)
	for i, value := range unsafecast.Slice[From](src) {
		out[i] = To(value)
	}
}

// decimalsAsLongs reads big-endian numbers of up to eight bytes, as Arrow stores small decimals.
func decimalsAsLongs(dst []int64, src []byte, width int) {
	var last [8]byte
	for i := range dst {
		word := src[i*width:]
		if len(word) < len(last) {
			copy(last[:], word)
			word = last[:]
		}
		dst[i] = int64(binary.BigEndian.Uint64(word)) >> (64 - 8*width)
	}
}

// restoreDecimal stores src, in From's form, in To's form. It reports whether it fitted.
func (c Conversion) restoreDecimal(dst, src []byte) bool {
	var buffer [8]byte
	digits := c.From.DecimalBytes(buffer[:0], src)
	if len(digits) == 0 || len(digits) > len(dst) {
		return false
	}
	pad := len(dst) - len(digits)
	fill(dst[:pad], byte(int8(digits[0])>>7))
	copy(dst[pad:], digits)
	if c.To.Physical != format.FixedLenByteArray {
		slices.Reverse(dst)
	}
	return true
}

// DecimalBytes returns a stored decimal as the shortest big-endian two's
// complement, using buffer if it must be reordered.
func (t Type) DecimalBytes(buffer, value []byte) []byte {
	if t.Physical == format.Int32 || t.Physical == format.Int64 {
		value = append(buffer, value...)
		slices.Reverse(value)
	}
	for len(value) > 1 && value[0] == byte(int8(value[1])>>7) {
		value = value[1:]
	}
	return value
}
