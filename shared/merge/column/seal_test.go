package column

import (
	"math/rand/v2"
	"slices"
	"testing"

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
