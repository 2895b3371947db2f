package footer

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// DecodeHeader is Decode for a page header. Tiny files have one for every kilobyte, so the usual shapes skip reflection.
func (d *Decoder) DecodeHeader(data []byte, h *PageHeader) (n int, err error) {
	if n, ok := usualHeader(data, h); ok {
		return n, nil
	}
	*h = PageHeader{}
	return d.Decode(data, h)
}

// scalars are the fields of a struct by id. Each mask has a bit for the ids of one type.
type scalars struct {
	value                        [16]int32
	ints, bools, structs, others uint16
}

// has reports whether there are exactly these ints, and no field beyond them and the optional ones.
func (s *scalars) has(ints, optionalBools, optionalStructs uint16) bool {
	return s.ints == ints && s.bools&^optionalBools == 0 && s.structs&^optionalStructs == 0 && s.others == 0
}

func usualHeader(data []byte, h *PageHeader) (n int, ok bool) {
	// The header, its struct for one kind of page, and that one's statistics.
	var levels [3]scalars
	rest, ok := readStruct(data, levels[:])
	top, page := &levels[0], &levels[1]
	const crc = 1 << 4
	if !ok || !top.has(0b1110|top.ints&crc, 0, top.structs) {
		return 0, false
	}
	*h = PageHeader{Type: format.PageType(top.value[1]), UncompressedSize: top.value[2], CompressedSize: top.value[3]}
	h.CRC = thrift.Null[int32]{V: top.value[4], Valid: top.ints&crc != 0}
	switch v := &page.value; {
	case top.structs == 1<<5 && page.has(0b11110, 0, 1<<5):
		h.Data = thrift.New(DataPage{v[1], format.Encoding(v[2]), format.Encoding(v[3]), format.Encoding(v[4])})
	case top.structs == 1<<7 && page.has(0b110, 1<<3, 0):
		h.Dictionary = thrift.New(format.DictionaryPageHeader{NumValues: v[1], Encoding: format.Encoding(v[2]), IsSorted: v[3] == 1})
	case top.structs == 1<<8 && page.has(0b1111110, 1<<7, 1<<8):
		compressed := thrift.Null[bool]{V: v[7] == 1, Valid: page.bools != 0}
		h.DataV2 = thrift.New(DataPageV2{v[1], format.Encoding(v[4]), v[5], v[6], compressed})
	default:
		return 0, false
	}
	return len(data) - len(rest), true
}

// readStruct fills levels[0], and the later levels with what is nested in it.
func readStruct(data []byte, levels []scalars) (rest []byte, ok bool) {
	s := &levels[0]
	id := 0
	for len(data) > 0 {
		step, kind := int(data[0]>>4), data[0]&0xF
		id += step
		data = data[1:]
		if step == 0 || id >= len(s.value) {
			return data, step == 0 && kind == 0
		}
		switch kind {
		case compactTrue, compactFalse:
			s.bools |= 1 << id
			s.value[id] = int32(kind & 1)
		case compactStruct:
			s.structs |= 1 << id
			if len(levels) == 1 {
				return nil, false
			}
			data, ok = readStruct(data, levels[1:])
			if !ok {
				return nil, false
			}
		default:
			number, size := binary.Uvarint(data)
			if size <= 0 {
				return nil, false
			}
			data = data[size:]
			switch {
			case kind == compactI32 && number <= math.MaxUint32:
				s.ints |= 1 << id
				s.value[id] = int32(number>>1) ^ -int32(number&1) // zigzag
			case kind == compactI64:
				s.others |= 1 << id
			case kind == compactBinary && number <= uint64(len(data)):
				s.others |= 1 << id
				data = data[number:]
			default:
				return nil, false
			}
		}
	}
	return nil, false
}
