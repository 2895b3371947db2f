package column

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/limits"
)

var errDelta = errors.New("a page's delta-encoded data is cut short or out of range")

// delta decodes n values. parquet-go allocates whatever a stream claims, so it sees only streams of n numbers.
func (d *valueDecoder) delta(t Type, encoding format.Encoding, src []byte, n int) (err error) {
	out := &d.values
	holdsBytes := t.Width == 0 || t.Physical == format.FixedLenByteArray
	switch {
	case encoding < format.DeltaBinaryPacked || encoding > format.DeltaByteArray:
		return fmt.Errorf("the %v encoding is %w", encoding, ErrUnsupported)
	case encoding == format.DeltaBinaryPacked && t.Physical == format.Int32:
		values, _, err := cutInt32s(unsafecast.Slice[int32](out.Data), src, n)
		out.Data = unsafecast.Slice[byte](values)
		return err
	case encoding == format.DeltaBinaryPacked && t.Physical == format.Int64:
		if _, err := deltaLength(src, n, 64); err != nil {
			return err
		}
		values, err := parquet.DeltaBinaryPacked.DecodeInt64(unsafecast.Slice[int64](out.Data), src)
		out.Data = unsafecast.Slice[byte](values)
		return err
	case encoding == format.DeltaLengthByteArray && t.Width == 0:
		d.prefixes = sized(d.prefixes, n)
		clear(d.prefixes)
		return d.suffixed(0, src, len(src))
	case encoding == format.DeltaByteArray && holdsBytes:
		stored := len(src)
		d.prefixes, src, err = cutInt32s(d.prefixes, src, n)
		if err != nil {
			return err
		}
		return d.suffixed(t.Width, src, stored)
	}
	return fmt.Errorf("the %v encoding does not apply to %v", encoding, t.Physical)
}

// suffixed makes each value of its prefix of the one before, and its suffix in src.
func (d *valueDecoder) suffixed(width int, src []byte, stored int) (err error) {
	d.suffixes, src, err = cutInt32s(d.suffixes, src, len(d.prefixes))
	if err != nil {
		return err
	}
	var total, suffixes, last int64
	for i, prefix := range d.prefixes {
		length := int64(prefix) + int64(d.suffixes[i])
		wrongWidth := width > 0 && length != int64(width)
		if prefix < 0 || d.suffixes[i] < 0 || int64(prefix) > last || wrongWidth {
			return errDelta
		}
		total += length
		suffixes += int64(d.suffixes[i])
		last = length
	}
	if suffixes > int64(len(src)) {
		return errDelta
	}
	if err := limits.CheckPage(int64(stored), total); err != nil {
		return err
	}
	data := sized(d.values.Data, int(total))[:0]
	offsets := d.values.Offsets[:0]
	previous := 0
	if width == 0 {
		offsets = append(offsets, 0)
	}
	for i, prefix := range d.prefixes {
		start := len(data)
		data = append(data, data[previous:previous+int(prefix)]...)
		data = append(data, src[:d.suffixes[i]]...)
		src = src[d.suffixes[i]:]
		previous = start
		if width == 0 {
			offsets = append(offsets, uint32(len(data)))
		}
	}
	d.values = Values{data, offsets}
	return nil
}

// cutInt32s decodes the stream of n numbers at the start of src into buffer.
func cutInt32s(buffer []int32, src []byte, n int) (values []int32, rest []byte, err error) {
	length, err := deltaLength(src, n, 32)
	if err != nil {
		return buffer, nil, err
	}
	values, err = parquet.DeltaBinaryPacked.DecodeInt32(buffer[:0], src[:length])
	return values, src[length:], err
}

// deltaLength returns the bytes of the stream at the start of src, which must hold n numbers of up to this many bits.
func deltaLength(src []byte, n int, bits byte) (at int, _ error) {
	var header [4]uint64 // values in a block, its miniblocks, all values, the first value
	for i := range header {
		var size int
		header[i], size = binary.Uvarint(src[at:])
		if size <= 0 {
			return 0, errDelta
		}
		at += size
	}
	block, miniblocks := header[0], header[1]
	if header[2] != uint64(n) || miniblocks == 0 || miniblocks > block || block > 1<<16 {
		return 0, errDelta
	}
	each := int(block / miniblocks)
	for left := n - 1; left > 0; {
		_, size := binary.Uvarint(src[at:]) // the least delta
		at += size
		if size <= 0 || int(miniblocks) > len(src)-at {
			return 0, errDelta
		}
		widths := src[at : at+int(miniblocks)]
		at += len(widths)
		for _, width := range widths {
			if left <= 0 {
				break
			}
			// Some writers leave out the padding of the last miniblock.
			unpadded := (min(left, each)*int(width) + 7) / 8
			if width > bits || unpadded > len(src)-at {
				return 0, errDelta
			}
			at = min(at+each*int(width)/8, len(src))
			left -= each
		}
	}
	return at, nil
}
