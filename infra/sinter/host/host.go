// Package host runs the handlers in one process: for `sinter serve`, the
// one-off commands and the demo.
package host

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/flow"
	"sinter/shared/flow/alerting"
	"sinter/shared/flow/jobs"
	"sinter/shared/flow/stages"
	"sinter/shared/handlers/commit"
	"sinter/shared/handlers/compact"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/handlers/expire"
	"sinter/shared/handlers/orphans"
	"sinter/shared/handlers/purge"
	"sinter/shared/handlers/sweep"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/metrics"
	"sinter/shared/names"
	"sinter/shared/queue"
	"sinter/shared/usage"
	"sinter/shared/work"
)

const (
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
	// Process is from Register. Without it, work is taken over only when its lease has run out.
	Process jobs.Process
	// Command is an id of the one-off command that the host runs. It is empty in a service.
	Command string
	// Workers is how many chunks run at once.
	Workers int
	// Deleters is how many batches are deleted at once; 0 means a default.
	Deleters int
	// Recheck is how long a table may go unevaluated when no event comes.
	Recheck time.Duration
	// BackOff is that of sweep.Handler.
	BackOff time.Duration
	// Scope is the tables that policy is applied to.
	Scope names.Scope
	// Memory is the bytes that the running steps must fit in; 0 means any number.
	Memory int64
	// SetMemoryLimit, unless it is nil, sets the process's soft limit: to nine tenths of Memory or, without
	// that, to what the running chunks are counted at.
	SetMemoryLimit func(bytes int64) int64
	// Drain is how long running steps may go on when the host stops.
	Drain time.Duration
	// IdlePoll is the longest wait before an empty queue is asked again; 0 means a short one.
	IdlePoll time.Duration
	// Deployment is what the sweep tells commands elsewhere.
	Deployment ledger.Deployment
	Metrics    metrics.Sink
	Prices     usage.Prices
	// Monitoring is that of sweep.Handler.
	Monitoring *sweep.Monitoring
	// Invoke, if set, wraps each call of a handler, as a benchmark does to give it Lambda's deadline.
	Invoke func(queue.Name, queue.Handler) queue.Handler
}

// Host is the handlers and their workers.
type Host struct {
	evaluate.Handler
	queues          queue.Queue
	consumers       map[queue.Name]*consumer
	memory          *budget
	drain, idlePoll time.Duration
	reported        *reported
	watchers        *watchers
	alerter         alerting.Alerter
}

// New wires the handlers. Nothing runs until Start is called.
func New(c Config) *Host {
	h := &Host{
		queues:   c.Queue,
		memory:   newBudget(c.Memory, c.SetMemoryLimit),
		drain:    c.Drain,
		idlePoll: cmp.Or(c.IdlePoll, pollInterval),
		reported: &reported{},
		watchers: &watchers{jobs: map[chan struct{}]string{}},
	}
	c.Process.ID = cmp.Or(c.Process.ID, job.NewOwner())
	runner := jobs.Runner{
		Flow:    flow.Flow{Ledger: c.Ledger, Queue: h, Log: c.Log, Clock: flow.RealClock, Scope: c.Scope, Metrics: c.Metrics, Prices: c.Prices},
		Work:    c.Work,
		Process: c.Process,
	}
	h.Handler = evaluate.Handler{Runner: runner, Catalog: c.Catalog}
	sweeps := sweep.Handler{Runner: runner, Catalog: c.Catalog, Recheck: c.Recheck, BackOff: c.BackOff, Deployment: c.Deployment, Monitoring: c.Monitoring}
	h.alerter = sweeps.Alerter()
	chunks := compact.Handler{Runner: runner, Storage: c.Catalog.Storage}
	staged := stages.Runner{Runner: runner, Catalog: c.Catalog, Command: c.Command}
	chunkSlots := make(slots, c.Workers) // both sizes share the workers
	h.consumers = map[queue.Name]*consumer{
		queue.Sweep:        newConsumer(sweeps.Handle, make(slots, 1)),
		queue.Evaluate:     newConsumer(h.Handle, make(slots, metadataWorkers)),
		queue.Compact:      newConsumer(chunks.Handle, chunkSlots),
		queue.CompactLarge: newConsumer(chunks.Handle, chunkSlots),
		queue.Commit:       newConsumer(commit.Handler{Runner: staged}.Handle, make(slots, metadataWorkers)),
		queue.Expire:       newConsumer(expire.Handler{Runner: staged}.Handle, make(slots, c.Workers)),
		queue.Orphans:      newConsumer(orphans.Handler{Runner: staged}.Handle, make(slots, c.Workers)),
		queue.Purge:        newConsumer(purge.Handler{Runner: staged}.Handle, make(slots, cmp.Or(c.Deleters, deleters))),
	}
	for name, consumer := range h.consumers {
		if c.Invoke != nil {
			consumer.handle = c.Invoke(name, consumer.handle)
		}
		consumer.handle = h.watchers.toldBy(consumer.handle)
	}
	return h
}

// Send queues a message, and wakes its consumer.
func (h *Host) Send(ctx context.Context, to queue.Name, m queue.Message, delay time.Duration) error {
	err := h.queues.Send(ctx, to, m, delay)
	if c := h.consumers[to]; c != nil { // dead letters have none
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
	return err
}
