package merge

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACrewDoesEveryItemAndEveryChoreOnce(t *testing.T) {
	for workers := range 5 {
		for items := range 6 {
			var done atomic.Int64
			c := newCrew(workers)
			require.NoError(t, c.run(t.Context(), items, func(i int) error {
				for range 100 {
					c.Do(func() { done.Add(1 << (8 * i)) })
				}
				return nil
			}))
			require.Equal(t, int64(100*(1<<(8*items)-1)/255), done.Load())
		}
	}
}

func TestACrewReportsAnErrorOrAPanicWhereverItArose(t *testing.T) {
	broken := errors.New("broken")
	require.ErrorIs(t, spread(t.Context(), 3, 10, func(int) error { return broken }), broken)

	c := newCrew(2)
	require.ErrorIs(t, c.run(t.Context(), 1, func(int) error {
		helped := make(chan struct{})
		for c.free.Load() == 0 {
			continue
		}
		c.Do(func() {
			defer close(helped)
			panic("in a chore")
		})
		<-helped
		return nil
	}), ErrCrashed)
}
