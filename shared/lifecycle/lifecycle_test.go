package lifecycle

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"sinter/shared/partition"
	"sinter/shared/policy"
)

var (
	east = time.FixedZone("east", 8*3600)
	// Ten days before, it is 2026-03-01 04:30 in the east, and still February in UTC.
	now = time.Date(2026, 3, 11, 4, 30, 0, 0, east)
)

func schemaOf(t iceberg.Type) *iceberg.Schema {
	return iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "at", Type: t})
}

func ruleFor(t iceberg.Type, format string) (Rule, error) {
	return NewRule(policy.Lifecycle{Days: 10, Field: "AT", Format: format, Zone: east}, schemaOf(t), now)
}

func long(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }

func TestAPeriodExpiresOnlyWhenAllOfItIsPastTheAge(t *testing.T) {
	wall, instant := time.Date(2026, 3, 1, 4, 30, 0, 0, time.UTC), now.AddDate(0, 0, -10)
	for _, c := range []struct {
		t                iceberg.Type
		format           string
		expired, current []byte
		unparseable      []string
	}{
		{iceberg.DateType{}, "", long(wall.Unix()/86400 - 1)[:4], long(wall.Unix() / 86400)[:4], nil},
		{iceberg.TimestampType{}, "", long(wall.UnixMicro() - 1), long(wall.UnixMicro()), nil},
		{iceberg.TimestampTzType{}, "", long(instant.UnixMicro() - 1), long(instant.UnixMicro()), nil},
		{iceberg.TimestampTzNsType{}, "", long(instant.UnixNano() - 1), long(instant.UnixNano()), nil},
		{iceberg.StringType{}, "yyyy-MM-dd", []byte("2026-02-28"), []byte("2026-03-01"), []string{"", "2025-02-29", "2025-1-1", "2025-01-01 00:00", "20250101"}},
		{iceberg.StringType{}, "yyyyMMddHH", []byte("2026030103"), []byte("2026030104"), []string{"202501011", "2025010124", "1798123119"}},
		{iceberg.Int32Type{}, "yyyyMM", long(202602)[:4], long(202603)[:4], []string{string(long(202513)[:4]), string(long(20250101)[:4])}},
		{iceberg.Int64Type{}, "yyyyMMdd", long(20260228), long(20260301), []string{string(long(0)), string(long(-2025011))}},
	} {
		r, err := ruleFor(c.t, c.format)
		require.NoError(t, err)
		require.Equal(t, []State{Expired, Current, Null}, []State{r.Of(c.expired), r.Of(c.current), r.Of(nil)}, c.t)
		for _, value := range c.unparseable {
			require.Equal(t, Unparseable, r.Of([]byte(value)), value)
		}
	}
}

func TestAColumnThatHoldsNoTimesIsRefused(t *testing.T) {
	for kind, format := range map[iceberg.Type]string{iceberg.Float64Type{}: "yyyyMM", iceberg.TimeType{}: "", iceberg.StringType{}: "", iceberg.Int32Type{}: "yyyy-MM-dd"} {
		_, err := ruleFor(kind, format)
		require.ErrorContains(t, err, "column at has the type "+kind.String())
	}
}

func TestAFileIsDroppedUnreadOnlyOnProof(t *testing.T) {
	old, none, one := long(1e15), map[int]int64{1: 0}, map[int]int64{1: 1}
	for name, c := range map[string]struct {
		t         iceberg.Type
		low, high []byte
		nulls     map[int]int64
		want      Verdict
	}{
		"old times":                {iceberg.TimestampType{}, long(1), old, none, AllExpired},
		"today, in milliseconds":   {iceberg.TimestampType{}, long(1), long(now.UnixMilli()), none, Mixed},
		"with a null":              {iceberg.TimestampType{}, long(1), old, one, Mixed},
		"with no count of nulls":   {iceberg.TimestampType{}, long(1), old, nil, Mixed},
		"inverted bounds":          {iceberg.TimestampType{}, long(1 << 60), old, none, Mixed},
		"no bounds":                {iceberg.TimestampType{}, nil, nil, none, Mixed},
		"new times":                {iceberg.TimestampType{}, long(1 << 60), long(1 << 60), one, NoneExpired},
		"one old string":           {iceberg.StringType{}, []byte("20250101"), []byte("20250101"), none, AllExpired},
		"between two old strings":  {iceberg.StringType{}, []byte("20250101"), []byte("20250201"), none, Mixed},
		"between two old integers": {iceberg.Int64Type{}, long(20250101), long(20250201), none, Mixed},
	} {
		r, err := ruleFor(c.t, "yyyyMMdd")
		require.NoError(t, err)
		b, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, "f", iceberg.ParquetFile, nil, nil, nil, 9, 9)
		require.NoError(t, err)
		b.NullValueCounts(c.nulls)
		if c.low != nil {
			b.LowerBoundValues(map[int][]byte{1: c.low}).UpperBoundValues(map[int][]byte{1: c.high})
		}
		got, _ := r.Judge(c.t, partition.NewSpecs([]iceberg.PartitionSpec{*iceberg.UnpartitionedSpec}, schemaOf(c.t))[0], partition.Partition{}, b.Build())
		require.Equal(t, c.want, got, name)
	}
}
