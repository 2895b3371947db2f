package column

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

var errValueCount = errors.New("a page holds another number of values than its levels say")

// valueDecoder decodes the values of a page into buffers that it reuses.
type valueDecoder struct {
	hybrid hybrid
	values Values
	// prefixes and suffixes are the lengths of delta-encoded byte arrays.
	prefixes, suffixes []int32
}

// decode returns exactly n values, which may point into src.
func (d *valueDecoder) decode(t Type, encoding format.Encoding, src []byte, n int) (Values, error) {
	d.values.reset()
	if n == 0 {
		return Values{}, nil
	}
	out, err := &d.values, error(nil)
	switch {
	case t.Physical == format.Boolean:
		err = d.booleans(encoding, src, n)
	case encoding == format.Plain && t.Width > 0:
		if len(src) < n*t.Width {
			return Values{}, errValueCount
		}
		return Values{Data: src[:n*t.Width]}, nil
	case encoding == format.Plain:
		err = d.plainByteArrays(src, n)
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
	for i := range d.values.Data {
		d.values.Data[i] = src[i/8] >> (i % 8) & 1
	}
	return nil
}

func (d *valueDecoder) plainByteArrays(src []byte, n int) error {
	if len(src) < 4*n {
		return errValueCount
	}
	data, offsets := sized(d.values.Data, len(src)+move), sized(d.values.Offsets, n+1)
	offsets[0] = 0
	at := 0
	for i := range n {
		if len(src) < 4 {
			return errValueCount
		}
		end := 4 + int(binary.LittleEndian.Uint32(src))
		if end > len(src) {
			return errValueCount
		}
		copyShort(data[at:], src[4:end])
		at, src = at+end-4, src[end:]
		offsets[i+1] = uint32(at)
	}
	d.values = Values{data[:at], offsets}
	return nil
}

// gather sets dst to the dictionary's values at these indexes, which are in range.
func gather(dst *Values, width int, dictionary Values, indexes []int32) {
	dst.reset()
	dst.Data = sized(dst.Data, len(indexes)*width)
	switch width {
	case 0:
		gatherArrays(dst, dictionary, indexes)
	case 4:
		gatherFixed[uint32](dst.Data, dictionary.Data, indexes)
	case 8:
		gatherFixed[uint64](dst.Data, dictionary.Data, indexes)
	default:
		data := sized(dst.Data, len(dst.Data)+move)
		for i, index := range indexes {
			copyShort(data[i*width:], dictionary.Data[int(index)*width:][:width])
		}
		dst.Data = data[:len(dst.Data)]
	}
}

func gatherArrays(dst *Values, dictionary Values, indexes []int32) {
	if len(indexes) == 0 {
		return
	}
	offsets := sized(dst.Offsets, len(indexes)+1)
	from := dictionary.Offsets
	end := uint32(0)
	offsets[0] = 0
	for i, index := range indexes {
		end += from[index+1] - from[index]
		offsets[i+1] = end
	}
	data, source := sized(dst.Data, int(end)+move), dictionary.Data
	for i, index := range indexes {
		copyShort(data[offsets[i]:], source[from[index]:from[index+1]])
	}
	dst.Data, dst.Offsets = data[:end], offsets
}

func gatherFixed[T any](dst, dictionary []byte, indexes []int32) {
	out, values := unsafecast.Slice[T](dst), unsafecast.Slice[T](dictionary)
	for i, index := range indexes {
		out[i] = values[index]
	}
}
