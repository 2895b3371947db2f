package partition

import (
	"bytes"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func value(t *testing.T, v any) Value {
	converted, err := ValueOf(v)
	require.NoError(t, err)
	return converted
}

func decimal(n int64) iceberg.Decimal { return iceberg.Decimal{Val: decimal128.FromI64(n), Scale: 2} }

func TestValuesSortAsTheirTypesDoAfterNull(t *testing.T) {
	for _, ascending := range [][]any{
		{false, true},
		{int32(math.MinInt32), -1, int32(0), int64(math.MaxInt64)},
		{math.Inf(-1), -1.5, math.Copysign(0, -1), 0.0, float32(1), math.Inf(1), math.NaN()},
		{decimal(-256), decimal(-1), decimal(0), iceberg.Decimal{Val: decimal128.New(1, 0)}},
		{iceberg.Date(-1), iceberg.Date(0)}, {iceberg.Time(0), iceberg.Time(1)},
		{iceberg.Timestamp(-1), iceberg.Timestamp(1)}, {iceberg.TimestampNano(-1), iceberg.TimestampNano(1)},
		{"", "a", "ab", "é"}, {[]byte{}, []byte{0}, []byte{255}}, {uuid.Nil, uuid.Max},
	} {
		previous := value(t, nil)
		for _, v := range ascending {
			require.Negative(t, bytes.Compare(previous, value(t, v)), "%v in %v", v, ascending)
			previous = value(t, v)
		}
	}
}

func TestOneValueInTwoFormsIsEqual(t *testing.T) {
	for _, pair := range [][2]any{
		{int32(-7), int64(-7)}, {float32(0.5), 0.5}, {iceberg.Date(9), int32(9)},
		{float32(math.NaN()), math.Float64frombits(0xfff8000000000123)}, {iceberg.DecimalLiteral(decimal(-5)), decimal(-5)},
	} {
		require.Equal(t, value(t, pair[0]), value(t, pair[1]))
	}
	_, err := ValueOf(struct{}{})
	require.ErrorContains(t, err, "not understood")
}

func TestBoundsSurvivePromotionAndDoubtfulOnesAreUnknown(t *testing.T) {
	types := iceberg.PrimitiveTypes
	require.Equal(t, value(t, -1), Bound(types.Int64, []byte{255, 255, 255, 255}))
	require.Equal(t, value(t, 1.0), Bound(types.Float64, []byte{0, 0, 0x80, 0x3f}))
	require.Equal(t, value(t, decimal(-2)), Bound(iceberg.DecimalTypeOf(20, 2), []byte{254}))
	require.Nil(t, Bound(types.Float32, []byte{0, 0, 0xc0, 0x7f}))
	require.Nil(t, Bound(types.Int64, []byte{1}))
	require.Nil(t, Bound(types.String, nil))
}

func TestKeysTellPartitionsApart(t *testing.T) {
	set, a, empty := Set{}, value(t, "a"), value(t, "")
	for _, p := range []Partition{{0, nil}, {1, nil}, {1, []Value{a, nil}}, {1, []Value{nil, a}}, {1, []Value{a, empty}}, {2, []Value{a, nil}}} {
		require.NotContains(t, set, p.Key())
		set.Add(p)
	}
}

func specsOf(source int, transform iceberg.Transform) Specs {
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{source}, FieldID: 1000, Name: "p", Transform: transform})
	return NewSpecs([]iceberg.PartitionSpec{spec}, iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "x", Type: iceberg.PrimitiveTypes.Float64}))
}

func TestWhichPartitionsAManifestMayHold(t *testing.T) {
	one, two := []byte{0, 0, 0x80, 0x3f}, []byte{0, 0, 0, 0x40}
	bounded := []iceberg.FieldSummary{{LowerBound: &one, UpperBound: &two}}
	for name, c := range map[string]struct {
		summaries []iceberg.FieldSummary
		spec      int
		value     any
		want      bool
	}{
		"a value on a bound":       {bounded, 0, 2.0, true},
		"a value outside":          {bounded, 0, 2.5, false},
		"another spec":             {bounded, 1, 2.0, false},
		"NaN":                      {bounded, 0, math.NaN(), true},
		"null where there is none": {bounded, 0, nil, false},
		"null where there is one":  {[]iceberg.FieldSummary{{ContainsNull: true}}, 0, nil, true},
		"no summaries":             {nil, 0, 9.0, true},
	} {
		set := Set{}
		set.Add(Partition{c.spec, []Value{value(t, c.value)}})
		manifest := iceberg.NewManifestFile(2, "m", 1, 0, 1).Partitions(c.summaries).Build()
		require.Equal(t, c.want, set.MayBeIn(specsOf(1, iceberg.IdentityTransform{}), manifest), name)
	}
}

func TestBoundsAreBelievedOnlyWhereEveryOrderAgrees(t *testing.T) {
	id := func(first, second byte) []byte { return []byte{0: first, 8: second, 15: 0} }
	zero, minusZero := []byte{0, 0, 0, 0}, []byte{0, 0, 0, 0x80}
	types := iceberg.PrimitiveTypes
	for name, c := range map[string]struct {
		t            iceberg.Type
		lower, upper []byte
		value        any
		want         bool
	}{
		"Java's UUIDs across the sign":     {types.UUID, id(0xF0, 0), id(0x10, 0), id(0x05, 0), true},
		"UUIDs as bytes across the sign":   {types.UUID, id(0x10, 0), id(0xF0, 0), id(0x70, 0), true},
		"Java's order of second halves":    {types.UUID, id(0x10, 0x80), id(0x20, 0), id(0x10, 0x01), true},
		"UUIDs of one sign still rule out": {types.UUID, id(0x10, 0), id(0x20, 0), id(0x30, 0), false},
		"one UUID rules out its neighbour": {types.UUID, id(0x10, 0), id(0x10, 0), id(0x10, 1), false},
		"0.0 may stand for -0.0":           {types.Float32, zero, zero, math.Copysign(0, -1), true},
		"-0.0 may stand for 0.0":           {types.Float32, minusZero, minusZero, 0.0, true},
		"inverted bounds say nothing":      {types.String, []byte("z"), []byte("a"), "m", true},
	} {
		var r Range
		r.Low, r.High = bounds(c.t, c.lower, c.upper)
		require.Equal(t, c.want, r.MayHold(value(t, c.value)), name)
	}
}

func TestAValueTakesTheTypeOfItsColumn(t *testing.T) {
	types := iceberg.PrimitiveTypes
	for _, c := range []struct {
		t            iceberg.Type
		stored, want any
	}{
		{types.Int64, int32(-7), int64(-7)},
		{types.Date, int32(9), iceberg.Date(9)},
		{types.TimestampTz, int64(9), iceberg.Timestamp(9)},
		{types.UUID, uuid.Max.String(), uuid.Max},
		{types.String, []byte("a"), "a"},
		{iceberg.DecimalTypeOf(9, 2), []byte{0xFE}, iceberg.DecimalLiteral(decimal(-2))},
		{types.Int32, int64(1 << 40), nil},
		{types.Int32, "7", nil},
		{types.Timestamp, iceberg.Date(9), nil},
		{types.Float32, 0.1, nil},
		{iceberg.FixedTypeOf(2), []byte{1}, nil},
		{iceberg.DecimalTypeOf(9, 1), decimal(1), nil},
	} {
		got, fits := conform(c.t, c.stored)
		require.Equal(t, c.want != nil, fits, "%v as %s", c.stored, c.t)
		if fits {
			require.Equal(t, c.want, got)
		}
	}
}

// history has a spec on a column that only its first schema has.
type history struct{}

func (history) PartitionSpecs() []iceberg.PartitionSpec {
	return []iceberg.PartitionSpec{specsOf(9, iceberg.IdentityTransform{})[0].PartitionSpec}
}
func (history) CurrentSchema() *iceberg.Schema { return iceberg.NewSchema(1) }
func (h history) Schemas() []*iceberg.Schema {
	return []*iceberg.Schema{iceberg.NewSchema(0, iceberg.NestedField{ID: 9, Name: "x", Type: iceberg.PrimitiveTypes.Date}), h.CurrentSchema()}
}

func TestADroppedSourceColumnKeepsItsLastType(t *testing.T) {
	spec := SpecsOf(history{})[0]
	require.Empty(t, spec.Unwritable())
	require.Equal(t, iceberg.PrimitiveTypes.Date, spec.Columns[0].Type)
	require.Equal(t, 0, spec.Schema().ID)
}

func TestASpecIsUnwritableWithoutItsSourceOrWithAnUnknownTransform(t *testing.T) {
	require.Empty(t, specsOf(1, iceberg.IdentityTransform{})[0].Unwritable())
	require.Empty(t, specsOf(9, iceberg.VoidTransform{})[0].Unwritable())
	require.Contains(t, specsOf(9, iceberg.IdentityTransform{})[0].Unwritable(), "dropped")
	unknown, err := iceberg.ParseTransform("hilbert")
	require.NoError(t, err)
	require.Contains(t, specsOf(1, unknown)[0].Unwritable(), "hilbert is unknown")
}

func TestANaNIsStoredAsJavaStoresIt(t *testing.T) {
	nan := value(t, math.NaN())
	require.Equal(t, []byte{0, 0, 0, 0, 0, 0, 0xf8, 0x7f}, nan.Binary(iceberg.Float64Type{}))
	require.Equal(t, []byte{0, 0, 0xc0, 0x7f}, nan.Binary(iceberg.Float32Type{}))
}
