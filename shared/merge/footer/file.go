package footer

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// mostCommonBytes bounds what is kept of one footer for the next.
const mostCommonBytes = 1 << 20

// common is a footer without its rows: the bytes before and after them, and what those say. One writer's files all have the same.
type common struct {
	before, after []byte
	file          File
}

var lastCommon atomic.Pointer[common]

// DecodeFile is Decode for a footer, but nothing in f points into data. Of its lists, only the schema and the row groups may be changed.
//
// Reflection takes a twentieth of the time that merging tiny files does. So the usual shapes of row groups skip it,
// and the rest is decoded only if it differs from the last footer's.
func (d *Decoder) DecodeFile(data []byte, f *File) error {
	data = bytes.Clone(data)
	if d.usualFile(data, f) {
		return nil
	}
	*f = File{}
	_, err := d.Decode(data, f)
	return err
}

func (d *Decoder) usualFile(data []byte, f *File) (ok bool) {
	c := cursor{data: data}
	var at fields
	c.require(c.next(&at) && at.field == 1<<4|compactI32)
	c.int32()
	c.require(c.next(&at) && at.field == 2<<4|compactList)
	c.skip(compactList, 0)
	c.require(c.next(&at) && at.field == 3<<4|compactI64)
	before := data[:len(data)-len(c.data)]
	rows := c.int64()
	c.require(c.next(&at) && at.field == 4<<4|compactList)
	groups := listOf(&c, compactStruct, (*cursor).rowGroup)
	if c.gaveUp || len(before)+len(c.data) > mostCommonBytes {
		return false
	}
	rest := d.decodeCommon(before, c.data)
	if rest == nil {
		return false
	}
	*f = rest.file
	f.Schema = slices.Clone(f.Schema)
	f.NumRows = rows
	f.RowGroups = groups
	return true
}

// decodeCommon returns nil if the bytes do not decode.
func (d *Decoder) decodeCommon(before, after []byte) *common {
	if last := lastCommon.Load(); last != nil && bytes.Equal(last.before, before) && bytes.Equal(last.after, after) {
		return last
	}
	noRows := []byte{0, 1<<4 | compactList, compactStruct} // a count of 0, and an empty list as the next field
	data := slices.Concat(before, noRows, after)
	s := &common{before: data[:len(before)], after: data[len(data)-len(after):]}
	// A later field could state the rows again, by an id out of order.
	rest := cursor{data: after}
	for f := (fields{field: 4 << 4}); rest.next(&f); {
		rest.skipUnknown(f.field, 0)
	}
	if _, err := d.Decode(data, &s.file); err != nil || rest.gaveUp {
		return nil
	}
	lastCommon.Store(s)
	return s
}

// listOf grows with what it has read, so that a corrupt length allocates little.
func listOf[T any](c *cursor, kind byte, read func(*cursor, *T)) []T {
	length := c.list(kind)
	items := make([]T, 0, min(length, 256))
	for i := 0; i < length && !c.gaveUp; i++ {
		var item T
		items = append(items, item)
		read(c, &items[i])
	}
	return items
}

// These have a bit for the id of each field that a struct must have, and of each that this package reads.
const (
	rowGroupRequired = 1<<1 | 1<<2 | 1<<3
	rowGroupKnown    = rowGroupRequired | 1<<5 | 1<<6
	chunkRequired    = 1<<2 | 1<<3
	chunkKnown       = 1<<8 - 1
	columnRequired   = 1<<1 | 1<<2 | 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<9
	columnKnown      = columnRequired | 1<<11 | 1<<12 | 1<<13 | 1<<14 | 1<<15
	statisticsKnown  = 1<<3 | 1<<5 | 1<<6 | 1<<7 | 1<<8
	countsRequired   = 1<<1 | 1<<2 | 1<<3
)

func (c *cursor) rowGroup(g *RowGroup) {
	var f fields
	for c.next(&f) {
		switch f.field {
		case 1<<4 | compactList:
			g.Columns = listOf(c, compactStruct, (*cursor).chunk)
		case 2<<4 | compactI64:
			g.UncompressedSize = c.int64()
		case 3<<4 | compactI64:
			g.NumRows = c.int64()
		case 5<<4 | compactI64:
			g.FileOffset = c.int64()
		case 6<<4 | compactI64:
			g.CompressedSize = c.int64()
		default:
			c.skipUnknown(f.field, rowGroupKnown)
		}
	}
	c.require(f.seen&rowGroupRequired == rowGroupRequired)
}

func (c *cursor) chunk(k *Chunk) {
	var f fields
	for c.next(&f) {
		switch f.field {
		case 2<<4 | compactI64:
			k.FileOffset = c.int64()
		case 3<<4 | compactStruct:
			c.column(&k.Meta)
		case 4<<4 | compactI64:
			k.OffsetIndexOffset = c.int64()
		case 5<<4 | compactI32:
			k.OffsetIndexLength = c.int32()
		case 6<<4 | compactI64:
			k.ColumnIndexOffset = c.int64()
		case 7<<4 | compactI32:
			k.ColumnIndexLength = c.int32()
		default:
			c.skipUnknown(f.field, chunkKnown)
		}
	}
	c.require(f.seen&chunkRequired == chunkRequired)
}

func (c *cursor) column(m *Column) {
	var f fields
	for c.next(&f) {
		switch f.field {
		case 1<<4 | compactI32:
			m.Type = format.Type(c.int32())
		case 2<<4 | compactList:
			m.Encodings = listOf(c, compactI32, func(c *cursor, e *format.Encoding) { *e = format.Encoding(c.int32()) })
		case 3<<4 | compactList:
			m.Path = listOf(c, compactBinary, func(c *cursor, name *string) { *name = c.string() })
		case 4<<4 | compactI32:
			m.Codec = format.CompressionCodec(c.int32())
		case 5<<4 | compactI64:
			m.NumValues = c.int64()
		case 6<<4 | compactI64:
			m.UncompressedSize = c.int64()
		case 7<<4 | compactI64:
			m.CompressedSize = c.int64()
		case 9<<4 | compactI64:
			m.DataPageOffset = c.int64()
		case 11<<4 | compactI64:
			m.DictionaryPageOffset = c.int64()
		case 12<<4 | compactStruct:
			m.Statistics = thrift.New(c.statistics())
		case 13<<4 | compactList:
			m.EncodingStats = listOf(c, compactStruct, (*cursor).pageCounts)
		case 14<<4 | compactI64:
			m.BloomOffset = c.int64()
		case 15<<4 | compactI32:
			m.BloomLength = c.int32()
		default:
			c.skipUnknown(f.field, columnKnown)
		}
	}
	c.require(f.seen&columnRequired == columnRequired)
}

func (c *cursor) statistics() (s Statistics) {
	for f := (fields{}); c.next(&f); {
		switch f.field {
		case 3<<4 | compactI64:
			s.NullCount = thrift.New(c.int64())
		case 5<<4 | compactBinary:
			s.Max = thrift.New(c.string())
		case 6<<4 | compactBinary:
			s.Min = thrift.New(c.string())
		case 7<<4 | compactTrue, 7<<4 | compactFalse:
			s.MaxExact = thrift.New(f.kind() == compactTrue)
		case 8<<4 | compactTrue, 8<<4 | compactFalse:
			s.MinExact = thrift.New(f.kind() == compactTrue)
		default:
			c.skipUnknown(f.field, statisticsKnown)
		}
	}
	return s
}

func (c *cursor) pageCounts(p *format.PageEncodingStats) {
	var f fields
	for c.next(&f) {
		switch f.field {
		case 1<<4 | compactI32:
			p.PageType = format.PageType(c.int32())
		case 2<<4 | compactI32:
			p.Encoding = format.Encoding(c.int32())
		case 3<<4 | compactI32:
			p.Count = c.int32()
		default:
			c.giveUp()
		}
	}
	c.require(f.seen == countsRequired)
}
