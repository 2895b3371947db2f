package merge

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
)

// addArrow writes JSON rows in Arrow's types, without field ids.
func (b *bench) addArrow(fields []arrow.Field, rows string, options ...parquet.WriterProperty) {
	schema := arrow.NewSchema(fields, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	require.NoError(b.t, err)
	var data bytes.Buffer
	options = append(options, parquet.WithCompression(compress.Codecs.Zstd))
	w, err := pqarrow.NewFileWriter(schema, &data, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps())
	require.NoError(b.t, err)
	require.NoError(b.t, w.Write(batch))
	require.NoError(b.t, w.Close())
	input := Input{Path: b.newPath(), Rows: batch.NumRows()}
	require.NoError(b.t, os.WriteFile(input.Path, data.Bytes(), 0o600))
	b.editFooter(&input, func(meta *footer.File) {
		for i := range meta.Schema {
			meta.Schema[i].FieldID.Reset()
		}
	})
	b.Inputs = append(b.Inputs, input)
}

func TestUnsignedIntegersAreMergedIfEveryValueFits(t *testing.T) {
	types := arrow.PrimitiveTypes
	for _, c := range []struct {
		stored  arrow.DataType
		column  string
		largest uint64
		fits    bool
	}{
		{types.Uint8, "int", math.MaxUint8, true},
		{types.Uint16, "long", math.MaxUint16, true},
		{types.Uint32, "long", math.MaxUint32, true},
		{types.Uint32, "int", math.MaxInt32, true},
		{types.Uint32, "int", math.MaxInt32 + 1, false},
		{types.Uint64, "long", math.MaxInt64, true},
		{types.Uint64, "long", math.MaxInt64 + 1, false},
	} {
		for _, statistics := range []bool{true, false} {
			t.Run(fmt.Sprint(c, statistics), func(t *testing.T) {
				b := newBench(t, t.TempDir(), schemaOf(fmt.Sprintf(`{"id":1,"name":"n","type":%q,"required":false}`, c.column)))
				rows := fmt.Sprintf(`[{"n":"%d"},{},{"n":1}]`, c.largest)
				b.addArrow([]arrow.Field{{Name: "n", Type: c.stored, Nullable: true}}, rows, parquet.WithStats(statistics))

				result := b.merge()

				if !c.fits {
					require.ErrorContains(t, result.Left[0], fmt.Sprintf("left as it is: column n: the unsigned value %d does not fit", c.largest))
					return
				}
				require.Equal(t, []string{"(null)", "1", fmt.Sprint(c.largest)}, b.readOutputs(result))
				upper := result.Outputs[0].Metrics.UpperBounds[1]
				require.Equal(t, binary.LittleEndian.AppendUint64(nil, c.largest)[:len(upper)], upper)
			})
		}
	}
}

func TestWithoutIDsOrAMappingNamesAndPositionsMustAgree(t *testing.T) {
	field := func(id int, name string) string {
		return fmt.Sprintf(`{"id":%d,"name":%q,"type":"long","required":false}`, id, name)
	}
	for name, c := range map[string]struct {
		fields     []string
		want, left string
	}{
		"unchanged":              {fields: []string{field(1, "a"), field(2, "b")}, want: "1|2"},
		"reordered":              {fields: []string{field(2, "b"), field(1, "a")}, want: "2|1"},
		"added":                  {fields: []string{field(3, "c"), field(1, "a"), field(2, "b")}, want: "(null)|1|2"},
		"dropped":                {fields: []string{field(2, "b")}, want: "2"},
		"renamed":                {fields: []string{field(1, "a"), field(2, "z")}, left: "column b is at the position of z"},
		"swapped":                {fields: []string{field(1, "b"), field(2, "a")}, left: "column a is at the position of b"},
		"dropped and added anew": {fields: []string{field(1, "a"), field(3, "B")}, left: "column b is not at the position of the table's"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, t.TempDir(), schemaOf(strings.Join(c.fields, ",")))
			b.addArrow([]arrow.Field{{Name: "a", Type: arrow.PrimitiveTypes.Int64}, {Name: "b", Type: arrow.PrimitiveTypes.Int64}}, `[{"a":1,"b":2}]`)
			result := b.merge()
			if c.left == "" {
				require.Equal(t, []string{c.want}, b.readOutputs(result))
				return
			}
			require.ErrorContains(t, result.Left[0], c.left)
			require.ErrorContains(t, result.Left[0], "set the table's "+NameMappingKey)
			require.True(t, result.Left[0].Unsupported())
		})
	}
}

func TestWithoutIDsOrAMappingANestedColumnIsLeft(t *testing.T) {
	b := newBench(t, t.TempDir(), schemaOf(`{"id":1,"name":"s","required":false,"type":{"type":"struct","fields":[{"id":2,"name":"a","type":"long","required":false}]}}`))
	b.addArrow([]arrow.Field{{Name: "s", Type: arrow.StructOf(arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int64})}}, `[{"s":{"a":1}}]`)
	require.ErrorContains(t, b.merge().Left[0], "column s has nested fields")
}

// legacyLZ4 writes the codec LZ4, in frames of this many blocks of 1,000 bytes, or as one bare block.
type legacyLZ4 struct {
	column.Codec
	blocksInAFrame int
}

func (legacyLZ4) CompressionCodec() format.CompressionCodec { return format.Lz4 }

func (c legacyLZ4) Encode(_, page []byte) (framed []byte, _ error) {
	const blockBytes = 1000
	if c.blocksInAFrame == 0 {
		return c.Codec.Encode(nil, page)
	}
	for at := 0; at < len(page); at += blockBytes {
		if frameBytes := c.blocksInAFrame * blockBytes; at%frameBytes == 0 {
			framed = binary.BigEndian.AppendUint32(framed, uint32(min(frameBytes, len(page)-at)))
		}
		block, err := c.Codec.Encode(nil, page[at:min(at+blockBytes, len(page))])
		if err != nil {
			return nil, err
		}
		framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(block))), block...)
	}
	return framed, nil
}

func TestEveryFramingOfLZ4IsReadAndNoneIsSpliced(t *testing.T) {
	for _, blocksInAFrame := range []int{0, 1, 3} {
		b := newBench(t, t.TempDir(), numbers)
		b.Table.Properties["write.parquet.compression-codec"] = "lz4"
		b.add(numbers, count(0, spliceRows, 1))
		want := b.read(b.Inputs...)
		s, err := newSettings(b.Table)
		require.NoError(t, err)
		s.options[0].Codec = legacyLZ4{s.options[0].Codec, blocksInAFrame}
		legacy, err := newMerger(b.Request, s).run(t.Context())
		require.NoError(t, err)
		b.Inputs = []Input{legacy.Outputs[0].Input}

		result := b.merge()

		require.Equal(t, want, b.readOutputs(result))
		require.Zero(t, result.SplicedRows)
		_, meta := b.footerOf(result.Outputs[0].Path)
		require.Equal(t, format.Lz4Raw, meta.RowGroups[0].Columns[0].Meta.Codec)
	}
}

func TestDefaultsAreExactAfterTheirTripThroughJSON(t *testing.T) {
	le := binary.LittleEndian
	for _, c := range []struct {
		kind, stored string
		want         []byte
	}{
		{"long", `9007199254740993`, le.AppendUint64(nil, 1<<53+1)},
		{"long", `-9223372036854775808`, le.AppendUint64(nil, 1<<63)},
		{"double", `-0.0`, le.AppendUint64(nil, 1<<63)},
		{"double", `4.9E-324`, le.AppendUint64(nil, 1)},
		{"float", `3.4028235E38`, le.AppendUint32(nil, math.Float32bits(math.MaxFloat32))},
		{"float", `7.038531E-26`, le.AppendUint32(nil, 0x15AE43FE)}, // rounded once, it ends in D
		{"decimal(38,38)", `"1E-38"`, []byte{1}},
		{"decimal(9,2)", `"-1.28"`, []byte{0x80}},
		{"decimal(38,19)", `"8507059173023461586.5843651857942052865"`, []byte{0: 0x40, 15: 1}},
		{"date", `"+5881580-07-11"`, le.AppendUint32(nil, math.MaxInt32)},
		{"date", `"-5877641-06-23"`, le.AppendUint32(nil, 1<<31)},
		{"timestamptz", `"+294247-01-10T04:00:54.775807+00:00"`, le.AppendUint64(nil, math.MaxInt64)},
		{"time", `"00:00:00.000001"`, le.AppendUint64(nil, 1)},
		{"timestamp_ns", `"2262-04-11T23:47:16.854775807"`, le.AppendUint64(nil, math.MaxInt64)},
		{"uuid", `"ff000000-0000-0000-0000-000000000001"`, []byte{0: 0xFF, 15: 1}},
		{"fixed[2]", `"00FF"`, []byte{0, 0xFF}},
	} {
		t.Run(c.kind+" "+c.stored, func(t *testing.T) {
			fields := func(more string) string {
				return `{"id":1,"name":"s","required":false,"type":{"type":"struct","fields":[{"id":2,"name":"a","type":"int","required":false}` + more + `]}}`
			}
			wider := fields(fmt.Sprintf(`,{"id":3,"name":"b","type":%q,"required":true,"initial-default":%s}`, c.kind, c.stored))
			planned := Table{Schema: schemaOf(wider), LastColumnID: 3}
			require.NoError(t, planned.AddDefaults([]byte(`{"fields":[`+wider+`]}`)))
			text, err := json.Marshal(planned)
			require.NoError(t, err)
			b := newBench(t, t.TempDir(), nil)
			require.NoError(t, json.Unmarshal(text, &b.Table))
			b.add(schemaOf(fields("")), []row{{"s": row{}}})

			result := b.merge()

			require.Empty(t, result.Left)
			require.Equal(t, c.want, result.Outputs[0].Metrics.LowerBounds[3])
		})
	}
}

func TestAnEmptyDefaultGivesAStructTheDefaultsOfItsFields(t *testing.T) {
	point := func(id int, initial string) string {
		return fmt.Sprintf(`{"id":%d,"name":"p%[1]d","required":false,"initial-default":%s,"type":{"type":"struct","fields":[
			{"id":%d,"name":"x","type":"int","required":true,"initial-default":3},{"id":%d,"name":"y","type":"int","required":false}]}}`, id, initial, id+1, id+2)
	}
	b := newBench(t, t.TempDir(), schemaOf(`{"id":1,"name":"n","type":"long","required":true},`+point(10, "{}")+","+point(20, "null")))
	b.add(numbers, count(7, 1, 1))
	require.Equal(t, []string{`7|{"x":3,"y":null}|(null)`}, b.readOutputs(b.merge()))
}
