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

func TestASpecIsUnwritableWithoutItsSourceOrWithAnUnknownTransform(t *testing.T) {
	require.Empty(t, specsOf(1, iceberg.IdentityTransform{})[0].Unwritable())
	require.Empty(t, specsOf(9, iceberg.VoidTransform{})[0].Unwritable())
	require.Contains(t, specsOf(9, iceberg.IdentityTransform{})[0].Unwritable(), "dropped")
	unknown, err := iceberg.ParseTransform("hilbert")
	require.NoError(t, err)
	require.Contains(t, specsOf(1, unknown)[0].Unwritable(), "hilbert is unknown")
}
