package merge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/buffers"
	"sinter/shared/objects/filestore"
)

// Arrow writes the inputs and reads the outputs: it shares no code with the engine.

type row = map[string]any

func schemaOf(fields string) *iceberg.Schema {
	var schema iceberg.Schema
	if err := json.Unmarshal([]byte(`{"type":"struct","schema-id":0,"fields":[`+fields+`]}`), &schema); err != nil {
		panic(err)
	}
	return &schema
}

var mixed = schemaOf(`
	{"id":0,"name":"id","type":"long","required":true},
	{"id":2,"name":"flag","type":"boolean","required":false},
	{"id":3,"name":"x","type":"double","required":false},
	{"id":4,"name":"s","type":"string","required":false},
	{"id":5,"name":"price","type":"decimal(30,2)","required":false},
	{"id":6,"name":"list","required":false,"type":{"type":"list","element-id":8,"element-required":false,"element":
		{"type":"list","element-id":9,"element-required":false,"element":"string"}}},
	{"id":7,"name":"point","required":false,"type":{"type":"struct","fields":[{"id":10,"name":"n","type":"int","required":false}]}}`)

func mixedRows(seed uint64, n int) []row {
	random := rand.New(rand.NewPCG(seed, 0))
	maybe := func(v any) any {
		if random.IntN(5) == 0 {
			return nil
		}
		return v
	}
	distinct := 1 << random.IntN(16)
	rows := make([]row, n)
	for i := range rows {
		text := fmt.Sprintf("é%x", random.IntN(distinct))
		inner := slices.Repeat([]any{maybe(text)}, random.IntN(4))
		rows[i] = row{
			"id": random.Int32(), "flag": maybe(i%3 == 0), "x": maybe(random.NormFloat64()), "s": maybe(text),
			"price": maybe(fmt.Sprintf("%d.25", random.IntN(distinct)-9)),
			"list":  maybe(slices.Repeat([]any{maybe(inner)}, random.IntN(3))), "point": maybe(row{"n": maybe(i)}),
		}
	}
	return rows
}

// bench is a folder of inputs and the request that merges them.
type bench struct {
	t      require.TestingT
	folder string
	files  int
	Request
}

func newBench(t require.TestingT, folder string, schema *iceberg.Schema) *bench {
	b := &bench{t: t, folder: folder}
	b.Request = Request{
		Store: filestore.Store{}, Sizing: Sizing{Target: 1 << 30, Max: 2 << 30}, NewLocation: b.newPath,
		Table: Table{Schema: schema, LastColumnID: 100, Properties: map[string]string{}},
	}
	return b
}

func (b *bench) newPath() string {
	b.files++
	return filepath.Join(b.folder, fmt.Sprintf("%d.parquet", b.files))
}

func (b *bench) add(schema *iceberg.Schema, rows []row, options ...parquet.WriterProperty) string {
	arrowSchema, err := table.SchemaToArrowSchema(schema, nil, true, false)
	require.NoError(b.t, err)
	text, err := json.Marshal(rows)
	require.NoError(b.t, err)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrowSchema, bytes.NewReader(text))
	require.NoError(b.t, err)
	var data bytes.Buffer
	options = append([]parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Zstd)}, options...)
	w, err := pqarrow.NewFileWriter(arrowSchema, &data, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps())
	require.NoError(b.t, err)
	require.NoError(b.t, w.Write(batch))
	require.NoError(b.t, w.Close())
	path := b.newPath()
	require.NoError(b.t, os.WriteFile(path, data.Bytes(), 0o600))
	b.Inputs = append(b.Inputs, Input{Path: path, Size: int64(data.Len()), Rows: int64(len(rows))})
	return path
}

func (b *bench) merge() Result {
	result, err := Merge(context.Background(), b.Request)
	require.NoError(b.t, err)
	return result
}

func (b *bench) open(path string) *arrowfile.Reader {
	data, err := os.ReadFile(path)
	require.NoError(b.t, err)
	reader, err := arrowfile.NewParquetReader(bytes.NewReader(data))
	require.NoError(b.t, err)
	return reader
}

// read returns the rows of files as sorted text.
func (b *bench) read(files ...Input) []string {
	return slices.Sorted(slices.Values(b.readInOrder(files...)))
}

func (b *bench) readInOrder(files ...Input) (rows []string) {
	for _, f := range files {
		reader, err := pqarrow.NewFileReader(b.open(f.Path), pqarrow.ArrowReadProperties{BatchSize: 1 << 20}, memory.DefaultAllocator)
		require.NoError(b.t, err)
		batches, err := reader.GetRecordReader(context.Background(), nil, nil)
		require.NoError(b.t, err)
		for batches.Next() {
			for i := range int(batches.RecordBatch().NumRows()) {
				var values []string
				for _, column := range batches.RecordBatch().Columns() {
					values = append(values, column.ValueStr(i))
				}
				rows = append(rows, strings.Join(values, "|"))
			}
		}
		require.NoError(b.t, batches.Err())
	}
	return rows
}

func (b *bench) readOutputs(r Result) []string {
	var files []Input
	for _, output := range r.Outputs {
		files = append(files, output.Input)
	}
	return b.read(files...)
}

func (b *bench) requireSameRows(r Result) {
	require.True(b.t, slices.Equal(b.read(r.Merged...), b.readOutputs(r)), "the rows differ")
}

func init() { buffers.Scribble.Store(true) }
