package sortkey

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestKeysOfNumbersAreTheSameInBatches(t *testing.T) {
	types := []iceberg.Type{
		iceberg.Int32Type{}, iceberg.Int64Type{}, iceberg.Float32Type{}, iceberg.Float64Type{}, iceberg.DateType{}, iceberg.TimeType{},
		iceberg.TimestampType{}, iceberg.TimestampTzType{}, iceberg.TimestampNsType{}, iceberg.TimestampTzNsType{},
	}
	number := rapid.OneOf(rapid.Uint64(), rapid.SampledFrom([]uint64{math.MaxUint64, 1 << 63, 1 << 31}))
	rapid.Check(t, func(t *rapid.T) {
		var order Order
		var columns []iceberg.NestedField
		for id, kind := range rapid.SliceOfN(rapid.SampledFrom(types), 1, 3).Draw(t, "types") {
			columns = append(columns, iceberg.NestedField{ID: id, Name: string(rune('a' + id)), Type: kind})
			order.Fields = append(order.Fields, Field{ID: id, Transform: identity, Descending: rapid.Bool().Draw(t, "descending")})
		}
		e, err := NewEncoder(order, iceberg.NewSchema(0, columns...))
		require.NoError(t, err)
		rows := rapid.IntRange(0, 5).Draw(t, "rows")
		want := []byte("before")
		fields := make([][]byte, len(columns))
		for range rows {
			var row [][]byte
			for i, c := range columns {
				row = append(row, binary.LittleEndian.AppendUint64(nil, number.Draw(t, "value"))[:widthOf(c.Type)])
				fields[i] = append(fields[i], row[i]...)
			}
			want, err = e.Append(want, row)
			require.NoError(t, err)
		}

		require.True(t, e.TakesNumbers())
		require.Equal(t, want, e.AppendNumbers([]byte("before"), rows, fields))
	})
}

func TestOnlyPlainNumbersGoInBatches(t *testing.T) {
	for _, text := range []string{"id, `full name`", "price", "zorder(id, x)", "day(s.at)"} {
		order, err := parse(text, schema)
		require.NoError(t, err)
		e, err := NewEncoder(order, schema)
		require.NoError(t, err)
		require.False(t, e.TakesNumbers(), text)
	}
}

func TestInterleavingByBytesEqualsThatByBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.Uint64(), 1, wordBytes).Draw(t, "words")
		got := newSpread(len(words)).interleave([]byte{1}, words)
		require.Equal(t, interleave([]byte{1}, words), got)
	})
}
