// Package host runs the handlers in one process: for `sinter serve`, the
// one-off commands and the demo.
package host

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/flow"
	"sinter/shared/flow/jobs"
	"sinter/shared/flow/stages"
	"sinter/shared/handlers/commit"
	"sinter/shared/handlers/compact"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/handlers/expire"
	"sinter/shared/handlers/orphans"
	"sinter/shared/handlers/purge"
	"sinter/shared/handlers/sweep"
	"sinter/shared/ledger"
	"sinter/shared/metrics"
	"sinter/shared/queue"
	"sinter/shared/usage"
	"sinter/shared/work"
)

const (
	pollInterval = 250 * time.Millisecond
	// hideFor outlasts most steps. A longer one is delivered twice, which handlers allow for.
	hideFor = 15 * time.Minute
	// metadataWorkers is how many tables are evaluated, and how many committed, at once.
	metadataWorkers = 4
	deleters        = 8
)

// Config is what a host runs on.
type Config struct {
	Catalog catalog.Catalog
	Ledger  ledger.Ledger
	Queue   queue.Queue
	Work    work.Area
	Log     *slog.Logger
	// Workers is how many chunks run at once.
	Workers int
	// Deleters is how many batches are deleted at once; 0 means a default.
	Deleters int
	// Recheck is how long a table may go unevaluated when no event comes.
	Recheck time.Duration
	// Deployment is what the sweep tells commands elsewhere.
	Deployment ledger.Deployment
	Metrics    metrics.Sink
	Prices     usage.Prices
	// Invoke, if set, wraps each call of a handler, as a benchmark does to give it Lambda's deadline.
	Invoke func(queue.Name, queue.Handler) queue.Handler
}

// Host is the handlers and their workers.
type Host struct {
	evaluate.Handler
	queues    queue.Queue
	consumers map[queue.Name]*consumer
}

type consumer struct {
	handle queue.Handler
	// slots has room for as many messages as may be handled at once.
	slots chan struct{}
	wake  chan struct{}
}

// New wires the handlers. Nothing runs until Start is called.
func New(c Config) *Host {
	h := &Host{queues: c.Queue}
	runner := jobs.Runner{Flow: flow.Flow{Ledger: c.Ledger, Queue: h, Log: c.Log, Clock: flow.RealClock, Metrics: c.Metrics, Prices: c.Prices}, Work: c.Work}
	h.Handler = evaluate.Handler{Runner: runner, Catalog: c.Catalog}
	consume := func(handle queue.Handler, slots chan struct{}) *consumer {
		return &consumer{handle, slots, make(chan struct{}, 1)}
	}
	chunks, chunkSlots := compact.Handler{Runner: runner, Storage: c.Catalog.Storage}, make(chan struct{}, c.Workers)
	staged := stages.Runner{Runner: runner, Catalog: c.Catalog}
	h.consumers = map[queue.Name]*consumer{
		queue.Sweep:        consume(sweep.Handler{Runner: runner, Catalog: c.Catalog, Recheck: c.Recheck, Deployment: c.Deployment}.Handle, make(chan struct{}, 1)),
		queue.Evaluate:     consume(h.Handle, make(chan struct{}, metadataWorkers)),
		queue.Compact:      consume(chunks.Handle, chunkSlots),
		queue.CompactLarge: consume(chunks.Handle, chunkSlots),
		queue.Commit:       consume(commit.Handler{Runner: staged}.Handle, make(chan struct{}, metadataWorkers)),
		queue.Expire:       consume(expire.Handler{Runner: staged}.Handle, make(chan struct{}, c.Workers)),
		queue.Orphans:      consume(orphans.Handler{Runner: staged}.Handle, make(chan struct{}, c.Workers)),
		queue.Purge:        consume(purge.Handler{Runner: staged}.Handle, make(chan struct{}, cmp.Or(c.Deleters, deleters))),
	}
	for name, consumer := range h.consumers {
		if c.Invoke != nil {
			consumer.handle = c.Invoke(name, consumer.handle)
		}
	}
	return h
}

// Send queues a message, and wakes its consumer.
func (h *Host) Send(ctx context.Context, to queue.Name, m queue.Message, delay time.Duration) error {
	err := h.queues.Send(ctx, to, m, delay)
	select {
	case h.consumers[to].wake <- struct{}{}:
	default:
	}
	return err
}

// Start handles messages in the background. stop interrupts the handlers and waits for them.
func (h *Host) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for name, c := range h.consumers {
		running.Go(func() {
			for ctx.Err() == nil {
				if !h.startNext(ctx, name, c, &running) {
					select {
					case <-ctx.Done():
					case <-c.wake:
					case <-time.After(pollInterval):
					}
				}
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// startNext waits for a free slot, and reports whether there was a message for it.
func (h *Host) startNext(ctx context.Context, from queue.Name, c *consumer, running *sync.WaitGroup) bool {
	select {
	case c.slots <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	// A message taken during shutdown would stay hidden; let deliver hand it back.
	delivery, err := h.queues.Receive(context.WithoutCancel(ctx), from, hideFor)
	if delivery == nil {
		if <-c.slots; err != nil {
			h.Log.Error("cannot receive", "queue", from, "error", err)
		}
		return false
	}
	running.Go(func() {
		defer func() { <-c.slots }()
		h.deliver(ctx, *delivery, c.handle)
	})
	return true
}

func (h *Host) deliver(ctx context.Context, d queue.Delivery, handle queue.Handler) {
	failure := d.Handle(ctx, handle)
	interrupted := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	var err error
	switch {
	case failure == nil:
		err = h.queues.Done(ctx, d)
	case interrupted:
		err = h.queues.Retry(ctx, d, 0)
	default:
		h.ReportFailure(d, failure)
		err = h.queues.Retry(ctx, d, d.RetryDelay())
	}
	if err != nil {
		h.Log.Error("cannot settle a message", "queue", d.Queue, "error", err)
	}
}
