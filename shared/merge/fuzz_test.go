package merge

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/stretchr/testify/require"

	"sinter/shared/limits/limitstest"
)

// refusal lets a bench tell of a file that Arrow cannot read, and not fail the test.
type refusal struct{}

func (refusal) Errorf(string, ...any) {}
func (refusal) FailNow()              { panic("unreadable") }

// opinion returns a file's schema and rows as Arrow reads them, or nothing.
func opinion(file Input) (schema string, rows []string) {
	defer func() {
		if recover() != nil {
			schema, rows = "", nil
		}
	}()
	b := bench{t: refusal{}}
	return fmt.Sprint(b.open(file.Path).MetaData().Schema), b.read(file)
}

// FuzzMerge changes bytes of a file; each edit is a position and a value. The merge leaves the file
// out, or keeps the rows that Arrow reads in it.
func FuzzMerge(f *testing.F) {
	plain, delta := parquet.WithCompression(compress.Codecs.Uncompressed), parquet.Encodings.DeltaBinaryPacked
	seeds := newBench(f, f.TempDir(), mixed)
	seeds.add(mixed, mixedRows(1, 40), plain)
	seeds.add(mixed, mixedRows(2, 40), plain, parquet.WithDictionaryDefault(false), parquet.WithDataPageVersion(parquet.DataPageV2),
		parquet.WithEncodingFor("id", delta), parquet.WithEncodingFor("point.n", delta), parquet.WithEncodingFor("x", parquet.Encodings.ByteStreamSplit),
		parquet.WithEncodingFor("s", parquet.Encodings.DeltaByteArray),
		parquet.WithEncodingFor("list.list.element.list.element", parquet.Encodings.DeltaLengthByteArray))
	seeds.add(mixed, mixedRows(3, 40), parquet.WithMaxRowGroupLength(25))
	flat := schemaOf(`{"id":0,"name":"id","type":"long","required":true}`)
	seeds.add(flat, slices.Repeat([]row{{"id": 7}}, spliceRows), parquet.WithPageIndexEnabled(true))
	for i := range seeds.Inputs {
		f.Add(uint8(i), []byte{})
		f.Add(uint8(i), []byte{30, 0, 1})
		f.Add(uint8(i), []byte{200, 1, 0xFF, 90, 7, 0})
	}
	f.Fuzz(func(t *testing.T, seed uint8, edits []byte) {
		original := seeds.Inputs[int(seed)%len(seeds.Inputs)]
		b := newBench(t, t.TempDir(), mixed)
		if original.Rows == spliceRows {
			b.Table.Schema = flat
		}
		data, err := os.ReadFile(original.Path)
		require.NoError(t, err)
		for edit := edits; len(edit) >= 3; edit = edit[3:] {
			data[int(binary.LittleEndian.Uint16(edit))%len(data)] = edit[2]
		}
		b.Inputs = []Input{{Path: b.newPath(), Size: original.Size, Rows: original.Rows}}
		require.NoError(t, os.WriteFile(b.Inputs[0].Path, data, 0o600))

		var result Result
		limitstest.RequireWithin(t, 256<<20, func() { result = b.merge() })
		if len(result.Merged) == 0 {
			require.Len(t, result.Left, 1)
			require.NotErrorIs(t, result.Left[0], ErrCrashed)
			require.Empty(t, result.Outputs)
			require.GreaterOrEqual(t, len(edits), 3, "a sound file was refused")
			return
		}
		// Under another schema the file's columns mean something else, and Arrow does not match by field id.
		schema, rows := opinion(b.Inputs[0])
		if schema == fmt.Sprint(b.open(original.Path).MetaData().Schema) && len(rows) == int(original.Rows) {
			require.Equal(t, rows, b.readOutputs(result))
		} else {
			require.GreaterOrEqual(t, len(edits), 3, "a sound file was not compared")
		}
	})
}
