package buffers

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestABufferHasItsSizeAndWastesAtMostAnEighth(t *testing.T) {
	size := rapid.Custom(func(t *rapid.T) int {
		return max(rapid.IntRange(0, 17).Draw(t, "steps")<<rapid.IntRange(0, 16).Draw(t, "shift")+rapid.IntRange(-1, 1).Draw(t, "off"), 0)
	})
	rapid.Check(t, func(t *rapid.T) {
		Put(make([]byte, size.Draw(t, "foreign")))
		n := size.Draw(t, "size")
		first, second := Get(n), Get(n)
		require.Equal(t, n, len(first))
		require.LessOrEqual(t, cap(first), n+n/8)
		require.True(t, n == 0 || &first[0] != &second[0], "two users share a buffer")
		Put(first)
		Put(second)
	})
}
