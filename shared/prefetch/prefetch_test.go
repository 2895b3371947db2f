package prefetch

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPanicInAFetchReachesTheLoopInItsTurn(t *testing.T) {
	var got []int
	defer func() {
		require.Contains(t, fmt.Sprint(recover()), "divide by zero")
		require.Equal(t, []int{2, 3, 6}, got)
	}()
	for n := range Ordered(t.Context(), slices.Values([]int{3, 2, 1, 0, -1}), 4, func(n int) int { return 6 / n }) {
		got = append(got, n)
	}
}

func TestAPanicAmongTheItemsReachesTheLoop(t *testing.T) {
	var got []int
	defer func() {
		require.Contains(t, fmt.Sprint(recover()), "no second item")
		require.Equal(t, []int{1}, got)
	}()
	items := func(yield func(int) bool) {
		yield(1)
		panic("no second item")
	}
	for n := range Ordered(t.Context(), items, 4, func(n int) int { return n }) {
		got = append(got, n)
	}
}

func TestCallsTogetherOverlapAndTheFirstErrorCounts(t *testing.T) {
	first, second := errors.New("first"), errors.New("second")
	meeting := make(chan struct{})
	err := Together(
		func() error { return nil },
		func() error {
			<-meeting
			return first
		},
		func() error {
			meeting <- struct{}{}
			return second
		},
	)
	require.Equal(t, first, err)
}

func TestAPanicAmongCallsTogetherReachesTheCaller(t *testing.T) {
	defer func() { require.Contains(t, fmt.Sprint(recover()), "no second call") }()
	_ = Together(func() error { return errors.New("first") }, func() error { panic("no second call") })
}
