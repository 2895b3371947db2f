package merge

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"sinter/shared/binpack/datafile"
	"sinter/shared/limits/limitstest"
	"sinter/shared/manifests/avroblock"
	"sinter/shared/merge/column"
	"sinter/shared/sortkey"
)

// The Avro library writes the inputs and reads the outputs. The engine has record codecs of its own.

const mixedAvro = `{"type":"record","name":"table","fields":[
	{"name":"id","field-id":0,"type":"long"},
	{"name":"flag","field-id":2,"type":["null","boolean"]},
	{"name":"x","field-id":3,"type":["double","null"]},
	{"name":"s","field-id":4,"type":["null","string"]},
	{"name":"price","field-id":5,"type":["null",{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}]},
	{"name":"list","field-id":6,"type":["null",{"type":"array","element-id":8,"items":
		["null",{"type":"array","element-id":9,"items":["null","string"]}]}]},
	{"name":"point","field-id":7,"type":["null",{"type":"record","name":"r7","fields":[{"name":"n","field-id":10,"type":["null","int"]}]}]}]}`

var oneLong = schemaOf(`{"id":1,"name":"n","type":"long","required":false}`)

func (b *bench) addAvroBytes(data []byte, rows int64) Input {
	input := Input{Path: avroLocation(b.newPath()), Size: int64(len(data)), Rows: rows, Format: datafile.Avro}
	require.NoError(b.t, os.WriteFile(input.Path, data, 0o600))
	b.Inputs = append(b.Inputs, input)
	return input
}

func (b *bench) mixedAvroBytes(rows []row, options ...ocf.WriterOpt) []byte {
	var data bytes.Buffer
	w, err := ocf.NewWriter(&data, avro.MustParse(mixedAvro), append(options, ocf.WithSchema(mixedAvro))...)
	require.NoError(b.t, err)
	for _, r := range rows {
		if price, present := r["price"].(string); present {
			r = maps.Clone(r)
			r["price"], _ = new(big.Rat).SetString(price)
		}
		require.NoError(b.t, w.Encode(r))
	}
	require.NoError(b.t, w.Close())
	return data.Bytes()
}

// addRecords writes a file of one block by hand. A value is a number, or a string with its length.
func (b *bench) addRecords(fields string, rows int64, values ...any) {
	var block []byte
	for _, value := range values {
		switch value := value.(type) {
		case int:
			block = binary.AppendVarint(block, int64(value))
		case string:
			block = append(binary.AppendVarint(block, int64(len(value))), value...)
		case []byte:
			block = append(block, value...)
		}
	}
	schema := `{"type":"record","name":"t","namespace":"a.b","fields":[` + fields + `]}`
	header := avroblock.Header{Meta: map[string][]byte{avroblock.SchemaKey: []byte(schema)}}
	data, err := header.Bytes()
	require.NoError(b.t, err)
	data = binary.AppendVarint(binary.AppendVarint(data, rows), int64(len(block)))
	b.addAvroBytes(slices.Concat(data, block, header.Sync[:]), rows)
}

// readAvro returns the records of files as text, in their order.
func (b *bench) readAvro(files ...Input) (rows []string) {
	for _, f := range files {
		data, err := os.ReadFile(f.Path)
		require.NoError(b.t, err)
		r, err := ocf.NewReader(bytes.NewReader(data))
		require.NoError(b.t, err)
		for {
			var record row
			err := r.Decode(&record)
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(b.t, err)
			rows = append(rows, fmt.Sprint(record))
		}
	}
	return rows
}

func inputsOf(outputs []Output) (files []Input) {
	for _, output := range outputs {
		files = append(files, output.Input)
	}
	return files
}

func TestAvroFilesMergeAsTheirParquetTwinsDo(t *testing.T) {
	twins := newBench(t, t.TempDir(), mixed)
	b := newBench(t, t.TempDir(), mixed)
	twins.Deleted, b.Deleted = Positions{}, Positions{}
	codecs := [][]ocf.WriterOpt{nil, {ocf.WithCodec(ocf.DeflateCodec(1))}, {ocf.WithCodec(ocf.SnappyCodec())}, {ocf.WithCodec(ocf.MustZstdCodec(nil, nil))}}
	for i, codec := range codecs {
		rows := mixedRows(uint64(i), []int{1, 700, avroBatchRows + 10, 30}[i])
		twins.add(mixed, rows)
		b.addAvroBytes(b.mixedAvroBytes(rows, codec...), int64(len(rows)))
		// A Parquet file in between leaves its dictionaries in the readers.
		twins.add(mixed, mixedRows(9, 50))
		b.add(mixed, mixedRows(9, 50))
	}
	for _, each := range []*bench{twins, b} {
		each.Reencode = true
		each.Table.Lineage = true
		for i := range each.Inputs {
			each.Inputs[i].Sequence = int64(i + 1)
			each.Inputs[i].FirstRowID = new(int64(i * 1_000_000))
			each.Deleted.Of(each.Inputs[i].Path).AddMany([]uint64{3, 20, avroBatchRows - 1, avroBatchRows})
		}
	}
	want, got := twins.merge(), b.merge()
	require.Empty(t, got.Left)
	require.True(t, slices.Equal(twins.readInOrder(inputsOf(want.Outputs)...), b.readInOrder(inputsOf(got.Outputs)...)), "the rows differ")
	require.Equal(t, want.Dropped, got.Dropped)
}

func TestAvroColumnsFollowTheTablesRules(t *testing.T) {
	const list = `{"id":1,"name":"l","required":false,"type":{"type":"list","element-id":2,"element-required":true,"element":"long"}}`
	const pairs = `{"id":1,"name":"m","required":true,"type":{"type":"map","key-id":2,"key":"string","value-id":3,"value-required":false,"value":"long"}}`
	for name, c := range map[string]struct {
		table, file string
		mapping     string
		values      []any
		want, left  string
	}{
		"by id, promoted, past a dropped column": {
			table:  `{"id":1,"name":"n","type":"long","required":false}`,
			file:   `{"name":"n","field-id":2,"type":{"type":"map","values":"int","key-id":3,"value-id":4}},{"name":"größe","field-id":1,"type":"int"}`,
			values: []any{1, "k", 5, 0, -7}, want: "-7",
		},
		"a default, a partition value and an unknown column": {
			table: `{"id":1,"name":"n","type":"long","required":false},{"id":2,"name":"d","type":"int","required":true,"initial-default":4},
				{"id":50,"name":"p","type":"string","required":false},{"id":3,"name":"u","type":"int","required":false}`,
			file:   `{"name":"u","field-id":3,"type":"null"},{"name":"n","field-id":1,"type":"long"}`,
			values: []any{1}, want: "1|4|eu|(null)",
		},
		"a name mapping": {
			table: list, file: `{"name":"other","type":"string"},{"name":"old","type":{"type":"array","items":"int"}}`,
			mapping: `[{"field-id":1,"names":["old"],"fields":[{"field-id":2,"names":["element"]}]}]`,
			values:  []any{"x", 2, 1, 2, 0}, want: "[1,2]",
		},
		"an array in runs that have their sizes": {
			table: list, file: `{"name":"l","field-id":1,"type":{"type":"array","items":"long","element-id":2}}`,
			values: []any{-2, 2, 1, 2, 1, 3, 0}, want: "[1,2,3]",
		},
		"a type that is used again by its name": {
			table: `{"id":1,"name":"a","type":"decimal(4,1)","required":true},{"id":2,"name":"b","type":"decimal(12,1)","required":true}`,
			file: `{"name":"a","field-id":1,"type":{"type":"fixed","name":"d","size":2,"logicalType":"decimal","precision":4,"scale":1}},
				{"name":"b","field-id":2,"type":"a.b.d"}`,
			values: []any{[]byte{0, 15, 0xFF, 0xF1}}, want: "1.5|-1.5",
		},
		"an id in quotes comes before the name mapping": {
			table:   `{"id":2,"name":"n","type":"long","required":false}`,
			file:    `{"name":"n","field-id":"1","type":"long"}`,
			mapping: `[{"field-id":2,"names":["n"]}]`,
			values:  []any{7}, want: "(null)",
		},
		"a map's value under another id": {
			table: pairs, file: `{"name":"m","field-id":1,"type":{"type":"map","values":"long","key-id":2,"value-id":1}}`,
			values: []any{1, "k", 77, 0}, want: "77",
		},
		"an element without an id": {
			table: list, file: `{"name":"l","field-id":1,"type":{"type":"array","items":"long"}}`,
			values: []any{2, 1, 2, 0}, want: "[1,2]",
		},
		"a map's value that the name mapping lacks": {
			table: pairs, file: `{"name":"m","type":{"type":"map","values":"long"}}`,
			mapping: `[{"field-id":1,"names":["m"],"fields":[{"field-id":2,"names":["key"]}]}]`,
			values:  []any{1, "k", 77, 0}, left: "has other parts",
		},
		"nulls in a column that has a default": {
			table:  `{"id":1,"name":"n","type":"long","required":true},{"id":2,"name":"d","type":"int","required":false,"initial-default":4}`,
			file:   `{"name":"n","field-id":1,"type":"long"},{"name":"d","field-id":2,"type":"null"}`,
			values: []any{1}, left: "the Avro type null",
		},
		"a type with the name of a primitive": {
			table:  `{"id":2,"name":"n","type":"long","required":true}`,
			file:   `{"name":"f","field-id":1,"type":{"type":"fixed","name":"long","size":1}},{"name":"n","field-id":2,"type":"long"}`,
			values: []any{[]byte{0}, 300}, want: "300",
		},
		"milliseconds": {
			table:  `{"id":1,"name":"t","type":"timestamp","required":true}`,
			file:   `{"name":"t","field-id":1,"type":{"type":"long","logicalType":"timestamp-millis"}}`,
			values: []any{1500}, want: "00:00:01.5",
		},
		"another type": {table: list, file: `{"name":"l","field-id":1,"type":"long"}`, values: []any{1}, left: "is nested in another way"},
		"a union":      {table: list, file: `{"name":"l","field-id":1,"type":["int","string"]}`, values: []any{0, 1}, left: "an Avro union"},
		"an enum":      {table: list, file: `{"name":"l","field-id":1,"type":{"type":"enum","name":"e","symbols":["a"]}}`, values: []any{0}, left: `the Avro type "enum"`},
		"a cycle":      {table: list, file: `{"name":"l","field-id":1,"type":["null","t"]}`, values: []any{0}, left: "contains itself"},
		"endless nulls": {
			table: list, file: `{"name":"l","field-id":1,"type":{"type":"array","items":"null"}}`,
			values: []any{1 << 60, 0}, left: "nothing but nulls",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, t.TempDir(), schemaOf(c.table))
			b.Table.Constants = map[int][]byte{50: []byte("eu")}
			if c.mapping != "" {
				b.Table.Properties[NameMappingKey] = c.mapping
			}
			b.addRecords(c.file, 1, c.values...)
			result := b.merge()
			if c.left != "" {
				require.Len(t, result.Left, 1)
				require.ErrorContains(t, result.Left[0], c.left)
				require.True(t, result.Left[0].Unsupported())
				return
			}
			require.Empty(t, result.Left)
			require.Len(t, b.readOutputs(result), 1)
			require.Contains(t, b.readOutputs(result)[0], c.want)
		})
	}
}

func TestAnAvroFileThatIsCutAnywhereIsLeft(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	data := b.mixedAvroBytes(mixedRows(1, 9), ocf.WithBlockCount(3))
	input := b.addAvroBytes(data, 9)
	for length := range data {
		require.NoError(t, os.WriteFile(input.Path, data[:length], 0o600))
		// The manifest entry may have the size from before the cut, or from after it.
		for _, b.Inputs[0].Size = range []int64{input.Size, int64(length)} {
			result := b.merge()
			require.Len(t, result.Left, 1, "%d bytes", length)
			require.Empty(t, result.Outputs)
			require.False(t, b.Inputs[0].Size == input.Size && result.Left[0].Unsupported(), "it is damaged")
		}
	}
}

func TestAnAvroFilesWrongCountOrSizeIsBelievedOnlyWhereNoRowCanBeMissing(t *testing.T) {
	for name, c := range map[string]struct {
		rows, moreBytes int64
		left            string
	}{
		"rows that were never counted": {rows: -1},
		"too few rows":                 {rows: 4},
		"too many bytes":               {rows: 9, moreBytes: 100},
		"no rows":                      {rows: 0, left: "makes some scans skip it"},
		"too many rows":                {rows: 10, left: "may be cut short"},
		"too few bytes":                {rows: 9, moreBytes: -1, left: "engines do not agree"},
		"neither":                      {rows: -1, moreBytes: 100, left: "cut short after 9 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, t.TempDir(), mixed)
			b.addAvroBytes(b.mixedAvroBytes(mixedRows(1, 9), ocf.WithBlockCount(3)), c.rows)
			b.Inputs[0].Size += c.moreBytes
			result := b.merge()
			if c.left != "" {
				require.Len(t, result.Left, 1)
				require.ErrorContains(t, result.Left[0], c.left)
				return
			}
			require.Len(t, b.readOutputs(result), 9)
		})
	}
}

func TestADamagedAvroBlockFailsAMergeASortAndAScanOfItsFile(t *testing.T) {
	const field = `{"name":"n","field-id":1,"type":["null","int"]}`
	for _, c := range []struct {
		want   string
		values []any
	}{
		{"less than its count", []any{1, 5}},
		{"more than its count", []any{1, 5, 0, 0}},
		{"does not fit its schema", []any{1, 1 << 40, 0}},
		{"does not fit its schema", []any{2, 5, 0}},
	} {
		b := newBench(t, t.TempDir(), oneLong)
		b.addRecords(field, 1, 1, 7)
		b.addRecords(field, 2, c.values...)
		b.Deleted = Positions{}
		b.Deleted.Of(b.Inputs[1].Path).AddRange(0, 2)
		for _, b.Order = range []*sortkey.Order{nil, {Fields: []sortkey.Field{{ID: 1, Transform: "identity"}}}} {
			result := b.merge()
			require.Equal(t, []string{"7"}, b.readOutputs(result))
			require.Len(t, result.Left, 1)
			require.ErrorContains(t, result.Left[0], c.want)
			require.False(t, result.Left[0].Unsupported())
		}
		scanner, err := NewScanner(b.Store, b.Table, oneLong)
		require.NoError(t, err)
		scan, err := scanner.Open(t.Context(), b.Inputs[1])
		require.NoError(t, err)
		require.ErrorContains(t, scan.Read(t.Context(), nil, func(int64, []column.Vector) error { return nil }), c.want)
	}
}

func TestALargeAvroFileIsScannedThroughAWindow(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	rows := make([]row, 3000)
	for i := range rows {
		rows[i] = row{"id": i, "flag": nil, "x": nil, "s": strings.Repeat("x", 2000), "price": nil, "list": nil, "point": nil}
	}
	input := b.addAvroBytes(b.mixedAvroBytes(rows), 3000)
	scanner, err := NewScanner(faultyStore{b.Store, func(_ string, _ int64, data []byte) error {
		require.Less(t, int64(len(data)), input.Size/2)
		return nil
	}}, b.Table, schemaOf(`{"id":0,"name":"id","type":"long","required":true}`))
	require.NoError(t, err)
	scan, err := scanner.Open(t.Context(), input)
	require.NoError(t, err)
	var seen uint64
	require.NoError(t, scan.Read(t.Context(), nil, func(first int64, columns []column.Vector) error {
		require.EqualValues(t, seen, first)
		for i := range columns[0].Entries {
			require.Equal(t, seen, binary.LittleEndian.Uint64(columns[0].Values.At(8, i)))
			seen++
		}
		return nil
	}))
	require.EqualValues(t, 3000, seen)
}

func TestAnAvroTableGetsAvroFilesOfItsTargetSize(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	var twins []Input
	for i := range 6 {
		rows := mixedRows(uint64(i), 2000)
		twins = append(twins, b.addAvroBytes(b.mixedAvroBytes(rows), 2000))
		if i%2 == 0 {
			b.Inputs = b.Inputs[:i]
			b.add(mixed, rows)
		}
	}
	want := b.readAvro(twins...)
	whole := b.merge().Outputs[0].Metrics
	whole.ColumnSizes = nil
	b.Table.Properties[FormatKey] = "AVRO"
	require.Equal(t, whole, b.merge().Outputs[0].Metrics)

	b.Sizing = Sizing{Target: 60_000, Max: 100_000}
	for _, codec := range []string{"", "zstd", "snappy", "uncompressed"} {
		b.Table.Properties[AvroCodecKey] = codec
		result := b.merge()
		require.Greater(t, len(result.Outputs), 2)
		for _, output := range result.Outputs {
			require.Equal(t, datafile.Avro, output.Format)
			require.True(t, strings.HasSuffix(output.Path, ".avro"))
			require.InDelta(t, b.Sizing.Target, output.Size, 20_000)
		}
		require.True(t, slices.Equal(want, b.readAvro(inputsOf(result.Outputs)...)), "the rows differ")
	}
	b.Table.Properties[AvroCodecKey] = "lzo"
	require.ErrorContains(t, b.Table.Check(), "use gzip, zstd, snappy or uncompressed")
}

func TestSortedAvroFilesHaveTheirKeyRanges(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	input := b.addAvroBytes(b.mixedAvroBytes(mixedRows(1, 6000)), 6000)
	b.Table.Properties[FormatKey] = "avro"
	b.Sizing = Sizing{Target: 40_000, Max: 70_000}
	b.Order = &sortkey.Order{Fields: []sortkey.Field{{ID: 0, Transform: "identity"}}}
	outputs := inputsOf(b.merge().Outputs)
	require.Greater(t, len(outputs), 1)
	require.True(t, slices.Equal(slices.Sorted(slices.Values(b.readAvro(input))), slices.Sorted(slices.Values(b.readAvro(outputs...)))))
	var keys [][]byte
	for _, output := range outputs {
		first, last, err := KeyRange(t.Context(), b.Store, output)
		require.NoError(t, err)
		require.Less(t, string(first), string(last))
		keys = append(keys, first, last)
	}
	require.True(t, slices.IsSortedFunc(keys, bytes.Compare))
}

func TestWriteJoinsItsColumnsIntoAvroRecords(t *testing.T) {
	b := newBench(t, t.TempDir(), schemaOf(`{"id":1,"name":"a","type":"int","required":true},{"id":2,"name":"b","type":"int","required":true}`))
	b.Table.Properties[FormatKey] = "avro"
	const rows = 2*batchRows + 5
	written, err := Write(t.Context(), b.Store, b.Table, b.newPath(), rows, func(i int, emit func(column.Vector) error) error {
		var v column.Vector
		for n := range rows {
			v.Entries++
			v.Values.Data = binary.LittleEndian.AppendUint32(v.Values.Data, uint32(n+i))
			if v.Entries == 1000+i*4000 || n == rows-1 {
				if err := emit(v); err != nil {
					return err
				}
				v.Reset()
			}
		}
		return nil
	})
	require.NoError(t, err)
	found := b.readAvro(written.Input)
	require.Len(t, found, rows)
	for n, record := range found {
		require.Equal(t, fmt.Sprintf("map[a:%d b:%d]", n, n+1), record)
	}
}

func TestAvroVerificationComparesEveryByte(t *testing.T) {
	b := newBench(t, t.TempDir(), oneLong)
	b.Table.Properties[FormatKey] = "avro"
	s, err := newSettings(b.Table)
	require.NoError(t, err)
	out, err := createOutput(t.Context(), b.Store, b.newPath(), s)
	require.NoError(t, err)
	require.NoError(t, fillAvro(t.Context(), out, 2, func(_ int, emit func(column.Vector) error) error {
		return emit(column.Vector{Entries: 2, Def: []uint8{0, 1}, Values: column.Values{Data: []byte{1, 2, 3, 4, 5, 6, 7, 8}}})
	}))
	written, err := out.finish()
	require.NoError(t, errors.Join(err, out.complete(t.Context(), b.Store)))

	for at := range written.Size {
		flipping := faultyStore{b.Store, func(_ string, _ int64, data []byte) error {
			data[at] ^= 1
			return nil
		}}
		require.ErrorContains(t, out.sent.checkArrival(t.Context(), flipping, out.path, out.object), "differ from what was written", "byte %d", at)
	}
}

// FuzzAvro changes bytes of a file; each edit is a position and a value. The merge leaves the file out, or keeps all its rows.
func FuzzAvro(f *testing.F) {
	seeds := newBench(f, f.TempDir(), mixed)
	original := seeds.mixedAvroBytes(mixedRows(1, 20), ocf.WithBlockCount(8))
	for at := 0; at < len(original); at += 37 {
		f.Add([]byte{byte(at), byte(at >> 8), 0xFF})
	}
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, edits []byte) {
		data := slices.Clone(original)
		for edit := edits; len(edit) >= 3; edit = edit[3:] {
			data[int(binary.LittleEndian.Uint16(edit))%len(data)] = edit[2]
		}
		b := newBench(t, t.TempDir(), mixed)
		b.addAvroBytes(data, 20)
		var result Result
		limitstest.RequireWithin(t, 256<<20, func() { result = b.merge() })
		if len(result.Merged) > 0 {
			require.GreaterOrEqual(t, result.Outputs[0].Rows, int64(20))
			return
		}
		require.Len(t, result.Left, 1)
		require.NotErrorIs(t, result.Left[0], ErrCrashed)
		require.NotEqual(t, original, data, "a sound file was refused")
	})
}
