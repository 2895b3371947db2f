package column

import (
	"errors"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/internal/kernel"
)

var errValueCount = errors.New("a page holds another number of values than its levels say")

// valueDecoder decodes the values of a page into buffers that it reuses.
type valueDecoder struct {
	hybrid hybrid
	values Values
	// offsets are those of plain byte arrays, which stay in their page's buffer.
	offsets []uint32
	// prefixes and suffixes are the lengths of delta-encoded byte arrays.
	prefixes, suffixes []int32
}

func (d *valueDecoder) capacity() int {
	numbers := cap(d.offsets) + cap(d.prefixes) + cap(d.suffixes) + cap(d.hybrid.wide)
	return d.values.capacity() + cap(d.hybrid.padded) + 4*numbers
}

// decode returns exactly n values, which may point into src. It may overwrite src.
func (d *valueDecoder) decode(t Type, encoding format.Encoding, src []byte, n int) (Values, error) {
	d.values.reset()
	if n == 0 {
		return Values{}, nil
	}
	out := &d.values
	var err error
	switch {
	case t.Physical == format.Boolean:
		err = d.booleans(encoding, src, n)
	case encoding == format.Plain && t.Width > 0:
		if len(src) < n*t.Width {
			return Values{}, errValueCount
		}
		return Values{Data: src[:n*t.Width]}, nil
	case encoding == format.Plain:
		return d.plainByteArrays(src, n)
	case encoding == format.ByteStreamSplit && t.Width > 0:
		out.Data, err = parquet.ByteStreamSplit.DecodeFixedLenByteArray(out.Data, src, t.Width)
	default:
		err = d.delta(t, encoding, src, n)
	}
	if err == nil && out.Len(t.Width) != n {
		err = errValueCount
	}
	return *out, err
}

func (d *valueDecoder) booleans(encoding format.Encoding, src []byte, n int) error {
	d.values.Data = sized(d.values.Data, n)
	switch {
	case encoding == format.RLE && len(src) >= 4:
		return d.hybrid.decodeLevels(d.values.Data, src[4:], 1)
	case encoding != format.Plain || len(src) < (n+7)/8:
		return errValueCount
	}
	unpackBits(d.values.Data, src)
	return nil
}

// plainByteArrays closes the gaps that the lengths leave, so that a page is in memory only once.
func (d *valueDecoder) plainByteArrays(data []byte, n int) (Values, error) {
	if len(data) < 4*n {
		return Values{}, errValueCount
	}
	d.offsets = sized(d.offsets, n+1)
	if !kernel.StripLengths(data, d.offsets) {
		return Values{}, errValueCount
	}
	return Values{data[:d.offsets[n]], d.offsets}, nil
}
