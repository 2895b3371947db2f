package limits_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"sinter/shared/limits"
	"sinter/shared/merge"
	"sinter/shared/merge/footer"
	"sinter/shared/objects/filestore"
)

var blobs = iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "blob", Type: iceberg.BinaryType{}, Required: true})

// page is a file of one page, which claims to decode to this many bytes.
type page struct {
	rows     int32
	encoding format.Encoding
	body     []byte
	decoded  int32
	// structs are put around the column.
	structs int
}

var sound = page{rows: 1, body: []byte{1, 0, 0, 0, 'a'}, decoded: 5}

func (p page) write(t *testing.T) merge.Input {
	data := append(must(footer.Marshal(&footer.PageHeader{
		UncompressedSize: p.decoded, CompressedSize: int32(len(p.body)), Data: thrift.New(footer.DataPage{NumValues: p.rows, Encoding: p.encoding}),
	})), p.body...)
	rows, group := int64(p.rows), footer.Element{Name: "s", NumChildren: thrift.New[int32](1)}
	column := footer.Column{Type: format.ByteArray, NumValues: rows, CompressedSize: int64(len(data)), DataPageOffset: 4}
	return writeParquet(t, rows, data, 0, must(footer.Marshal(&footer.File{
		Schema:  append(slices.Repeat([]footer.Element{group}, 1+p.structs), footer.Element{Name: "blob", Type: thrift.New(format.ByteArray), FieldID: thrift.New[int32](1)}),
		NumRows: rows, RowGroups: []footer.RowGroup{{NumRows: rows, Columns: []footer.Chunk{{Meta: column}}}},
	})))
}

// writeParquet ends the footer with a hole of zeros, which takes no disk.
func writeParquet(t *testing.T, rows int64, pages []byte, hole int, meta []byte) merge.Input {
	file := must(os.CreateTemp(t.TempDir(), "*.parquet"))
	end := int64(must(file.Write(slices.Concat([]byte(footer.Magic), pages, meta))) + hole)
	must(file.WriteAt(append(binary.LittleEndian.AppendUint32(nil, uint32(len(meta)+hole)), footer.Magic...), end))
	require.NoError(t, file.Close())
	return merge.Input{Path: file.Name(), Size: end + 8, Rows: rows}
}

// leftOut merges a file between two sound ones, and returns why it alone was left.
func leftOut(t *testing.T, input merge.Input) *merge.InputError {
	folder, files, others := t.TempDir(), 0, []merge.Input{sound.write(t), sound.write(t)}
	result := must(merge.Merge(t.Context(), merge.Request{
		Store: filestore.Store{}, Table: merge.Table{Schema: blobs, LastColumnID: 1}, Sizing: merge.Sizing{Target: 1 << 30, Max: 2 << 30},
		Inputs:      []merge.Input{others[0], input, others[1]},
		NewLocation: func() string { files++; return filepath.Join(folder, strconv.Itoa(files)) },
	}))
	require.Equal(t, others, result.Merged)
	require.Len(t, result.Outputs, 1)
	require.EqualValues(t, 2, result.Outputs[0].Rows)
	require.Len(t, result.Left, 1)
	require.Equal(t, input.Path, result.Left[0].Path)
	return result.Left[0]
}

func TestAParquetFilePastALimitIsLeftAndTheRestMerged(t *testing.T) {
	refused := func(name string, limit limits.Limit, write func(*testing.T) merge.Input) {
		capped(t, name, func(t *testing.T) {
			left := leftOut(t, write(t))
			requireRefused(t, limit, left)
			require.ErrorContains(t, left, "was left as it is")
		})
	}
	refused("footer", limits.Footer, func(t *testing.T) merge.Input { return writeParquet(t, 1, nil, 1<<30, nil) })
	refused("columns", limits.FooterList, func(t *testing.T) merge.Input {
		const schemaField, listOfStructs = 0x29, 0xFC
		return writeParquet(t, 1, nil, 20_000_000, binary.AppendUvarint([]byte{schemaField, listOfStructs}, 20_000_000))
	})
	refused("depth", limits.SchemaDepth, page{rows: 1, structs: 200_000}.write)
	refused("page", limits.Page, page{rows: 1, body: sound.body, decoded: math.MaxInt32}.write)
	refused("expansion", limits.Expansion, page{rows: 1, body: sound.body, decoded: 900 << 20}.write)
	refused("values", limits.PageValues, page{rows: 1 << 30, encoding: format.RLEDictionary, body: sound.body, decoded: 5}.write)
	refused("prefixes", limits.Page, func(t *testing.T) merge.Input {
		const rows, length = 100_000, 1 << 20 // each value repeats the first
		prefixes, suffixes := slices.Repeat([]int32{length}, rows), make([]int32, rows)
		prefixes[0], suffixes[0] = 0, length
		body := slices.Concat(must(parquet.DeltaBinaryPacked.EncodeInt32(nil, prefixes)), must(parquet.DeltaBinaryPacked.EncodeInt32(nil, suffixes)), make([]byte, length))
		return page{rows: rows, encoding: format.DeltaByteArray, body: body, decoded: int32(len(body))}.write(t)
	})
	capped(t, "nesting", func(t *testing.T) {
		const unknownStruct = 0xFC
		require.ErrorContains(t, leftOut(t, writeParquet(t, 1, nil, 0, bytes.Repeat([]byte{unknownStruct}, 20_000_000))), "is corrupt")
	})
}

func TestATableNestedPastTheLimitIsNotWritten(t *testing.T) {
	capped(t, "depth", func(t *testing.T) {
		nested := func(depth int64) merge.Table {
			field := blobs.Field(0)
			for id := range int(depth) - 1 {
				field = iceberg.NestedField{ID: id + 2, Name: "s", Type: &iceberg.StructType{FieldList: []iceberg.NestedField{field}}}
			}
			return merge.Table{Schema: iceberg.NewSchema(0, field)}
		}
		require.NoError(t, nested(limits.SchemaDepth.Most).Check())
		requireRefused(t, limits.SchemaDepth, nested(limits.SchemaDepth.Most+1).Check())
	})
}
