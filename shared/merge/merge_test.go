package merge

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAnyInputsAndSettingsGiveTheSameRows(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(t, folder, mixed)
		for range rapid.IntRange(1, 4).Draw(t, "files") {
			b.add(mixed, mixedRows(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 1500).Draw(t, "rows")),
				parquet.WithCompression(rapid.SampledFrom([]compress.Compression{
					compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip, compress.Codecs.Zstd,
				}).Draw(t, "codec")),
				parquet.WithDataPageVersion(rapid.SampledFrom([]parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2}).Draw(t, "pages")),
				parquet.WithDictionaryDefault(rapid.Bool().Draw(t, "dictionary")),
				parquet.WithDataPageSize(rapid.Int64Range(64, 8192).Draw(t, "page size")), parquet.WithBatchSize(50),
				parquet.WithMaxRowGroupLength(rapid.Int64Range(100, 2000).Draw(t, "group rows")))
		}
		for key, most := range map[string]int{"page-row-limit": 3000, "page-size-bytes": 9000, "dict-size-bytes": 9000, "row-group-size-bytes": 90_000, "row-group-limit": 5000} {
			b.Table.Properties["write.parquet."+key] = fmt.Sprint(rapid.IntRange(most/30, most).Draw(t, "setting"))
		}
		b.Sizing.Target = rapid.Int64Range(8000, 200_000).Draw(t, "target")
		b.Sizing.Max = b.Sizing.Target * 9 / 5

		result := b.merge()

		require.Equal(t, b.Inputs, result.Merged)
		b.requireSameRows(result)
	})
}

func TestLargeRowGroupsAreSplicedWithTheSameMetrics(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	b.add(mixed, mixedRows(1, 100))
	b.add(mixed, mixedRows(2, spliceRows), parquet.WithPageIndexEnabled(true), parquet.WithBloomFilterEnabledFor("s", true))
	b.add(mixed, mixedRows(3, spliceRows), parquet.WithStats(false), parquet.WithDataPageVersion(parquet.DataPageV2))
	b.add(mixed, mixedRows(4, 100))
	b.Table.Properties["write.parquet.bloom-filter-enabled.column.s"] = "true"

	spliced := b.merge()

	require.EqualValues(t, 2*spliceRows, spliced.SplicedRows)
	b.requireSameRows(spliced)
	file := b.open(spliced.Outputs[0].Path)
	require.Equal(t, 3, file.NumRowGroups())
	for g, rows := range [][]row{mixedRows(2, spliceRows), mixedRows(3, spliceRows), mixedRows(1, 100)} {
		filters, err := file.GetBloomFilterReader().RowGroup(g)
		require.NoError(t, err)
		filter, err := filters.GetColumnBloomFilter(3)
		require.NoError(t, err)
		for _, r := range rows {
			if s, ok := r["s"].(string); ok {
				require.True(t, filter.CheckHash(filter.Hasher().Sum64([]byte(s))), "row group %d", g)
			}
		}
	}
	withoutStats, err := file.MetaData().RowGroup(1).ColumnChunk(1)
	require.NoError(t, err)
	statistics, err := withoutStats.Statistics()
	require.NoError(t, err)
	require.True(t, statistics == nil || !statistics.HasNullCount(), "an absent null count must not become 0")

	b.Table.Properties["write.parquet.compression-codec"] = "snappy"
	reencoded := b.merge()
	require.Zero(t, reencoded.SplicedRows)
	want, got := reencoded.Outputs[0].Metrics, spliced.Outputs[0].Metrics
	want.ColumnSizes, got.ColumnSizes = nil, nil
	require.Equal(t, want, got)
}

func TestMetrics(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	b.add(mixed, []row{
		{"id": -5, "x": "NaN", "s": strings.Repeat("é", 20), "price": "-1.29"},
		{"id": 7, "x": 0.0, "s": strings.Repeat("a", 20), "price": "1.28", "list": [][]string{{"z"}}},
	})
	b.add(mixed, []row{{"id": 0, "x": "-0", "flag": true}})
	b.Table.Properties["write.metadata.metrics.column.flag"] = "counts"
	b.Table.Properties["write.metadata.metrics.column.point.n"] = "None"

	output := b.merge().Outputs[0]

	le := func(bits uint64) []byte { return binary.LittleEndian.AppendUint64(nil, bits) }
	m := output.Metrics
	require.Equal(t, map[int]int64{0: 3, 2: 3, 3: 3, 4: 3, 5: 3}, m.ValueCounts)
	require.Equal(t, map[int]int64{0: 0, 2: 2, 3: 0, 4: 1, 5: 1}, m.NullCounts)
	require.Equal(t, map[int]int64{3: 1}, m.NaNCounts)
	require.Equal(t, map[int][]byte{0: le(math.MaxUint64 - 4), 3: le(1 << 63), 4: []byte(strings.Repeat("a", 16)), 5: {0xFF, 0x7F}}, m.LowerBounds)
	require.Equal(t, map[int][]byte{0: le(7), 3: le(0), 4: []byte(strings.Repeat("é", 15) + "ê"), 5: {0x00, 0x80}}, m.UpperBounds)

	file := b.open(output.Path).MetaData()
	require.EqualValues(t, 0, file.Schema.Column(0).SchemaNode().FieldID(), "field id 0 is kept")
	x, err := file.RowGroup(0).ColumnChunk(2)
	require.NoError(t, err)
	statistics, err := x.Statistics()
	require.NoError(t, err)
	require.False(t, statistics.HasMinMax(), "bounds beside a NaN would make filters drop it")
}

func TestReencodingCanBeForced(t *testing.T) {
	b := newBench(t, t.TempDir(), schemaOf(`{"id":1,"name":"id","type":"long","required":true}`))
	b.add(b.Table.Schema, slices.Repeat([]row{{"id": 1}, {"id": 2}}, spliceRows))
	require.NotZero(t, b.merge().SplicedRows)

	b.Reencode = true
	result := b.merge()

	require.Zero(t, result.SplicedRows)
	b.requireSameRows(result)
}

func TestOutputsComeOutEvenAndNearTheTarget(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	for seed := range uint64(80) {
		b.add(mixed, mixedRows(seed, 500))
	}
	b.Sizing = Sizing{Target: 150_000, Max: 270_000}

	result := b.merge()

	require.Greater(t, len(result.Outputs), 3)
	for _, output := range result.Outputs {
		require.InEpsilon(t, b.Sizing.Target, output.Size, 0.25)
	}
}

func TestSplicingLeavesNoFileForTheNextRound(t *testing.T) {
	b := newBench(t, t.TempDir(), schemaOf(`{"id":1,"name":"id","type":"long","required":true}`))
	rows := make([]row, spliceRows)
	for i := range rows {
		rows[i] = row{"id": i}
	}
	for range 4 {
		b.add(b.Table.Schema, rows)
	}
	target := b.Inputs[0].Size * 3 / 2
	b.Sizing = Sizing{Target: target, Max: target * 9 / 5}

	result := b.merge()

	require.EqualValues(t, 4*spliceRows, result.SplicedRows)
	require.Len(t, result.Outputs, 2)
	require.Equal(t, result.Outputs[0].Rows, result.Outputs[1].Rows)
}

func TestAWideTableKeepsFullPages(t *testing.T) {
	var fields []string
	for id := range 200 {
		fields = append(fields, fmt.Sprintf(`{"id":%d,"name":"c%d","type":"string","required":false}`, id+1, id))
	}
	s, err := newSettings(Table{Schema: schemaOf(strings.Join(fields, ","))})
	require.NoError(t, err)
	require.GreaterOrEqual(t, s.options[0].PageBytes, s.options[0].PageRows*len("\x08\x00\x00\x00code-123"))
}

func TestColumnsAreMatchedByIDAndWidened(t *testing.T) {
	b := newBench(t, t.TempDir(), schemaOf(`
		{"id":4,"name":"added","type":"string","required":false},
		{"id":2,"name":"a","type":"decimal(25,2)","required":false},
		{"id":1,"name":"b","type":"long","required":false},
		{"id":5,"name":"f","type":"double","required":true}`))
	b.add(schemaOf(`
		{"id":1,"name":"a","type":"int","required":true},
		{"id":2,"name":"b","type":"decimal(5,2)","required":false},
		{"id":3,"name":"added","type":"string","required":false},
		{"id":5,"name":"f","type":"float","required":false}`),
		[]row{{"a": -1, "b": "-1.29", "added": "dropped", "f": 0.5}, {"a": 2, "f": -2}}, parquet.WithStoreDecimalAsInteger(true))

	require.Equal(t, []string{"(null)|(null)|2|-2", "(null)|-1.29|-1|0.5"}, b.readOutputs(b.merge()))
}

func TestWhatCannotBeCarriedOverExactlyIsLeftWithAReason(t *testing.T) {
	field := func(id int, kind string, required bool) string {
		return fmt.Sprintf(`{"id":%d,"name":"c%d","type":%q,"required":%t}`, id, id, kind, required)
	}
	key := field(1, "long", false)
	for want, c := range map[string]struct{ table, file string }{
		"unknown to the table's schema":     {key, key + "," + field(101, "int", false)},
		"c2 is required, and absent":        {key + "," + field(2, "int", true), key},
		"rounds longs":                      {key + `,{"id":2,"name":"c2","type":"long","required":false,"initial-default":9007199254740993}`, key},
		"timestamp of scale 9":              {field(1, "timestamp", false), field(1, "timestamp_ns", false)},
		"decimal of scale 3":                {field(1, "decimal(9,2)", false), field(1, "decimal(9,3)", false)},
		"stored as INT64 in place of INT32": {field(1, "int", false), key},
		"the table's column is required":    {field(1, "long", true), key},
	} {
		b := newBench(t, t.TempDir(), schemaOf(c.table))
		b.add(schemaOf(c.file), []row{{}})
		result := b.merge()
		require.Empty(t, result.Merged, want)
		require.ErrorContains(t, result.Left[0], want)
	}
}

func TestInvalidWritePropertiesAreNamed(t *testing.T) {
	for key, value := range map[string]string{
		"write.parquet.compression-codec":    "zip",
		"write.parquet.row-group-size-bytes": "big",
		"write.metadata.metrics.default":     "truncate()",
	} {
		require.ErrorContains(t, Table{Schema: mixed, Properties: map[string]string{key: value}}.Check(), key)
	}
}

func TestDecimalsAreStoredAsInTheLargestSplicedInput(t *testing.T) {
	schema := schemaOf(`{"id":1,"name":"price","type":"decimal(12,2)","required":true}`)
	for asInteger, want := range map[bool]parquet.Type{true: parquet.Types.Int64, false: parquet.Types.FixedLenByteArray} {
		b := newBench(t, t.TempDir(), schema)
		rows := make([]row, spliceRows)
		for i := range rows {
			rows[i] = row{"price": fmt.Sprint(i - 3)}
		}
		b.add(schema, []row{{"price": "-9999999999.99"}}, parquet.WithStoreDecimalAsInteger(!asInteger))
		b.add(schema, rows, parquet.WithStoreDecimalAsInteger(asInteger))

		result := b.merge()

		require.EqualValues(t, spliceRows, result.SplicedRows)
		require.Equal(t, want, b.open(result.Outputs[0].Path).MetaData().Schema.Column(0).PhysicalType())
		require.Equal(t, []byte{0xFF, 0x17, 0x2B, 0x5A, 0xF0, 0x01}, result.Outputs[0].Metrics.LowerBounds[1])
		b.requireSameRows(result)
	}
}
