// Package queuetest is the contract that every queue.Queue passes.
package queuetest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/queue"
)

// Run tests empty queues.
func Run(t *testing.T, q queue.Queue) {
	ctx := t.Context()
	message := queue.Message{Table: "db.`é <&>`", Job: "job", Chunk: 3}
	poll := func(t *testing.T, from queue.Name, hide time.Duration) *queue.Delivery {
		d, err := q.Receive(ctx, from, hide)
		require.NoError(t, err)
		return d
	}
	await := func(t *testing.T, from queue.Name, hide time.Duration) queue.Delivery {
		for range 600 {
			if d := poll(t, from, hide); d != nil {
				return *d
			}
			time.Sleep(50 * time.Millisecond)
		}
		require.FailNow(t, "no message arrived")
		return queue.Delivery{}
	}

	t.Run("a message reaches its own queue and one receiver", func(t *testing.T) {
		require.NoError(t, q.Send(ctx, queue.Evaluate, message, 0))
		require.Nil(t, poll(t, queue.Sweep, time.Hour))
		d := await(t, queue.Evaluate, time.Hour)
		got, err := queue.Decode(d.Body)
		require.NoError(t, err)
		want := message
		want.Queue = queue.Evaluate
		require.Equal(t, want, got)
		require.Nil(t, poll(t, queue.Evaluate, time.Hour))
	})

	t.Run("a delayed message waits", func(t *testing.T) {
		require.NoError(t, q.Send(ctx, queue.Sweep, message, queue.MaxDelay))
		require.Nil(t, poll(t, queue.Sweep, time.Hour))
	})

	t.Run("an unanswered message returns, and a finished one does not", func(t *testing.T) {
		require.NoError(t, q.Send(ctx, queue.Compact, message, 0))
		require.Equal(t, 1, await(t, queue.Compact, time.Second).Count)
		second := await(t, queue.Compact, time.Second)
		require.Equal(t, 2, second.Count)
		require.NoError(t, q.Done(ctx, second))
		time.Sleep(1200 * time.Millisecond)
		require.Nil(t, poll(t, queue.Compact, time.Hour))
	})

	t.Run("a message that keeps failing becomes a dead letter", func(t *testing.T) {
		require.NoError(t, q.Send(ctx, queue.Commit, message, 0))
		for range queue.MaxDeliveries {
			require.NoError(t, q.Retry(ctx, await(t, queue.Commit, time.Hour), 0))
		}
		require.Nil(t, poll(t, queue.Commit, time.Hour))
		require.NoError(t, q.Send(ctx, queue.Dead, queue.Message{Queue: queue.Compact}, 0))
		dead := func(remove bool) (from []queue.Name) {
			require.NoError(t, queue.EachDead(ctx, q, 10, func(d queue.Delivery) bool {
				m, err := queue.Decode(d.Body)
				require.NoError(t, err)
				from = append(from, m.Queue)
				return remove
			}))
			return from
		}
		require.ElementsMatch(t, []queue.Name{queue.Commit, queue.Compact}, dead(false))
		require.ElementsMatch(t, []queue.Name{queue.Commit, queue.Compact}, dead(true))
		require.Empty(t, dead(true))
	})
}

// RunFailures tests that errors name the operation and the queue. A cancelled context must stop q.
func RunFailures(t *testing.T, q queue.Queue) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check := func(err error, operation string) {
		t.Helper()
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorContains(t, err, operation+" the purge queue: ")
		require.Equal(t, 1, strings.Count(err.Error(), "purge"), err)
	}
	check(q.Send(ctx, queue.Purge, queue.Message{}, 0), "send to")
	_, err := q.Receive(ctx, queue.Purge, time.Hour)
	check(err, "receive from")
	d := queue.Delivery{Queue: queue.Purge, Receipt: "receipt"}
	check(q.Done(ctx, d), "remove a message from")
	check(q.Retry(ctx, d, 0), "hand a message back to")
}
