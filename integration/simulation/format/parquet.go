package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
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

// WriteParquet encodes rows, in row groups of up to groupRows.
func WriteParquet(fields []Field, rows []Values, groupRows int64) ([]byte, error) {
	group, byName := parquet.Group{}, map[string]Field{}
	for _, field := range fields {
		node := parquetTypes[field.Type]
		if !field.Required {
			node = parquet.Optional(node)
		}
		group[field.Name], byName[field.Name] = parquet.FieldID(node, field.ID), field
	}
	schema := parquet.NewSchema("table", group)
	encoded := make([]parquet.Row, len(rows))
	for column, node := range schema.Fields() {
		for i, row := range rows {
			encoded[i] = append(encoded[i], parquetValue(byName[node.Name()], row, column))
		}
	}
	var data bytes.Buffer
	w := parquet.NewWriter(&data, schema, parquet.PageBufferSize(1<<10), parquet.WriteBufferSize(0), parquet.MaxRowsPerRowGroup(groupRows))
	_, err := w.WriteRows(encoded)
	err = errors.Join(err, w.Close())
	return data.Bytes(), err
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
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(512))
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
