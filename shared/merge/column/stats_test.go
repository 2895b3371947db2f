package column

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestShortenedBoundsStillEncloseTheValue(t *testing.T) {
	edges := rapid.SampledFrom([]rune{0, 'a', 0x7F, 0x7FF, 0xD7FF, 0xE000, utf8.RuneError, 0xFFFF, utf8.MaxRune})
	rapid.Check(t, func(t *rapid.T) {
		text, n := rapid.Bool().Draw(t, "text"), rapid.IntRange(1, 4).Draw(t, "length")
		value := rapid.StringOf(edges).Draw(t, "value")
		if !text {
			value = string(rapid.SliceOf(rapid.SampledFrom([]byte{0, 0xFE, 0xFF})).Draw(t, "bytes"))
		}
		low := ShortenLower(value, text, n)
		require.LessOrEqual(t, low, value)
		if high, ok := ShortenUpper(value, text, n); ok {
			require.GreaterOrEqual(t, high, value)
			require.True(t, !text || utf8.ValidString(low+high) && utf8.RuneCountInString(high) <= n)
		}
	})
}

func TestAnUpperBoundThatCannotBeRoundedUpIsLeftOut(t *testing.T) {
	_, ok := ShortenUpper("\xFF\xFF\xFF", false, 2)
	require.False(t, ok)
}
