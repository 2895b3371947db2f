// Package footer reads and writes Parquet's Thrift structures.
//
// It restates the few that parquet-go's format package cannot round-trip: that
// one turns an absent null count into 0, which makes IS NULL skip rows, and
// drops field id 0.
package footer

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// File is Parquet's FileMetaData.
type File struct {
	Version      int32                            `thrift:"1,required"`
	Schema       thrift.Slice[Element]            `thrift:"2,required"`
	NumRows      int64                            `thrift:"3,required"`
	RowGroups    thrift.Slice[RowGroup]           `thrift:"4,required"`
	KeyValues    thrift.Slice[KeyValue]           `thrift:"5,optional"`
	CreatedBy    string                           `thrift:"6,optional"`
	ColumnOrders thrift.Slice[format.ColumnOrder] `thrift:"7,optional"`
	Encryption   thrift.Null[struct{}]            `thrift:"8,optional"`
}

// KeyValue is one entry of a file's own metadata.
type KeyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

// Element is one node of the schema, which is stored depth first.
type Element struct {
	Type        thrift.Null[format.Type]                `thrift:"1,optional"`
	TypeLength  thrift.Null[int32]                      `thrift:"2,optional"`
	Repetition  thrift.Null[format.FieldRepetitionType] `thrift:"3,optional"`
	Name        string                                  `thrift:"4,required"`
	NumChildren thrift.Null[int32]                      `thrift:"5,optional"`
	Converted   thrift.Null[deprecated.ConvertedType]   `thrift:"6,optional"`
	Scale       thrift.Null[int32]                      `thrift:"7,optional"`
	Precision   thrift.Null[int32]                      `thrift:"8,optional"`
	FieldID     thrift.Null[int32]                      `thrift:"9,optional"`
	Logical     format.LogicalType                      `thrift:"10,optional"`
}

// RowGroup holds one chunk for each leaf column.
type RowGroup struct {
	Columns          thrift.Slice[Chunk] `thrift:"1,required"`
	UncompressedSize int64               `thrift:"2,required"`
	NumRows          int64               `thrift:"3,required"`
	FileOffset       int64               `thrift:"5,optional"`
	CompressedSize   int64               `thrift:"6,optional"`
}

// Chunk is Parquet's ColumnChunk.
type Chunk struct {
	FilePath          string `thrift:"1,optional"`
	FileOffset        int64  `thrift:"2,required"`
	Meta              Column `thrift:"3,required"`
	OffsetIndexOffset int64  `thrift:"4,optional"`
	OffsetIndexLength int32  `thrift:"5,optional"`
	ColumnIndexOffset int64  `thrift:"6,optional"`
	ColumnIndexLength int32  `thrift:"7,optional"`
}

// Column is Parquet's ColumnMetaData.
type Column struct {
	Type                 format.Type                            `thrift:"1,required"`
	Encodings            thrift.Slice[format.Encoding]          `thrift:"2,required"`
	Path                 thrift.Slice[string]                   `thrift:"3,required"`
	Codec                format.CompressionCodec                `thrift:"4,required"`
	NumValues            int64                                  `thrift:"5,required"`
	UncompressedSize     int64                                  `thrift:"6,required"`
	CompressedSize       int64                                  `thrift:"7,required"`
	DataPageOffset       int64                                  `thrift:"9,required"`
	DictionaryPageOffset int64                                  `thrift:"11,optional"`
	Statistics           thrift.Null[Statistics]                `thrift:"12,optional"`
	EncodingStats        thrift.Slice[format.PageEncodingStats] `thrift:"13,optional"`
	BloomOffset          int64                                  `thrift:"14,optional"`
	BloomLength          int32                                  `thrift:"15,optional"`
}

// Start returns the offset of the chunk's first page.
func (c *Column) Start() int64 {
	dictionaryFirst := c.DictionaryPageOffset < c.DataPageOffset || c.DataPageOffset <= 0
	if c.DictionaryPageOffset > 0 && dictionaryFirst {
		return c.DictionaryPageOffset
	}
	return c.DataPageOffset
}

// Statistics leaves out the deprecated min and max, whose order depends on the writer.
type Statistics struct {
	NullCount thrift.Null[int64]  `thrift:"3,optional"`
	Max       thrift.Null[string] `thrift:"5,optional"`
	Min       thrift.Null[string] `thrift:"6,optional"`
	MaxExact  thrift.Null[bool]   `thrift:"7,optional"`
	MinExact  thrift.Null[bool]   `thrift:"8,optional"`
}

// ColumnIndex has the bounds of each page of a chunk.
type ColumnIndex struct {
	NullPages     thrift.Slice[bool]   `thrift:"1,required"`
	MinValues     thrift.Slice[[]byte] `thrift:"2,required"`
	MaxValues     thrift.Slice[[]byte] `thrift:"3,required"`
	BoundaryOrder format.BoundaryOrder `thrift:"4,required"`
	NullCounts    thrift.Slice[int64]  `thrift:"5,optional"`
}

// PageHeader precedes each page.
type PageHeader struct {
	Type             format.PageType                          `thrift:"1,required"`
	UncompressedSize int32                                    `thrift:"2,required"`
	CompressedSize   int32                                    `thrift:"3,required"`
	CRC              thrift.Null[int32]                       `thrift:"4,optional"`
	Data             thrift.Null[DataPage]                    `thrift:"5,optional"`
	Dictionary       thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
	DataV2           thrift.Null[DataPageV2]                  `thrift:"8,optional"`
}

// DataPage describes a page whose levels are compressed with its values.
type DataPage struct {
	NumValues   int32           `thrift:"1,required"`
	Encoding    format.Encoding `thrift:"2,required"`
	DefEncoding format.Encoding `thrift:"3,required"`
	RepEncoding format.Encoding `thrift:"4,required"`
}

// DataPageV2 describes a page whose levels are stored uncompressed.
type DataPageV2 struct {
	NumValues  int32             `thrift:"1,required"`
	Encoding   format.Encoding   `thrift:"4,required"`
	DefLength  int32             `thrift:"5,required"`
	RepLength  int32             `thrift:"6,required"`
	Compressed thrift.Null[bool] `thrift:"7,optional"`
}

// Entries returns how many values and nulls a data page holds, and 0 for other pages.
func (h *PageHeader) Entries() int {
	switch h.Type {
	case format.DataPage:
		return int(h.Data.V.NumValues)
	case format.DataPageV2:
		return int(h.DataV2.V.NumValues)
	}
	return 0
}
