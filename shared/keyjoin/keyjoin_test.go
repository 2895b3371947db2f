package keyjoin

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryBudgetFindsTheSameRows(t *testing.T) {
	for _, budget := range []int{1, 2000, 200_000, 1 << 30} {
		random, sequences := rand.New(rand.NewPCG(1, 2)), []int64{0, 3, 9}
		key := func() []byte {
			n := random.IntN(20_000)
			if n%1000 == 0 { // empty, or longer than a block
				return []byte(strings.Repeat("k", 3*n))
			}
			return fmt.Append(nil, n, strings.Repeat(".", n%900))
		}
		newest, want, got := map[string]int64{}, map[[2]int64]bool{}, map[[2]int64]bool{}
		j := Join{Budget: budget, Sequences: sequences, Hit: func(file int, position int64) { got[[2]int64{int64(file), position}] = true }}
		for range 20_000 {
			k, sequence := key(), random.Int64N(10)
			newest[string(k)] = max(newest[string(k)], sequence)
			if sequence%2 == 0 {
				require.NoError(t, j.Delete(k, sequence))
			} else {
				require.NoError(t, j.DeleteAll(Keys{Data: k, Bounds: []int{0, len(k)}}, sequence))
			}
		}
		for position := range int64(30_000) {
			k, file := key(), random.IntN(3)
			if newest[string(k)] > sequences[file] {
				want[[2]int64{int64(file), position << 20}] = true
			}
			require.NoError(t, j.Row(k, file, position<<20))
		}
		batch := Keys{Bounds: []int{0}}
		for position := range int64(1000) {
			k := key()
			if newest[string(k)] > sequences[0] {
				want[[2]int64{0, 1<<40 + position}] = true
			}
			batch.Data = append(batch.Data, k...)
			batch.Bounds = append(batch.Bounds, len(batch.Data))
		}
		require.NoError(t, j.Rows(batch, 0, 1<<40))
		require.NoError(t, j.Finish(context.Background().Err))
		require.Equal(t, budget < 1<<30, j.spill != nil)
		require.Greater(t, len(want), 5000)
		require.Equal(t, want, got, budget)
		j.Close()
	}
}

func TestADiskThatCannotTakeTheSpillIsNamed(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	require.ErrorContains(t, (&Join{Budget: 1}).Delete([]byte("k"), 1), "point TMPDIR at a larger disk")
}
