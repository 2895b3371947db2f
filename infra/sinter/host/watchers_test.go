package host

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/queue"
)

func TestAWatcherHearsOfItsOwnJobOnceAMessageIsHandled(t *testing.T) {
	w := &watchers{jobs: map[chan struct{}]string{}}
	own, stop := w.follow("own")
	other, _ := w.follow("other")
	var during int
	handle := w.toldBy(func(context.Context, queue.Message) error {
		during = len(own)
		return nil
	})

	require.NoError(t, handle(t.Context(), queue.Message{Job: "own"}))
	require.Zero(t, during)
	require.NoError(t, handle(t.Context(), queue.Message{Job: "own"}), "a busy watcher holds up no worker")
	require.Len(t, own, 1)
	require.Empty(t, other)

	<-own
	stop()
	require.NoError(t, handle(t.Context(), queue.Message{Job: "own"}))
	require.Empty(t, own)
}
