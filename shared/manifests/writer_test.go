package manifests

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog"
	"sinter/shared/objects/filestore"
	"sinter/shared/partition"
)

// tableOf has a column of this type under spec; a nil type has been dropped.
func tableOf(t *testing.T, spec iceberg.PartitionSpec, column iceberg.Type, props iceberg.Properties) (*catalog.Table, partition.Specs) {
	fields := []iceberg.NestedField{{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64}}
	if column != nil {
		fields = append(fields, iceberg.NestedField{ID: 2, Name: "x", Type: column})
	}
	m, err := table.NewMetadata(iceberg.NewSchema(0, fields...), iceberg.UnpartitionedSpec, table.UnsortedSortOrder, t.TempDir(), props)
	require.NoError(t, err)
	return &catalog.Table{Metadata: m, Store: filestore.Store{}}, partition.NewSpecs([]iceberg.PartitionSpec{spec}, m.CurrentSchema())
}

func entryOf(t *testing.T, spec iceberg.PartitionSpec, values map[int]any) iceberg.ManifestEntry {
	b, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, uuid.NewString(), iceberg.ParquetFile, values, nil, nil, 1, 1)
	require.NoError(t, err)
	return iceberg.NewManifestEntry(iceberg.EntryStatusADDED, new(int64(1)), new(int64(1)), nil, b.Build())
}

func readBack(t *testing.T, w *Writer) (list []iceberg.ManifestFile, entries []iceberg.ManifestEntry) {
	list, err := w.Finish(t.Context())
	require.NoError(t, err)
	require.NoError(t, new(Reader).Each(t.Context(), filestore.Store{}, list, Whole, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		entries = append(entries, entry)
		return nil
	}))
	return list, entries
}

func TestEveryPartitionValueSurvivesARewrite(t *testing.T) {
	types, identity := iceberg.PrimitiveTypes, iceberg.IdentityTransform{}
	negative := iceberg.Decimal{Val: decimal128.FromI64(-1234), Scale: 2}
	for _, c := range []struct {
		was, is   iceberg.Type
		transform iceberg.Transform
		value     any
		path      string
	}{
		{types.Bool, types.Bool, identity, true, "true"},
		{types.Int32, types.Int64, identity, int32(-7), "-7"},
		{types.Int64, types.Int64, identity, int64(1<<53 + 1), "9007199254740993"},
		{types.Float32, types.Float64, identity, float32(0.5), "0.5"},
		{types.Float64, types.Float64, identity, math.NaN(), "NaN"},
		{iceberg.DecimalTypeOf(5, 2), iceberg.DecimalTypeOf(30, 2), identity, negative, "-12.34"},
		{types.Date, types.Date, identity, iceberg.Date(-1), "1969-12-31"},
		{types.Time, types.Time, identity, iceberg.Time(1_000_000), "00%3A00%3A01"},
		{types.Timestamp, types.Timestamp, identity, iceberg.Timestamp(253402300799999999), "9999-12-31T23%3A59%3A59.999999"},
		{types.TimestampTz, types.TimestampTz, identity, iceberg.Timestamp(-1), "1969-12-31T23%3A59%3A59.999999%2B00%3A00"},
		{types.String, types.String, identity, "a/b c", "a%2Fb+c"},
		{types.String, types.String, identity, "", ""},
		{types.String, types.String, identity, nil, "null"},
		{types.UUID, types.UUID, identity, uuid.Max, uuid.Max.String()},
		{types.Binary, types.Binary, identity, []byte("abc"), "YWJj"},
		{iceberg.FixedTypeOf(3), iceberg.FixedTypeOf(3), identity, []byte("abc"), "YWJj"},
		{types.Timestamp, types.Timestamp, iceberg.DayTransform{}, int32(1), "1970-01-02"},
		{types.Timestamp, types.Timestamp, iceberg.HourTransform{}, int32(25), "1970-01-02-01"},
		{types.Date, types.Date, iceberg.MonthTransform{}, int32(13), "1971-02"},
		{types.UUID, types.UUID, iceberg.BucketTransform{NumBuckets: 4}, int32(3), "3"},
		{types.Int32, types.Int64, iceberg.TruncateTransform{Width: 10}, int32(-10), "-10"},
		{types.String, nil, iceberg.VoidTransform{}, nil, "null"},
	} {
		t.Run(fmt.Sprint(c.transform, " of ", c.was, " ", c.path), func(t *testing.T) {
			spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "1-x", Transform: c.transform})
			old, specs := tableOf(t, spec, c.was, nil)
			w := NewWriter(old, specs, 1)
			require.NoError(t, w.Add(t.Context(), entryOf(t, spec, map[int]any{1000: c.value})))
			_, entries := readBack(t, w)

			now, specs := tableOf(t, spec, c.is, nil)
			require.Equal(t, "1-x="+c.path, specs[0].Path(entries[0].DataFile()))
			w = NewWriter(now, specs, 2)
			require.NoError(t, w.Keep(t.Context(), entries[0]))
			require.NoError(t, w.Add(t.Context(), entryOf(t, spec, entries[0].DataFile().Partition())))
			list, entries := readBack(t, w)

			value, err := partition.ValueOf(c.value)
			require.NoError(t, err)
			want := partition.Partition{Values: []partition.Value{value}}
			require.Len(t, entries, 2)
			for _, entry := range entries {
				got, err := specs.Of(entry.DataFile())
				require.NoError(t, err)
				require.Equal(t, want, got)
			}
			require.True(t, partition.Set{want.Key(): want}.MayBeIn(specs, list[0]))
		})
	}
}

func TestManifestsRollAtTheTargetSize(t *testing.T) {
	spec := *iceberg.UnpartitionedSpec
	small, specs := tableOf(t, spec, nil, iceberg.Properties{"commit.manifest.target-size-bytes": "1"})
	w := NewWriter(small, specs, 1)
	for range 3 {
		require.NoError(t, w.Add(t.Context(), entryOf(t, spec, nil)))
	}
	list, entries := readBack(t, w)
	require.Len(t, list, 3)
	require.Len(t, entries, 3)
}

func identityOf(source, id int, name string) iceberg.PartitionField {
	return iceberg.PartitionField{SourceIDs: []int{source}, FieldID: id, Name: name, Transform: iceberg.IdentityTransform{}}
}

func TestASpecMayRepeatAFixedType(t *testing.T) {
	for name, c := range map[string]struct {
		t     iceberg.Type
		value any
	}{
		"decimal": {iceberg.DecimalTypeOf(9, 2), iceberg.DecimalLiteral{Val: decimal128.FromI64(-999_999_999), Scale: 2}},
		"uuid":    {iceberg.PrimitiveTypes.UUID, uuid.Max},
		"fixed":   {iceberg.FixedTypeOf(2), []byte{0, 0xFF}},
	} {
		spec := iceberg.NewPartitionSpec(identityOf(2, 1000, "a.b"), identityOf(2, 1001, "a_x2Eb"), identityOf(2, 1002, "地域"))
		values := map[int]any{1000: c.value, 1001: nil, 1002: c.value}
		tbl, specs := tableOf(t, spec, c.t, nil)
		w := NewWriter(tbl, specs, 1)
		require.NoError(t, w.Add(t.Context(), entryOf(t, spec, values)), name)
		list, entries := readBack(t, w)
		require.Equal(t, values, entries[0].DataFile().Partition(), name)

		data, err := os.ReadFile(list[0].FilePath())
		require.NoError(t, err)
		theirs, err := iceberg.ReadManifest(list[0], bytes.NewReader(data), false)
		require.NoError(t, err, name)
		require.Equal(t, values, theirs[0].DataFile().Partition(), name)
	}
}

// javaOrder compares UUIDs as two signed numbers.
func javaOrder(a, b []byte) int {
	half := func(id []byte, at int) int64 { return int64(binary.BigEndian.Uint64(id[at:])) }
	return cmp.Or(cmp.Compare(half(a, 0), half(b, 0)), cmp.Compare(half(a, 8), half(b, 8)))
}

func TestUUIDSummariesHoldInBothOrders(t *testing.T) {
	spec := iceberg.NewPartitionSpec(identityOf(2, 1000, "x"))
	tbl, specs := tableOf(t, spec, iceberg.PrimitiveTypes.UUID, nil)
	w := NewWriter(tbl, specs, 1)
	edges := []byte{0, 0x7F, 0x80, 0xFF}
	for _, first := range edges {
		for _, second := range edges {
			require.NoError(t, w.Add(t.Context(), entryOf(t, spec, map[int]any{1000: uuid.UUID{0: first, 8: second}})))
		}
	}
	list, entries := readBack(t, w)
	require.Len(t, entries, 16)
	require.NoError(t, new(Reader).Each(t.Context(), filestore.Store{}, list, Whole, func(m iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		id, summary := entry.DataFile().Partition()[1000].(uuid.UUID), m.Partitions()[0]
		for _, order := range []func(a, b []byte) int{bytes.Compare, javaOrder} {
			require.LessOrEqual(t, order(*summary.LowerBound, id[:]), 0)
			require.GreaterOrEqual(t, order(*summary.UpperBound, id[:]), 0)
		}
		return nil
	}))
}

func TestSummariesOfEdgeValues(t *testing.T) {
	minusZero, types := math.Copysign(0, -1), iceberg.PrimitiveTypes
	cents := func(n int64) any { return iceberg.Decimal{Val: decimal128.FromI64(n), Scale: 2} }
	bound := func(b ...byte) *[]byte { return new(append([]byte{}, b...)) }
	for name, c := range map[string]struct {
		t      iceberg.Type
		values []any
		want   iceberg.FieldSummary
	}{
		"-0.0 is below 0.0":        {types.Float32, []any{float32(0), float32(minusZero), float32(0)}, iceberg.FieldSummary{LowerBound: bound(0, 0, 0, 0x80), UpperBound: bound(0, 0, 0, 0)}},
		"NaN is in no bound":       {types.Float64, []any{math.NaN(), nil}, iceberg.FieldSummary{ContainsNull: true, ContainsNaN: new(true)}},
		"the largest long is none": {types.Int64, []any{int64(math.MaxInt64)}, iceberg.FieldSummary{LowerBound: bound(255, 255, 255, 255, 255, 255, 255, 127), UpperBound: bound(255, 255, 255, 255, 255, 255, 255, 127)}},
		"an empty string is one":   {types.String, []any{"a", ""}, iceberg.FieldSummary{LowerBound: bound(), UpperBound: bound('a')}},
		"a decimal is short":       {iceberg.DecimalTypeOf(38, 2), []any{cents(128), cents(-128)}, iceberg.FieldSummary{LowerBound: bound(0x80), UpperBound: bound(0, 0x80)}},
	} {
		spec := iceberg.NewPartitionSpec(identityOf(2, 1000, "x"))
		tbl, specs := tableOf(t, spec, c.t, nil)
		w := NewWriter(tbl, specs, 1)
		for _, value := range c.values {
			require.NoError(t, w.Add(t.Context(), entryOf(t, spec, map[int]any{1000: value})))
		}
		list, _ := readBack(t, w)
		data, err := EncodeList(tbl.Metadata, &table.Snapshot{SnapshotID: 1, SequenceNumber: 1}, list)
		require.NoError(t, err)
		theirs, err := iceberg.ReadManifestList(bytes.NewReader(data))
		require.NoError(t, err)
		c.want.ContainsNaN = cmp.Or(c.want.ContainsNaN, new(false))
		require.Equal(t, []iceberg.FieldSummary{c.want}, theirs[0].Partitions(), name)
	}
}

func TestAHeaderHasTheSchemaAndTheSpecAsTheTableSpellsThem(t *testing.T) {
	const stored = `{"type":"struct","schema-id":0,"fields":[{"id":2,"name":"x","type":"double","required":false,"write-default":0.0}]}`
	spec := iceberg.NewPartitionSpec(identityOf(2, 1000, "a.b"))
	tbl, specs := tableOf(t, spec, iceberg.PrimitiveTypes.Float64, nil)
	tbl.Stored = &catalog.Stored{Schemas: map[int]json.RawMessage{0: []byte(stored)}}
	w := NewWriter(tbl, specs, 1)
	require.NoError(t, w.Add(t.Context(), entryOf(t, spec, map[int]any{1000: 1.0})))
	list, _ := readBack(t, w)
	file := openAvro(t, list[0].FilePath())
	require.Equal(t, stored, string(file.header["schema"]))
	require.JSONEq(t, `[{"name": "a.b", "transform": "identity", "source-id": 2, "field-id": 1000}]`, string(file.header["partition-spec"]))
	for _, absent := range []string{"column_sizes", "lower_bounds", "split_offsets", "equality_ids", "key_metadata"} {
		require.Nil(t, file.records[0]["data_file"].(object)[absent], absent)
	}
}
