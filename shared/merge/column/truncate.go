package column

import (
	"math"
	"unicode/utf8"
)

// ShortenLower returns a lower bound of at most n characters, or bytes if not text.
func ShortenLower(value string, text bool, n int) string {
	if !text {
		return value[:min(n, len(value))]
	}
	for i := range value {
		n--
		if n < 0 {
			return value[:i]
		}
	}
	return value
}

// ShortenUpper returns an upper bound of at most n characters, or bytes if not
// text, rounding up. It fails if nothing that short is large enough.
func ShortenUpper(value string, text bool, n int) (string, bool) {
	prefix := ShortenLower(value, text, n)
	if len(prefix) == len(value) {
		return value, true
	}
	for prefix != "" {
		last, size := rune(prefix[len(prefix)-1]), 1
		if text {
			last, size = utf8.DecodeLastRuneInString(prefix)
		}
		prefix = prefix[:len(prefix)-size]
		switch {
		case !text && last < math.MaxUint8:
			return prefix + string([]byte{byte(last + 1)}), true
		case text && last == 0xD7FF: // the next code points are surrogates
			return prefix + "\uE000", true
		case text && last < utf8.MaxRune && last != utf8.RuneError:
			return prefix + string(last+1), true
		}
	}
	return "", false
}
