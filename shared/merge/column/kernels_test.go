package column

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// drawArrays returns values that often share their start, or differ only in trailing zeros.
func drawArrays(t *rapid.T) (plain [][]byte, values Values) {
	plain = rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 1, 0xFF}), 0, 20), 1, 40).Draw(t, "values")
	for _, value := range plain {
		values.push(value)
	}
	values.Data = slices.Clip(values.Data)
	return plain, values
}

func TestExtremesByPrefixEqualThoseByComparison(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain, values := drawArrays(t)
		low, high := byteExtremes(Type{Physical: format.ByteArray}, values, len(plain))
		require.Equal(t, string(slices.MinFunc(plain, bytes.Compare)), string(plain[low]))
		require.Equal(t, string(slices.MaxFunc(plain, bytes.Compare)), string(plain[high]))
	})
}

func TestGatheringByFixedMovesEqualsCopying(t *testing.T) {
	var got Values
	rapid.Check(t, func(t *rapid.T) {
		plain, values := drawArrays(t)
		indexes := rapid.SliceOf(rapid.Int32Range(0, int32(len(plain)-1))).Draw(t, "indexes")
		var want Values
		for _, index := range indexes {
			want.push(plain[index])
		}
		gather(&got, 0, values, indexes)
		require.Equal(t, string(want.Data), string(got.Data))
		require.True(t, slices.Equal(want.Offsets, got.Offsets))
	})
}

func TestEffortFollowsTheColumnAndKeepsEveryPage(t *testing.T) {
	fast, err := NewCodec("zstd", 0)
	require.NoError(t, err)
	var e effort
	var stored []byte
	random, clock := rand.New(rand.NewPCG(1, 2)), uint64(1_767_225_600_000_000)
	for _, times := range []bool{true, false} {
		for range retryAfter + 1 {
			var page []byte
			for range 2000 {
				clock += random.Uint64N(2e6)
				page = binary.LittleEndian.AppendUint64(page, map[bool]uint64{true: clock, false: random.Uint64()}[times])
			}
			stored, err = e.compress(stored[:0], page, fast, ThoroughZstd)
			require.NoError(t, err)
			back := make([]byte, len(page))
			require.NoError(t, decompress(format.Zstd, back, stored))
			require.Equal(t, page, back)
		}
		require.Equal(t, times, e.thorough)
	}
}
