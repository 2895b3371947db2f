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

func sortingBench(t *testing.T) *bench {
	b := newBench(t, t.TempDir(), mixed)
	b.Order = &sortkey.Order{Fields: []sortkey.Field{{ID: 5, Transform: "identity"}}}
	b.Table.Properties["write.parquet.row-group-limit"] = "1000"
	b.Table.Properties["write.parquet.row-group-size-bytes"] = "600000" // several batches, of uneven rows, for each group
	b.add(mixed, mixedRows(1, 7500))
	return b
}

func TestSortedRowGroupsAreFilledToTheirLimit(t *testing.T) {
	b := sortingBench(t)

	result := b.merge()

	b.requireSameRows(result)
	var rows []int64
	for _, group := range b.open(result.Outputs[0].Path).MetaData().RowGroups {
		rows = append(rows, group.NumRows)
	}
	require.Equal(t, append(slices.Repeat([]int64{1000}, 7), 500), rows)
}

func TestASortEndsWhenItsOutputCannotBeWritten(t *testing.T) {
	b := sortingBench(t)
	b.NewLocation = func() string { return b.Inputs[0].Path + "/not-a-folder" }

	_, err := Merge(t.Context(), b.Request)

	require.ErrorContains(t, err, "not-a-folder")
}
