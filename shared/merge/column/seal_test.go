package column

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
)

// lateHelpers leave every chore for later.
type lateHelpers struct{ chores []func() }

func (h *lateHelpers) Do(chore func()) { h.chores = append(h.chores, chore) }

func TestHelpersChangeNoByteOfAChunk(t *testing.T) {
	const pageRows, pages = 3000, retryAfter + 10
	options := pagesOf(t, "zstd", pageRows)
	options.Adaptive, options.PageBytes = true, 1<<20
	v := uniqueTexts(rand.New(rand.NewPCG(1, 2)), pageRows*pages)
	var helpers lateHelpers
	helped := NewWriter(text, options)
	helped.Helpers = &helpers
	require.NoError(t, helped.Write(v))
	require.Greater(t, len(helpers.chores), pages/2)
	for _, chore := range slices.Backward(helpers.chores) {
		chore()
	}
	got, err := helped.Finish()
	require.NoError(t, err)
	require.Equal(t, chunkOf(t, options, v), got)
}

func TestAHugeRowIsNotSharedAndLeavesNoBufferBehind(t *testing.T) {
	const elements = 1 << 20
	list := Vector{Entries: elements, Def: bytes.Repeat([]byte{1}, elements), Rep: bytes.Repeat([]byte{1}, elements)}
	list.Rep[0] = 0
	list.Values.Data = make([]byte, 8*elements)
	for _, dictionaryBytes := range []int{1, 1 << 20} {
		options := pagesOf(t, "snappy", 400)
		options.DictionaryBytes = dictionaryBytes
		var helpers lateHelpers
		w := NewWriter(Type{Physical: format.Int64, Width: 8, MaxDef: 1, MaxRep: 1}, options)
		w.Helpers = &helpers
		for range 3 {
			require.NoError(t, w.Write(list))
			require.NoError(t, w.EndPage())
		}
		require.Empty(t, helpers.chores)
		require.Zero(t, w.page.Capacity()+cap(w.indexes))
	}
}
