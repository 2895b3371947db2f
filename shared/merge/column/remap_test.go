package column

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRemappingWritesTheBytesThatLookingUpEveryValueDoes(t *testing.T) {
	codec, err := NewCodec("uncompressed", 0)
	require.NoError(t, err)
	remapped := 0
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		kind := rapid.SampledFrom([]Type{
			{Physical: format.ByteArray, MaxDef: 1}, {Physical: format.Int64, Width: 8, MaxDef: 1}, {Physical: format.FixedLenByteArray, Width: 20, MaxDef: 1},
		}).Draw(t, "type")
		options := func() Options {
			return Options{Codec: codec, PageBytes: 1 << 20, PageRows: 20 + random.IntN(200), DictionaryBytes: 100 << random.IntN(8), DictionaryMemory: 1 << 20}
		}
		out := options()
		plain, coded := NewWriter(kind, out), NewWriter(kind, out)
		finish := func() {
			want, err := plain.Finish()
			require.NoError(t, err)
			got, err := coded.Finish()
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
		var reader Reader
		var filter Filter
		for range 1 + random.IntN(8) {
			rows, distinct, from := 1+random.IntN(600), 1<<random.IntN(8), random.IntN(50)
			input, dead := Vector{Entries: rows}, make([]bool, rows)
			for i := range dead {
				dead[i] = i > 0 && random.IntN(5) == 0
				input.Def = append(input.Def, uint8(min(random.IntN(8), 1)))
				if input.Def[i] == 1 {
					n := from + random.IntN(distinct)
					input.Values.Add(kind.Width, fmt.Appendf(nil, "%0*d", cmp.Or(kind.Width, n%30), n))
				}
			}
			w := NewWriter(kind, options())
			require.NoError(t, w.Write(input))
			chunk, err := w.Finish()
			require.NoError(t, err)
			stored := bytes.Join(chunk.Pages, nil)
			chunk.Meta.DataPageOffset, chunk.Meta.DictionaryPageOffset = 0, 0
			reader.Reset(kind, &chunk.Meta, int64(rows), func(offset, _, limit int64) ([]byte, error) { return stored[offset:][:limit], nil })
			filter.Reset(dead)
			require.NoError(t, reader.Read(int64(rows), func(v Vector) error {
				v = filter.Apply(kind, v)
				require.NoError(t, plain.Write(v))
				require.NoError(t, coded.WriteCoded(v, filter.Codes(reader.Codes())))
				remapped += len(coded.remap.known)
				if v.Entries > 0 && random.IntN(10) == 0 {
					finish()
				}
				return nil
			}))
		}
		if plain.page.Entries > 0 || len(plain.chunk.pages) > 0 {
			finish()
		}
	})
	require.Positive(t, remapped)
}
