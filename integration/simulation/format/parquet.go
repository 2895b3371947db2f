package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// The reserved field ids.
const (
	PathField     = 2147483546
	PositionField = 2147483545
	RowIDField    = 2147483540
	UpdatedField  = 2147483539
)

// PositionFields are the columns of a position-delete file.
var PositionFields = []Field{{ID: PathField, Name: "file_path", Type: "string", Required: true}, {ID: PositionField, Name: "pos", Type: "long", Required: true}}

var parquetTypes = map[string]parquet.Node{"int": parquet.Leaf(parquet.Int32Type), "long": parquet.Leaf(parquet.Int64Type), "date": parquet.Date(), "string": parquet.String()}

// Codecs are those that WriteParquet has.
var Codecs = []string{"snappy", "uncompressed", "zstd"}

var parquetCodecs = map[string]compress.Codec{"snappy": &parquet.Snappy, "uncompressed": &parquet.Uncompressed, "zstd": zstdCodec{&parquet.Zstd}}

// Encoding is how a Parquet file is stored.
type Encoding struct {
	Codec string
	// PageRows is 0 for pages as long as their row group.
	GroupRows, PageRows int
	// Version2 is for pages of that version, with parquet-go's choice of encoding in place of PLAIN.
	Version2 bool
	// Dictionary has the field ids of the columns that get one.
	Dictionary map[int]bool
}

func (e Encoding) node(field Field) parquet.Node {
	node := parquetTypes[field.Type]
	switch {
	case e.Dictionary[field.ID]:
		node = parquet.Encoded(node, &parquet.RLEDictionary)
	case !e.Version2:
		node = parquet.Encoded(node, &parquet.Plain)
	}
	if !field.Required {
		node = parquet.Optional(node)
	}
	return parquet.FieldID(node, field.ID)
}

// WriteParquet encodes rows.
func WriteParquet(fields []Field, rows []Values, e Encoding) ([]byte, error) {
	group, byName := parquet.Group{}, map[string]Field{}
	for _, field := range fields {
		group[field.Name], byName[field.Name] = e.node(field), field
	}
	schema := parquet.NewSchema("table", group)
	encoded := make([]parquet.Row, len(rows))
	for column, node := range schema.Fields() {
		for i, row := range rows {
			encoded[i] = append(encoded[i], parquetValue(byName[node.Name()], row, column))
		}
	}
	version := 1
	if e.Version2 {
		version = 2
	}
	var data bytes.Buffer
	w := parquet.NewGenericWriter[any](&data, schema, parquet.PageBufferSize(1<<10), parquet.WriteBufferSize(0),
		parquet.DataPageVersion(version), parquet.Compression(parquetCodecs[e.Codec]))
	var err error
	for rows := range slices.Chunk(encoded, e.GroupRows) {
		err = errors.Join(err, writeRowGroup(w, rows, cmp.Or(e.PageRows, e.GroupRows)))
	}
	err = errors.Join(err, w.Close())
	return data.Bytes(), err
}

func writeRowGroup(w *parquet.GenericWriter[any], rows []parquet.Row, pageRows int) error {
	for page := range slices.Chunk(rows, pageRows) {
		if _, err := w.WriteRows(page); err != nil {
			return err
		}
		for _, column := range w.ColumnWriters() {
			if err := column.Flush(); err != nil {
				return err
			}
		}
	}
	return w.Flush()
}

func parquetValue(field Field, row Values, column int) parquet.Value {
	value, definition := row[field.ID], 1
	if field.Required || value == nil {
		definition = 0
	}
	if n, isNumber := value.(int64); isNumber && field.Type != "long" {
		value = int32(n)
	}
	return parquet.ValueOf(value).Level(0, definition, column)
}

// ReadParquet decodes a file of flat columns.
func ReadParquet(data []byte) (rows []Values, err error) {
	defer func() { // parquet-go panics on some damage
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	file, err := openParquet(data)
	if err != nil {
		return nil, err
	}
	for range file.NumRows() {
		rows = append(rows, Values{})
	}
	for _, column := range file.Root().Columns() {
		values, err := readColumn(column)
		if err != nil {
			return nil, err
		}
		if len(values) != len(rows) {
			return nil, fmt.Errorf("column %s has %d values for %d rows", column.Name(), len(values), len(rows))
		}
		for i, value := range values {
			rows[i][column.ID()] = value
		}
	}
	return rows, nil
}

func readColumn(column *parquet.Column) (values []any, _ error) {
	pages := column.Pages()
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		decoded := make([]parquet.Value, page.NumValues())
		n, err := page.Values().ReadValues(decoded)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for _, value := range decoded[:n] {
			switch {
			case value.IsNull():
				values = append(values, nil)
			case value.Kind() == parquet.ByteArray:
				values = append(values, string(value.ByteArray()))
			case value.Kind() == parquet.Int32:
				values = append(values, int64(value.Int32()))
			default:
				values = append(values, value.Int64())
			}
		}
		parquet.Release(page)
	}
}
