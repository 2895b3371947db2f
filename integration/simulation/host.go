package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"sinter/shared/flow"
	"sinter/shared/flow/jobs"
	"sinter/shared/flow/stages"
	"sinter/shared/handlers/commit"
	"sinter/shared/handlers/compact"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/handlers/expire"
	"sinter/shared/handlers/oncommit"
	"sinter/shared/handlers/orphans"
	"sinter/shared/handlers/purge"
	"sinter/shared/handlers/sweep"
	"sinter/shared/ledger"
	"sinter/shared/queue"
	"sinter/shared/work"
)

const (
	hideFor = 11 * time.Minute
	maxSkew = 3 * time.Minute
)

// flow returns what an invocation is wired to, on a clock of its own.
func (a *actor) flow() flow.Flow {
	var skew time.Duration
	if a.skewed && a.chance(0.3) {
		skew = pick(a.random, -maxSkew, -20*time.Second, 20*time.Second, maxSkew)
		a.tally["fault: clock skew"]++
	}
	// No two steps of a real system happen at the same instant.
	now := func() time.Time { return time.Now().Add(skew + time.Duration(a.steps)*time.Microsecond) }
	var log slog.Handler = logWatch{slog.DiscardHandler, a}
	if a.trace != nil {
		log = slog.NewMultiHandler(log, slog.NewTextHandler(a.trace, nil))
	}
	return flow.Flow{Ledger: ledger.New(records{a}), Queue: sender{a}, Log: slog.New(log), Scope: scope, Clock: flow.Clock{Now: now, Sleep: flow.RealClock.Sleep}}
}

func (a *actor) handler(of queue.Name) queue.Handler {
	runner := jobs.Runner{Flow: a.flow(), Work: work.Area{Store: storage{a}, Folder: workFolder}}
	staged := stages.Runner{Runner: runner, Catalog: registry{a}}
	if a.chance(a.hurried) {
		staged.TurnLength = -1 // a turn then ends at its first chance
	}
	switch of {
	case queue.Sweep:
		return sweep.Handler{Runner: runner, Catalog: registry{a}, Recheck: time.Hour, BackOff: 24 * time.Hour}.Handle
	case queue.Evaluate:
		return evaluate.Handler{Runner: runner, Catalog: registry{a}}.Handle
	case queue.Commit:
		return commit.Handler{Runner: staged}.Handle
	case queue.Expire:
		return expire.Handler{Runner: staged}.Handle
	case queue.Orphans:
		return orphans.Handler{Runner: staged}.Handle
	case queue.Purge:
		return purge.Handler{Runner: staged}.Handle
	}
	return compact.Handler{Runner: runner, Storage: registry{a}.Storage, Limits: a.limits}.Handle
}

// deliver starts an invocation for the next message of a queue.
func (w *world) deliver(from queue.Name) {
	d, _ := w.queues.Receive(context.Background(), from, hideFor)
	w.spawn(string(from), func(ctx context.Context, a *actor) {
		working := ctx
		if w.hazards != nil && w.deadlines {
			var cancel context.CancelFunc
			working, cancel = context.WithTimeout(ctx, pick(w.random, 3*time.Second, 15*time.Second, 10*time.Minute, 10*time.Minute))
			defer cancel()
		}
		failure := d.Handle(working, func(ctx context.Context, m queue.Message) error {
			a.job = m.Job
			return a.handler(from)(ctx, m)
		})
		if errors.Is(failure, queue.ErrPanic) {
			w.fail(failure)
		}
		_ = a.do(ctx, opSettle, "", func(fault) error {
			if failure == nil {
				return w.queues.Done(ctx, *d)
			}
			w.trail("failed: %v", failure)
			return w.queues.Retry(ctx, *d, d.RetryDelay())
		})
	})
}

// announce sends the event for a new metadata file, whether or not its commit will land.
func (w *world) announce(location string) {
	if !strings.HasSuffix(location, ".metadata.json") {
		return
	}
	event := fmt.Appendf(nil, `{"Records":[{"eventName":"ObjectCreated:Put","s3":{"bucket":{"name":"lake"},"object":{"key":%q}}}]}`,
		url.QueryEscape(strings.TrimPrefix(location, lakeBucket)))
	f := none
	if w.hazards != nil && w.chance(0.2) {
		f = pick(w.random, lost, duplicated, delayed)
	}
	for _, late := range w.arrivals(f) {
		w.later(late, func() {
			w.spawn("oncommit", func(ctx context.Context, a *actor) {
				// An event that fails is one more that is lost.
				_ = oncommit.Handler{Flow: a.flow(), Debounce: flow.DefaultDebounce}.Handle(ctx, event)
			})
		})
	}
}

// sweep is a tick of the schedule.
func (w *world) sweep() { w.fail(w.queues.Send(context.Background(), queue.Sweep, queue.Message{}, 0)) }
