package merge

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"

	"sinter/shared/merge/footer"
	"sinter/shared/objects"
)

// sizeStore counts the requests for a size, and fails them if it has an error.
type sizeStore struct {
	objects.Store
	asked atomic.Int64
	err   error
}

func (s *sizeStore) Size(ctx context.Context, location string) (int64, error) {
	s.asked.Add(1)
	size, err := s.Store.Size(ctx, location)
	return size, errors.Join(err, s.err)
}

func TestOnlyAWrongSizeCostsARequest(t *testing.T) {
	b := newBench(t, t.TempDir(), mixed)
	b.add(mixed, mixedRows(1, 50))
	store, size := &sizeStore{Store: b.Store}, b.Inputs[0].Size
	b.Store = store
	b.merge()
	require.Zero(t, store.asked.Load())

	for _, recorded := range []int64{-1, 0, 4, size / 2, size - 9, size - 1, size + 1, 2 * size, 1 << 40, math.MaxInt64} {
		b.Inputs[0].Size = recorded
		result := b.merge()
		require.Equal(t, b.Inputs, result.Merged, "recorded as %d", recorded)
		b.requireSameRows(result)
	}

	store.err = errors.New("slow down")
	_, err := Merge(t.Context(), b.Request)
	require.ErrorContains(t, err, "slow down", "an outage blames no file")
}

func TestRowsAreCountedByRowGroups(t *testing.T) {
	for _, c := range []struct{ entry, footer int64 }{{3, 10}, {30, 10}, {-1, 10}, {10, 0}, {7, 7}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			b := newBench(t, t.TempDir(), numbers)
			path := b.add(numbers, count(0, 10, 1), parquet.WithMaxRowGroupLength(4))
			b.editFooter(&b.Inputs[0], func(meta *footer.File) { meta.NumRows = c.footer })
			b.Inputs[0].Rows = c.entry
			b.Deleted = Positions{}
			b.Deleted.Of(path).AddMany([]uint64{1, 8, 10, 25})

			result := b.merge()

			require.Equal(t, []string{"0", "2", "3", "4", "5", "6", "7", "9"}, b.readOutputs(result))
			require.Equal(t, b.Inputs, result.Merged)
			require.Equal(t, 10-c.entry, result.Uncounted)
			require.EqualValues(t, 2, result.Dropped)
		})
	}
}

func TestACountThatEnginesRelyOnMustBeRight(t *testing.T) {
	b := newBench(t, t.TempDir(), numbers)
	b.Table.Lineage = true
	for i, recorded := range []int64{0, 1, 5} {
		b.add(numbers, count(0, 2, 1))
		b.Inputs[i].Rows, b.Inputs[i].FirstRowID, b.Inputs[i].Sequence = recorded, new(int64(100*i)), 7
	}

	result := b.merge()

	require.Equal(t, []string{"0|200|7", "1|201|7"}, b.readOutputs(result))
	for i, want := range []string{"says 0, which makes some scans skip it", "says 1, so its row ids run into those of other files"} {
		require.ErrorContains(t, result.Left[i], want)
		require.True(t, result.Left[i].Unsupported())
	}
}
