package extsort

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/buffers"
)

func TestRecordsComeOutAsAComparisonSortOrdersThem(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	buffers.Scribble.Store(true)
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		s := Sorter{Budget: rapid.SampledFrom([]int{50_000, 1 << 30}).Draw(t, "budget")}
		defer s.Close()
		// Keys share a start, and many differ only in trailing zeros.
		shared, longest, alphabet := random.IntN(18), 1+random.IntN(20), 1<<random.IntN(9)
		var keys [][]byte
		for range random.IntN(3000) {
			key := bytes.Repeat([]byte{0x80}, shared)
			for range random.IntN(longest + 1) {
				key = append(key, byte(random.IntN(alphabet)))
			}
			require.NoError(t, s.Add(key, fmt.Appendf(nil, "%x", key)))
			keys = append(keys, key)
		}
		slices.SortFunc(keys, bytes.Compare)
		require.NoError(t, s.Each(func(key, row []byte) error {
			require.True(t, bytes.Equal(keys[0], key) && fmt.Sprintf("%x", key) == string(row), "%x came for %x", key, keys[0])
			keys = keys[1:]
			return nil
		}))
		require.Empty(t, keys)
	})
}
