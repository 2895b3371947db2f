package age

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCutoff(t *testing.T) {
	now, zone := time.Date(2026, 1, 20, 12, 0, 0, 0, time.UTC), time.FixedZone("", 8*3600)
	for text, want := range map[string]string{
		"0s": "2026-01-20T12:00:00Z", "0": "2026-01-20T12:00:00Z", "90m": "2026-01-20T10:30:00Z", " '36H' ": "2026-01-19T00:00:00Z",
		"3d": "2026-01-17T12:00:00Z", "3 days": "2026-01-17T12:00:00Z", "1d12h": "2026-01-19T00:00:00Z", "1.5d": "2026-01-19T00:00:00Z",
		"1 week": "2026-01-13T12:00:00Z", "2026-01-15": "2026-01-14T16:00:00Z", "2026-01-15 09:30": "2026-01-15T01:30:00Z",
		"2026-01-15t09:30:00z": "2026-01-15T09:30:00Z", "2026-01-15T09:30:00+01:00": "2026-01-15T08:30:00Z",
		"2026-01-15 09:30:00 UTC": "2026-01-15T09:30:00Z", "TIMESTAMP '2026-01-15 09:30:00.250'": "2026-01-15T01:30:00.25Z",
	} {
		got, err := Cutoff(text, now, zone)
		require.NoError(t, err, text)
		require.Equal(t, want, got.UTC().Format(time.RFC3339Nano), text)
	}
	for _, text := range []string{"", "3", "-1d", "5ms", "3 months", "1y", "d", "999999d", "2026-13-01", "15/01/2026", "0001-01-01"} {
		_, err := Cutoff(text, now, zone)
		require.ErrorContains(t, err, "neither an age", text)
	}
}
