package format

import (
	"bytes"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
)

// RowGroup is how some rows of a Parquet file are stored. First is the position of the first.
type RowGroup struct {
	First, Rows int64
	// Chunks are by field id.
	Chunks map[int]Chunk
}

// Chunk is one column of a row group.
type Chunk struct {
	Stored []byte
	// Distinct is the size of its dictionary.
	Distinct int64
	// Indexed and Plain say whether any version 1 page has that encoding.
	Indexed, Plain bool
	// Bodies are its pages as they are compressed.
	Bodies [][]byte
}

// ReadLayout returns the row groups of a file that ReadParquet can read.
func ReadLayout(data []byte) (groups []RowGroup, _ error) {
	file, err := openParquet(data)
	if err != nil {
		return nil, err
	}
	var first int64
	for _, stored := range file.Metadata().RowGroups {
		group := RowGroup{First: first, Rows: stored.NumRows, Chunks: map[int]Chunk{}}
		for i, column := range file.Root().Columns() {
			meta := stored.Columns[i].MetaData
			start := meta.DataPageOffset
			if meta.DictionaryPageOffset > 0 {
				start = meta.DictionaryPageOffset
			}
			group.Chunks[column.ID()], err = readChunk(data[start:][:meta.TotalCompressedSize])
			if err != nil {
				return nil, err
			}
		}
		groups = append(groups, group)
		first += group.Rows
	}
	return groups, nil
}

func openParquet(data []byte) (*parquet.File, error) {
	return parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(512))
}

func readChunk(stored []byte) (Chunk, error) {
	c := Chunk{Stored: stored}
	for rest := bytes.NewBuffer(stored); rest.Len() > 0; {
		var header pq.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(rest)).Decode(&header); err != nil {
			return c, err
		}
		c.Bodies = append(c.Bodies, rest.Next(int(header.CompressedPageSize)))
		switch header.Type {
		case pq.DictionaryPage:
			c.Distinct = int64(header.DictionaryPageHeader.V.NumValues)
		case pq.DataPage:
			c.Indexed = c.Indexed || header.DataPageHeader.V.Encoding == pq.RLEDictionary
			c.Plain = c.Plain || header.DataPageHeader.V.Encoding == pq.Plain
		}
	}
	return c, nil
}
