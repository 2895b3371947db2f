package columnar

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"

	"sinter/shared/buffers"
	"sinter/shared/merge/column"
)

// A frame is a batch, packed in ways that cost less than writing the saved bytes would. For each column it has the numbers
// of entries and of values, the levels, and the values. Levels that are all alike are stored once. Numbers, and the lengths
// of byte arrays, are stored as their distance from the least, in as few bytes as the greatest needs.
type frame struct {
	data []byte
	// unpacked is the size of the arena that it is unpacked into.
	unpacked int
}

const (
	// mostHeaderBytes is what a column takes in a frame, beyond the weight of its rows.
	mostHeaderBytes = 24
	// A number is read and written as a whole word, which may end this far past it.
	overrunBytes = 8
)

// newFrame has room for rows of this weight.
func newFrame(columns, weight int) frame {
	return frame{data: buffers.Get(weight + columns*mostHeaderBytes + overrunBytes)[:0]}
}

// packer makes frames. It holds a buffer.
type packer struct {
	lengths []int32
}

// pack appends the next column to a frame.
func (p *packer) pack(f *frame, t *column.Type, v *column.Vector) {
	values := v.Values.Len(t.Width)
	data := binary.LittleEndian.AppendUint32(f.data, uint32(v.Entries))
	data = binary.LittleEndian.AppendUint32(data, uint32(values))
	data = packLevels(packLevels(data, v.Def), v.Rep)
	f.unpacked += aligned(len(v.Def)) + aligned(len(v.Rep))
	switch {
	case values == 0:
	case t.Width == 0:
		p.lengths = extend(p.lengths[:0], values, 0)
		offsets, lengths := v.Values.Offsets[:values+1], p.lengths[:values]
		for i := range lengths {
			lengths[i] = int32(offsets[i+1] - offsets[i])
		}
		data = append(packNumbers(data, lengths), valueBytes(0, v.Values)...)
		f.unpacked += aligned(offsetBytes * (values + 1))
	case t.Width == 4:
		data = packNumbers(data, unsafecast.Slice[int32](v.Values.Data))
		f.unpacked += aligned(len(v.Values.Data))
	case t.Width == 8:
		data = packNumbers(data, unsafecast.Slice[int64](v.Values.Data))
		f.unpacked += len(v.Values.Data)
	default:
		data = append(data, v.Values.Data...)
	}
	f.data = data
}

// finish follows the last column.
func (f *frame) finish() { f.data = append(f.data, make([]byte, overrunBytes)...) }

// mixedLevels takes the place of the one level that all entries have.
const mixedLevels = math.MaxUint8

func packLevels(data, levels []uint8) []byte {
	switch {
	case len(levels) == 0:
		return data
	case levels[0] != mixedLevels && bytes.Equal(levels[1:], levels[:len(levels)-1]):
		return append(data, levels[0])
	}
	return append(append(data, mixedLevels), levels...)
}

func packNumbers[T int32 | int64](data []byte, numbers []T) []byte {
	least, greatest := numbers[0], numbers[0]
	for _, n := range numbers {
		least, greatest = min(least, n), max(greatest, n)
	}
	base := uint64(least)
	width := (bits.Len64(uint64(greatest)-base) + 7) / 8
	data = append(binary.LittleEndian.AppendUint64(data, base), byte(width))
	if width == 0 {
		return data
	}
	at := len(data)
	data = extend(data, width*len(numbers), overrunBytes)
	for _, n := range numbers {
		binary.LittleEndian.PutUint64(data[at:at+8], uint64(n)-base)
		at += width
	}
	return data
}

// unpack sets a batch to a frame's rows. They point into the frame, and into room.
func (f frame) unpack(b Batch, types []column.Type, room arena) {
	data := f.data
	for c := range b {
		t := &types[c]
		v := column.Vector{Entries: int(binary.LittleEndian.Uint32(data))}
		values := int(binary.LittleEndian.Uint32(data[4:]))
		data = data[8:]
		if t.MaxDef > 0 {
			v.Def = room.bytes(v.Entries)
			data = unpackLevels(v.Def, data)
		}
		if t.MaxRep > 0 {
			v.Rep = room.bytes(v.Entries)
			data = unpackLevels(v.Rep, data)
		}
		if values > 0 {
			v.Values, data = unpackValues(t.Width, values, data, &room)
		}
		b[c] = v
	}
}

func unpackLevels(levels []uint8, data []byte) (rest []byte) {
	if data[0] == mixedLevels {
		return data[1+copy(levels, data[1:]):]
	}
	fill(levels, data[0])
	return data[1:]
}

func unpackValues(width, n int, data []byte, room *arena) (v column.Values, rest []byte) {
	size := n * width
	switch width {
	case 0:
		v.Offsets = room.offsets(n + 1)
		data = unpackNumbers(v.Offsets[1:], data)
		v.Offsets[0] = 0
		for i, length := range v.Offsets {
			size += int(length)
			v.Offsets[i] = uint32(size)
		}
	case 4:
		v.Data = room.bytes(size)
		return v, unpackNumbers(unsafecast.Slice[uint32](v.Data), data)
	case 8:
		v.Data = room.bytes(size)
		return v, unpackNumbers(unsafecast.Slice[uint64](v.Data), data)
	}
	v.Data = data[:size]
	return v, data[size:]
}

func unpackNumbers[T uint32 | uint64](numbers []T, data []byte) (rest []byte) {
	base, width := binary.LittleEndian.Uint64(data), int(data[8])
	mask := ^(uint64(math.MaxUint64) << (8 * width))
	at := 9
	for i := range numbers {
		numbers[i] = T(base + binary.LittleEndian.Uint64(data[at:at+8])&mask)
		at += width
	}
	return data[at:]
}
