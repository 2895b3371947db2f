package merge

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/sortkey"
)

func TestSortingKeepsEveryLivingRowWithinAnyBudget(t *testing.T) {
	for _, budget := range []int{0, 20_000} {
		b := newBench(t, t.TempDir(), mixed)
		b.Deleted, b.SortBudget, b.Sizing = Positions{}, budget, Sizing{Target: 40_000, Max: 72_000}
		b.Order = &sortkey.Order{Fields: []sortkey.Field{{ID: 4, Transform: "identity", Descending: true, NullsLast: true}, {ID: 5, Transform: "identity"}}}
		b.Table.Properties["write.parquet.row-group-limit"] = "333"
		var want []string
		for seed := range uint64(4) {
			b.Deleted.Of(b.add(mixed, mixedRows(seed, 2000))).AddRange(0, 10)
			want = append(want, b.readInOrder(b.Inputs[seed])[10:]...)
		}

		result := b.merge()

		require.Equal(t, slices.Sorted(slices.Values(want)), b.readOutputs(result))
		require.Greater(t, len(result.Outputs), 2)
		var texts, keys []string
		for _, output := range result.Outputs {
			for _, row := range b.readInOrder(output.Input) {
				texts = append(texts, strings.Split(row, "|")[3]) // (null) sorts below é
			}
			first, last, err := KeyRange(t.Context(), b.Store, output.Input)
			require.NoError(t, err)
			keys = append(keys, string(first), string(last))
		}
		slices.Reverse(texts)
		require.True(t, slices.IsSorted(texts) && slices.IsSorted(keys), fmt.Sprint(budget))
	}
}
