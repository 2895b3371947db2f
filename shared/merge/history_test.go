package merge

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	arrowschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"
)

func TestAnAbsentColumnTakesItsPartitionValueThenItsDefault(t *testing.T) {
	b := newBench(t, t.TempDir(), schemaOf(`{"id":1,"name":"n","type":"long","required":true},
		{"id":2,"name":"part","type":"string","required":true,"initial-default":"no"},
		{"id":3,"name":"nullpart","type":"int","required":false,"initial-default":4},
		{"id":4,"name":"price","type":"decimal(9,2)","required":true,"initial-default":"-1.29","write-default":"5.00"},
		{"id":5,"name":"empty","type":"string","required":false,"initial-default":""},
		{"id":6,"name":"day","type":"date","required":false,"initial-default":"1969-12-31"},
		{"id":7,"name":"flag","type":"boolean","required":false,"initial-default":true},
		{"id":8,"name":"bytes","type":"binary","required":false,"initial-default":"6869"},
		{"id":9,"name":"later","type":"int","required":false,"write-default":1},
		{"id":10,"name":"nothing","type":"unknown","required":false}`))
	b.Table.Constants = map[int][]byte{2: []byte("eu"), 3: nil}
	b.add(numbers, count(7, 1, 1))
	require.Equal(t, []string{"7|eu|(null)|-1.29||1969-12-31|true|aGk=|(null)"}, b.readOutputs(b.merge()))
}

func TestAFieldAddedInsideAListOfStructsFollowsItsSiblings(t *testing.T) {
	list := func(more string) string {
		return `{"id":1,"name":"l","required":false,"type":{"type":"list","element-id":2,"element-required":false,"element":{"type":"struct","fields":[
			{"id":3,"name":"a","required":false,"type":{"type":"list","element-id":4,"element-required":false,"element":"int"}}` + more + `]}}}`
	}
	wider := schemaOf(list(`,{"id":5,"name":"b","type":"int","required":true,"initial-default":9},
		{"id":6,"name":"c","required":false,"type":{"type":"list","element-id":7,"element-required":true,"element":"int"}}`))
	rows := func(more row) []row {
		item := func(a any) row { return row{"a": a, "b": more["b"]} }
		return []row{{}, {"l": []any{}}, {"l": []any{item([]int{1, 2, 3}), nil, item(nil), item([]int{})}}}
	}
	b := newBench(t, t.TempDir(), wider)
	b.add(wider, rows(row{"b": 9}))
	want := b.read(b.Inputs...)
	b.Inputs = nil
	b.add(schemaOf(list("")), rows(nil))
	require.Equal(t, want, b.readOutputs(b.merge()))
}

func TestADateIsPromotedToATimestamp(t *testing.T) {
	field := func(kind string) string { return fmt.Sprintf(`{"id":1,"name":"at","type":%q,"required":false}`, kind) }
	b := newBench(t, t.TempDir(), schemaOf(field("timestamp")))
	b.add(schemaOf(field("date")), []row{{"at": "0001-01-01"}, {}})
	require.Equal(t, []string{"(null)", "0001-01-01T00:00:00"}, b.readOutputs(b.merge()))
	b.Table.Schema = schemaOf(field("timestamp_ns"))
	require.ErrorContains(t, b.merge().Left[0], "left as it is: column at: it holds a time outside the range")
}

// addImported writes a file as Hive does: no field ids, INT96 timestamps and a list of two levels.
func (b *bench) addImported(dictionary bool) {
	tags, err := arrowschema.NewGroupNodeConverted("tags", parquet.Repetitions.Optional,
		arrowschema.FieldList{arrowschema.NewInt32Node("array", parquet.Repetitions.Repeated, -1)}, arrowschema.ConvertedTypes.List, -1)
	require.NoError(b.t, err)
	root, err := arrowschema.NewGroupNode("hive", parquet.Repetitions.Required, arrowschema.FieldList{
		arrowschema.NewInt96Node("old_name", parquet.Repetitions.Required, -1), tags, arrowschema.NewInt32Node("unmapped", parquet.Repetitions.Required, -1),
	}, -1)
	require.NoError(b.t, err)
	var data bytes.Buffer
	w := arrowfile.NewParquetWriter(&data, root, arrowfile.WithWriterProps(parquet.NewWriterProperties(parquet.WithDictionaryDefault(dictionary))))
	group, err := w.AppendRowGroupChecked()
	require.NoError(b.t, err)
	next := func() arrowfile.ColumnChunkWriter {
		c, err := group.NextColumn()
		require.NoError(b.t, err)
		return c
	}
	const lastNano uint64 = 86_400_000_000_000 - 1000
	times := []parquet.Int96{parquet.NewInt96([3]uint32{0, 0, 1_721_426}), parquet.NewInt96([3]uint32{uint32(lastNano & 0xFFFFFFFF), uint32(lastNano >> 32), 5_373_484})}
	_, err = next().(*arrowfile.Int96ColumnChunkWriter).WriteBatch(times, nil, nil)
	require.NoError(b.t, err)
	_, err = next().(*arrowfile.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2}, []int16{2, 2, 0}, []int16{0, 1, 0})
	require.NoError(b.t, err)
	_, err = next().(*arrowfile.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2}, nil, nil)
	require.NoError(b.t, err)
	require.NoError(b.t, w.Close())
	path := b.newPath()
	require.NoError(b.t, os.WriteFile(path, data.Bytes(), 0o600))
	b.Inputs = append(b.Inputs, Input{Path: path, Size: int64(data.Len()), Rows: 2})
}

func TestImportedFilesAreReadThroughTheNameMapping(t *testing.T) {
	for _, dictionary := range []bool{true, false} {
		b := newBench(t, t.TempDir(), schemaOf(`{"id":1,"name":"at","type":"timestamptz","required":false},
			{"id":2,"name":"tags","required":false,"type":{"type":"list","element-id":4,"element-required":false,"element":"long"}},
			{"id":3,"name":"unmapped","type":"int","required":false}`))
		b.addImported(dictionary)
		require.ErrorContains(t, b.merge().Left[0], "no field ids")
		b.Table.Properties[NameMappingKey] = `[{"field-id":1,"names":["at","old_name"]},
			{"field-id":2,"names":["tags"],"fields":[{"field-id":4,"names":["element"]}]}]`
		require.Equal(t, []string{"0001-01-01T00:00:00Z|[1,2]|(null)", "9999-12-31T23:59:59.999999Z|(null)|(null)"}, b.readOutputs(b.merge()))
	}
}

func TestNanosecondsAreKeptAndShapesGetNoBounds(t *testing.T) {
	fields := func(shape, globe string) string {
		return fmt.Sprintf(`{"id":1,"name":"at","type":"timestamptz_ns","required":false},
			{"id":2,"name":"shape","type":%q,"required":false},{"id":3,"name":"globe","type":%q,"required":false}`, shape, globe)
	}
	b := newBench(t, t.TempDir(), schemaOf(fields("geometry(srid:3857)", "geography(srid:4269, karney)")))
	b.add(schemaOf(fields("binary", "binary")), []row{{"at": "1969-12-31T23:59:59.999999999Z", "shape": "AQE=", "globe": "AQI="}, {}})
	result := b.merge()
	b.requireSameRows(result)
	require.Equal(t, map[int][]byte{1: bytes.Repeat([]byte{0xFF}, 8)}, result.Outputs[0].Metrics.LowerBounds)
	stored := b.open(result.Outputs[0].Path).MetaData().FileMetaData
	require.Equal(t, "srid:3857", stored.Schema[2].LogicalType.GEOMETRY.GetCrs())
	require.Equal(t, "KARNEY", stored.Schema[3].LogicalType.GEOGRAPHY.GetAlgorithm().String())
	require.Nil(t, stored.RowGroups[0].Columns[1].MetaData.Statistics.MinValue)
}
