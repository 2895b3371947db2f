package column

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sinter/shared/buffers"
)

var text = Type{Physical: format.ByteArray, MaxDef: 1}

func uniqueTexts(random *rand.Rand, rows int) Vector {
	v := Vector{Entries: rows}
	for range rows {
		v.Def = append(v.Def, uint8(min(random.IntN(50), 1)))
		if v.Def[len(v.Def)-1] == 1 {
			v.Values.push(fmt.Appendf(nil, "order %016x was sent", random.Uint64()))
		}
	}
	return v
}

func chunkOf(t require.TestingT, options Options, v Vector) Chunk {
	w := NewWriter(text, options)
	require.NoError(t, w.Write(v))
	chunk, err := w.Finish()
	require.NoError(t, err)
	return chunk
}

func readerOf(chunk Chunk, rows int) *Reader {
	stored := bytes.Join(chunk.Pages, nil)
	chunk.Meta.DataPageOffset, chunk.Meta.DictionaryPageOffset = 0, 0
	reader := &Reader{OfferPages: true, VectorBytes: 2000}
	reader.Reset(text, &chunk.Meta, int64(rows), func(offset, _, limit int64) ([]byte, error) { return stored[offset:][:limit], nil })
	return reader
}

func pagesOf(t require.TestingT, codec string, rows int) Options {
	c, err := NewCodec(codec, 0)
	require.NoError(t, err)
	return Options{Codec: c, PageBytes: 1 << 15, PageRows: rows, DictionaryBytes: 1 << 20, DictionaryMemory: 1 << 20}
}

func TestCopiedPagesHoldTheLiveEntriesWhereverPagesAndChunksEnd(t *testing.T) {
	buffers.Scribble.Store(true)
	copied := 0
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		w := NewWriter(text, pagesOf(t, "snappy", 400))
		var want Vector
		finish := func() {
			if want.Entries == 0 {
				return
			}
			chunk, err := w.Finish()
			require.NoError(t, err)
			var got Vector
			require.NoError(t, readerOf(chunk, want.Entries).Read(int64(want.Entries), func(v Vector) error {
				got.Append(v)
				return nil
			}))
			require.Equal(t, want.Def, got.Def)
			require.Equal(t, appendPlain(nil, text, want.Values), appendPlain(nil, text, got.Values))
			var stats Stats
			stats.Add(text, want)
			require.Equal(t, stats, chunk.Stats)
			copied += chunk.CopiedPages
			want = Vector{}
		}
		for range 4 {
			dead := make([]bool, 1+random.IntN(2000))
			for range random.IntN(4) {
				dead[random.IntN(len(dead))] = true
			}
			reader := readerOf(chunkOf(t, pagesOf(t, "snappy", 100*(1+random.IntN(5))), uniqueTexts(random, len(dead))), len(dead))
			var filter Filter
			filter.Reset(dead)
			require.NoError(t, reader.Read(int64(len(dead)), func(v Vector) error {
				v = filter.Apply(text, v)
				want.Append(v)
				require.NoError(t, w.WriteCoded(v, filter.Codes(reader.Codes())))
				switch random.IntN(40) {
				case 0:
					finish()
				case 1:
					require.NoError(t, w.EndPage())
				}
				return nil
			}))
		}
		finish()
	})
	require.Positive(t, copied)
}

func TestAPageIsCopiedOnlyIfTheTableWouldWantItAsItIs(t *testing.T) {
	const rows = 4000
	v := uniqueTexts(rand.New(rand.NewPCG(1, 2)), rows)
	for name, c := range map[string]struct {
		in, out Options
		want    int
	}{
		"all but the first, which tries a dictionary": {pagesOf(t, "zstd", 400), pagesOf(t, "zstd", 400), 8},
		"another codec":           {pagesOf(t, "gzip", 400), pagesOf(t, "snappy", 400), 0},
		"more rows than a page's": {pagesOf(t, "zstd", 500), pagesOf(t, "zstd", 400), 0},
		"small pages":             {pagesOf(t, "uncompressed", 20), pagesOf(t, "uncompressed", 400), 0},
	} {
		w := NewWriter(text, c.out)
		reader := readerOf(chunkOf(t, c.in, v), rows)
		require.NoError(t, reader.Read(rows, func(v Vector) error { return w.WriteCoded(v, reader.Codes()) }))
		chunk, err := w.Finish()
		require.NoError(t, err)
		require.Equal(t, c.want, chunk.CopiedPages, name)
	}
}

func TestAPageOfNullsDoesNotMakeBadlyCompressedPagesLookSmall(t *testing.T) {
	const rows = 4000
	nulls := Vector{Entries: 400, Def: make([]uint8, 400)}
	v := uniqueTexts(rand.New(rand.NewPCG(1, 2)), rows)
	in, out := pagesOf(t, "gzip", 400), pagesOf(t, "gzip", 400)
	in.Codec = &gzip.Codec{Level: gzip.HuffmanOnly}
	w := NewWriter(text, out)
	require.NoError(t, w.Write(nulls))
	reader := readerOf(chunkOf(t, in, v), rows)
	require.NoError(t, reader.Read(rows, func(v Vector) error { return w.WriteCoded(v, reader.Codes()) }))
	chunk, err := w.Finish()
	require.NoError(t, err)
	require.Zero(t, chunk.CopiedPages)
}
