package pace

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/ledger"
	"sinter/shared/objects"
	"sinter/shared/pace/clock"
	"sinter/shared/sqlitefile"
	"sinter/shared/state/sqlitestate"
)

// world is the record and the clock that workers share. Sleeping moves the clock.
type world struct {
	record  ledger.Record[ledger.Pace]
	elapsed time.Duration
}

func newWorld(t *testing.T) *world {
	db, err := sqlitefile.OpenInMemory()
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	store, err := sqlitestate.New(t.Context(), db)
	require.NoError(t, err)
	return &world{record: ledger.New(store).Pace()}
}

func (w *world) worker(perSecond int) *Pacer {
	start := time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)
	return &Pacer{Record: w.record, PerSecond: perSecond, Clock: clock.Clock{
		Now: func() time.Time { return start.Add(w.elapsed) },
		Sleep: func(_ context.Context, d time.Duration) error {
			w.elapsed += d
			return nil
		},
	}}
}

func succeed() error { return nil }

func TestTheCapIsSharedByAllWorkers(t *testing.T) {
	for _, c := range []struct {
		name               string
		workers, perSecond int
		// took is the time from the first of 21 requests to the last.
		took time.Duration
	}{
		{"no cap", 3, 0, 0},
		{"one worker", 1, 10, 2 * time.Second},
		{"three workers go no faster", 3, 10, 2 * time.Second},
		{"a high cap, whose turns are taken in blocks", 1, 100, 200 * time.Millisecond},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			var workers []*Pacer
			for range c.workers {
				workers = append(workers, w.worker(c.perSecond))
			}
			for i := range 21 {
				require.NoError(t, workers[i%c.workers].Do(t.Context(), succeed))
			}
			require.Equal(t, c.took, w.elapsed)
		})
	}
}

func TestUnusedTurnsMakeNoBurst(t *testing.T) {
	w := newWorld(t)
	worker := w.worker(100)
	require.NoError(t, worker.Do(t.Context(), succeed))
	w.elapsed = time.Minute
	for range 5 {
		require.NoError(t, worker.Do(t.Context(), succeed))
	}
	require.Equal(t, time.Minute+40*time.Millisecond, w.elapsed)
}

func TestAFailedRequest(t *testing.T) {
	denied := errors.New("denied")
	for _, c := range []struct {
		name     string
		failure  error
		failures int
		tries    int
		paused   time.Duration
		err      error
	}{
		{"is tried again after a pause, if the store is overloaded", objects.ErrBusy, 1, 2, time.Second, nil},
		{"with a pause that doubles", objects.ErrBusy, 3, 4, 7 * time.Second, nil},
		{"but not for ever", objects.ErrBusy, 99, maxTries, 31 * time.Second, objects.ErrBusy},
		{"and not after any other error", denied, 1, 1, 0, denied},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			var tries int
			err := w.worker(1000).Do(t.Context(), func() error {
				tries++
				if tries <= c.failures {
					return c.failure
				}
				return nil
			})
			require.ErrorIs(t, err, c.err)
			require.Equal(t, c.tries, tries)
			require.Equal(t, c.paused, w.elapsed)
		})
	}
}

func TestOneWorkersPauseHoldsTheOthers(t *testing.T) {
	for _, perSecond := range []int{0, 10} {
		w := newWorld(t)
		require.NoError(t, w.worker(perSecond).pause(t.Context()))
		require.NoError(t, w.worker(perSecond).Do(t.Context(), succeed))
		require.Equal(t, firstPause, w.elapsed)
	}
}

func TestAListingGoesOnWhereAnOverloadedStoreEndedIt(t *testing.T) {
	all := []string{"a", "b", "c", "d", "e", "f", "g", "h"} // more pages than a request has tries
	onePageThenBusy := func(after string) objects.Pages {
		return func(yield func([]objects.Object, error) bool) {
			for _, location := range all {
				if location > after {
					_ = yield([]objects.Object{{Location: location}}, nil) && yield(nil, objects.ErrBusy)
					return
				}
			}
		}
	}
	var listed []string
	for page, err := range newWorld(t).worker(0).List(t.Context(), onePageThenBusy) {
		require.NoError(t, err)
		listed = append(listed, page[0].Location)
	}
	require.Equal(t, all, listed)
}
