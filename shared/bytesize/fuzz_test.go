package bytesize

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"134217728", "128 MiB", "0.5g", "1024TB", "1025tb", "1.5", "-1", "99999999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Parse(text)
		if err != nil {
			return
		}
		require.True(t, 0 <= n && n <= largest, n)
		exact, err := Parse(strconv.FormatInt(n, 10))
		require.NoError(t, err)
		require.Equal(t, n, exact)
		if n < 1000<<40 { // beyond that it prints in PiB
			printed, err := Parse(Format(n))
			require.NoError(t, err)
			require.InDelta(t, n, printed, float64(n)/16)
		}
	})
}
