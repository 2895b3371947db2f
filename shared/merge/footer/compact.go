package footer

import (
	"encoding/binary"
	"math"
	"unsafe"

	"sinter/shared/limits"
)

// The types of Thrift's compact protocol.
const (
	compactTrue   = 1
	compactFalse  = 2
	compactByte   = 3
	compactI16    = 4
	compactI32    = 5
	compactI64    = 6
	compactBinary = 8
	compactList   = 9
	compactStruct = 12
)

// cursor reads the usual shapes of that protocol. At anything else it gives up, and yields only zeros from then on.
type cursor struct {
	data   []byte
	gaveUp bool
}

func (c *cursor) giveUp() {
	c.data = nil
	c.gaveUp = true
}

func (c *cursor) require(condition bool) {
	if !condition {
		c.giveUp()
	}
}

func (c *cursor) byte() byte {
	if len(c.data) == 0 {
		c.giveUp()
		return 0
	}
	b := c.data[0]
	c.data = c.data[1:]
	return b
}

func (c *cursor) uvarint() uint64 {
	number, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.giveUp()
		return 0
	}
	c.data = c.data[size:]
	return number
}

func (c *cursor) int64() int64 {
	zigzag := c.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (c *cursor) int32() int32 {
	number := c.int64()
	c.require(number >= math.MinInt32 && number <= math.MaxInt32)
	return int32(number)
}

// string points into the data, as the strings of Decode do.
func (c *cursor) string() string {
	length := c.uvarint()
	if length > uint64(len(c.data)) {
		c.giveUp()
		return ""
	}
	text := unsafe.String(unsafe.SliceData(c.data), length)
	c.data = c.data[length:]
	return text
}

// field is a field's id and its type, as id<<4|type, so that one case of a switch checks both.
type field int

func (f field) id() int    { return int(f >> 4) }
func (f field) kind() byte { return byte(f & 0xF) }

// fields is the place in a struct, and has a bit for each id that it has had.
type fields struct {
	field
	seen uint64
}

// next moves to the next field, and reports whether there is one.
func (c *cursor) next(f *fields) bool {
	header := c.byte()
	if header == 0 {
		return false
	}
	f.field = field(f.id()<<4) + field(header)
	c.require(header>>4 != 0 && f.id() < 64)
	f.seen |= 1 << f.id()
	return !c.gaveUp
}

func (c *cursor) anyList() (length int, kind byte) {
	header := c.byte()
	size := uint64(header >> 4)
	if size == 0xF {
		size = c.uvarint()
	}
	if size > uint64(len(c.data)) || size > uint64(limits.FooterList.Most) {
		c.giveUp()
		return 0, 0
	}
	return int(size), header & 0xF
}

// list returns the length of a list of one type.
func (c *cursor) list(kind byte) int {
	length, found := c.anyList()
	if found != kind {
		c.giveUp()
		return 0
	}
	return length
}

// skipUnknown passes over a field. If it has a bit in known, it should have had another type.
func (c *cursor) skipUnknown(f field, known uint64) {
	c.require(known>>f.id()&1 == 0)
	if f.kind() != compactTrue && f.kind() != compactFalse {
		c.skip(f.kind(), 0)
	}
}

func (c *cursor) skip(kind byte, depth int) {
	c.require(depth < maxNesting/4)
	switch kind {
	case compactI16:
		number := c.int64()
		c.require(number >= math.MinInt16 && number <= math.MaxInt16)
	case compactI32:
		c.int32()
	case compactI64:
		c.int64()
	case compactBinary:
		c.string()
	case compactList:
		length, elements := c.anyList()
		c.require(elements != compactList)
		for ; length > 0 && !c.gaveUp; length-- {
			c.skip(elements, depth+1)
		}
	case compactStruct:
		for f := (fields{}); c.next(&f); {
			if f.kind() != compactTrue && f.kind() != compactFalse {
				c.skip(f.kind(), depth+1)
			}
		}
	case compactByte:
		c.byte()
	default:
		c.giveUp()
	}
}
