package host

import (
	"context"
	"sync"

	"sinter/shared/queue"
)

// watchers tells those who wait for a job that this process has handled one of its messages.
type watchers struct {
	mu sync.Mutex
	// jobs has the id that each one waits for.
	jobs map[chan struct{}]string
}

// follow returns a channel that is ready once a message of the job has been handled since it was last read.
func (w *watchers) follow(id string) (handled <-chan struct{}, stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	signal := make(chan struct{}, 1)
	w.jobs[signal] = id
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.jobs, signal)
	}
}

// toldBy returns a handler that tells the watchers of each message's job.
func (w *watchers) toldBy(handle queue.Handler) queue.Handler {
	return func(ctx context.Context, m queue.Message) error {
		defer w.tell(m.Job)
		return handle(ctx, m)
	}
}

func (w *watchers) tell(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal, followed := range w.jobs {
		if followed != id {
			continue
		}
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
