package age

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzCutoff(f *testing.F) {
	for _, seed := range []string{"0", "90m", "1d12h", "'3 days'", "1.5w", "10500w", "5ms", "-3d", "2026-01-15", "TIMESTAMP '2026-01-15 09:30:00.5 UTC'", "2026-01-15T09:30+01"} {
		f.Add(seed)
	}
	now := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		cutoff, err := Cutoff(text, now, time.UTC)
		if age, ageErr := Parse(text); ageErr == nil {
			require.NoError(t, err)
			require.True(t, 0 <= age && age <= longest, "an age never reaches into the future")
			require.Equal(t, age, now.Sub(cutoff))
			again, err := Parse(strconv.FormatInt(int64(age/time.Second), 10) + "s")
			require.NoError(t, err)
			require.InDelta(t, age.Seconds(), again.Seconds(), 1)
		} else if err == nil {
			require.False(t, cutoff.IsZero(), "which would mean that none was given")
			again, err := Cutoff(cutoff.Format(time.RFC3339Nano), now, time.UTC)
			require.NoError(t, err)
			require.True(t, cutoff.Equal(again))
		}
	})
}
