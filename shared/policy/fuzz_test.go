package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzCanonicalValues(f *testing.F) {
	for _, seed := range []string{"'enable'", "“5”", "128 MiB", "0.3", "1e-320", "none", "asia/shanghai", "1-5", "s3://b/a, /tmp/x", "id DESC", "yyyy-mm-dd", "'\"a'\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range Definitions {
			// What is stored is read again at every evaluation, and must mean the same.
			if canonical, err := d.Canonical(text); err == nil {
				again, err := d.Canonical(canonical)
				require.NoError(t, err, d.Key)
				require.Equal(t, canonical, again, d.Key)
			}
		}
		if d, err := Lookup(text); err == nil {
			require.Contains(t, d.Key, normalize(text))
		}
	})
}

func FuzzWindow(f *testing.F) {
	f.Add("01:00-05:00", uint32(0), uint8(0))
	f.Add("22 to 2:30", uint32(1774744200), uint8(1)) // half an hour before the clocks go forward
	f.Add("2:15-2:45", uint32(1792888200), uint8(1))  // and back
	f.Add("0-24", uint32(5), uint8(2))
	var zones []*time.Location
	for _, name := range []string{"UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		require.NoError(f, err)
		zones = append(zones, zone)
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32, zone uint8) {
		w, err := ParseWindow(text)
		if err != nil {
			return
		}
		again, err := ParseWindow(w.String())
		require.NoError(t, err)
		require.Equal(t, w, again)

		now := time.Unix(int64(seconds), 0).In(zones[int(zone)%len(zones)])
		opens := w.NextOpen(now)
		require.WithinRange(t, opens, now, now.Add(26*time.Hour))
		if closes := w.Closes(now); opens.Equal(now) && !closes.IsZero() {
			require.WithinRange(t, closes, now.Add(time.Second), now.Add(26*time.Hour))
		}
	})
}
