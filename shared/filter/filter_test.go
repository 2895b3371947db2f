package filter

import (
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"sinter/shared/partition"
)

var (
	types  = iceberg.PrimitiveTypes
	schema = iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: types.Int32},
		iceberg.NestedField{ID: 2, Name: "ts", Type: types.TimestampTz},
		iceberg.NestedField{ID: 3, Name: "region", Type: types.String},
		iceberg.NestedField{ID: 4, Name: "unit price", Type: iceberg.DecimalTypeOf(9, 2)},
		iceberg.NestedField{ID: 5, Name: "gift", Type: types.Bool},
		iceberg.NestedField{ID: 6, Name: "date", Type: types.Date},
		iceberg.NestedField{ID: 7, Name: "to", Type: &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 8, Name: "city", Type: types.String}}}},
	)
	spec = iceberg.NewPartitionSpec(
		iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "day", Transform: iceberg.DayTransform{}},
		iceberg.PartitionField{SourceIDs: []int{3}, FieldID: 1001, Name: "region", Transform: iceberg.IdentityTransform{}},
	)
	specs = partition.NewSpecs([]iceberg.PartitionSpec{spec}, schema)
)

func TestFiltersAsPeopleTypeThemPickTheRightFiles(t *testing.T) {
	// The file is of 1970-01-02 in it's, with ids 10 to 20, prices 1.00 to 1.20, no gifts and no dates.
	b, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, "f", iceberg.ParquetFile, map[int]any{1000: int32(1), 1001: "it's"}, nil, nil, 5, 1)
	require.NoError(t, err)
	file := b.LowerBoundValues(map[int][]byte{1: {10, 0, 0, 0}, 4: {100}, 5: {0}}).
		UpperBoundValues(map[int][]byte{1: {20, 0, 0, 0}, 4: {120}, 5: {0}}).NullValueCounts(map[int]int64{1: 0, 6: 5}).
		ValueCounts(map[int]int64{6: 5}).Build()
	in, err := specs.Of(file)
	require.NoError(t, err)
	for text, want := range map[string]bool{
		"": true, "true": true, "FALSE": false,
		"id=10": true, "ID == 21": false, "id<10": false, "id <= 10": true, "id > 20": false, "id >= -3": true, "id <> 15": true,
		"id in (1, 15)": true, "id IN (1,2)": false, "id between 21 and 30": false, "id NOT BETWEEN 0 AND 30": false,
		"id is null": false, "id IS NOT NULL": true, "date is null": true, "date = DATE '2026-01-15'": false,
		"region = 'it''s'": true, `region != "it's"`: false, "region not in ('eu')": true,
		"region like 'it%'": true, "region LIKE 'i_x%'": true, "region like 'eu%'": false,
		"`unit price` > 1.2": false, "`unit price` >= 1.2": true, "`unit price` < 2": true,
		"gift": false, "not gift": true, "gift = FALSE": true, "to.city = 'Oslo'": true,
		"ts < '1970-01-02'": false, "ts <= '1970-01-02'": true, "ts >= TIMESTAMP '1970-01-03 00:00:00'": false,
		"ts > '1970-01-02T23:59:59.999999Z'": false, "ts = '1970-01-03T00:30:00+01:00'": true, "ts != '1970-01-02 12:00'": true,
		"id = 10 or id = 1 and gift": true, "(id = 10 or id = 1) and gift": false, "not (id >= 10 or gift)": false,
	} {
		f, err := Parse(text, schema, specs)
		require.NoError(t, err)
		require.Equal(t, want, f.MayMatchFile(file, in), text)
	}
}

func TestAManifestIsJudgedByItsSummaries(t *testing.T) {
	low, high := []byte("b"), []byte("d")
	manifest := iceberg.NewManifestFile(2, "m", 1, 0, 1).Partitions([]iceberg.FieldSummary{{}, {LowerBound: &low, UpperBound: &high}}).Build()
	for text, want := range map[string]bool{"region = 'c'": true, "region > 'd'": false, "region is null": false, "region = 'a' or id = 1": true} {
		f, err := Parse(text, schema, specs)
		require.NoError(t, err)
		require.Equal(t, want, f.MayMatchManifest(manifest), text)
		require.True(t, f.MayMatchManifest(iceberg.NewManifestFile(2, "m", 1, 0, 1).Build()), text)
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"regoin = 'eu'": "no column regoin", "region = 'eu": "check the quotes", "year(ts) = 2026": "functions such as year()",
		"id = 'x'": `"x" is not a value of id`, "id = 3000000000": "not a value of id", "ts > 'yesterday'": "not a value of ts",
		"id = null": "use IS NULL", "to = 1": "nested column", "region like '%u'": "a prefix", "id": "expected a comparison",
		"(id = 1": "expected )", "id = 1 id = 2": "expected AND, OR or the end", "id in ()": "expected a value", "not": "expected a column",
		strings.Repeat("(", 101): "limit of 100 levels",
	} {
		_, err := Parse(text, schema, specs)
		require.ErrorContains(t, err, want)
	}
}
