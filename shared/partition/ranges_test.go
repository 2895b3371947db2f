package partition

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
)

func TestAWrongRecordCountDoesNotHideAKeyFromAnEqualityDelete(t *testing.T) {
	const recorded, miscounted, uncounted, allNull = 2, 1, 2, 3
	b, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, "f", iceberg.ParquetFile, nil, nil, nil, recorded, 1)
	require.NoError(t, err)
	b.ValueCounts(map[int]int64{miscounted: 5, allNull: 5})
	b.NullValueCounts(map[int]int64{miscounted: recorded, uncounted: recorded, allNull: 5})
	measured, key := Measured(b.Build()), Exactly(value(t, int64(7)))

	require.True(t, measured(miscounted, iceberg.Int64Type{}).Overlaps(key))
	require.True(t, measured(uncounted, iceberg.Int64Type{}).Overlaps(key))
	require.False(t, measured(allNull, iceberg.Int64Type{}).Overlaps(key))
}
