// Package flow is how the handlers pass work to one another: it changes a
// record, then sends the messages that the change calls for. A message that is
// lost in between is sent again by the sweep.
package flow

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/metrics"
	"sinter/shared/names"
	"sinter/shared/pace/clock"
	"sinter/shared/queue"
	"sinter/shared/usage"
)

// DefaultDebounce is how long a burst of commits is gathered into one evaluation.
const DefaultDebounce = 10 * time.Second

// What asks for an evaluation.
const (
	OnCommit   = "commit"
	OnSchedule = "schedule"
	OnFollowUp = "follow-up"
)

// Flow is what every handler needs, on either host.
type Flow struct {
	Ledger ledger.Ledger
	Queue  queue.Sender
	Log    *slog.Logger
	Clock
	Metrics metrics.Sink
	// Prices and Megabytes, the memory of this worker, turn its time into a cost.
	Prices    usage.Prices
	Megabytes int
}

// Clock is the time, as tests can move it.
type Clock = clock.Clock

// RealClock is the system's clock.
var RealClock = clock.Real

// Evaluate makes sure that an evaluation of the table is due no sooner than
// earliest. One that is already queued serves if it is due by latest; otherwise
// one is queued for latest. choose picks both from the table's record.
func (f Flow) Evaluate(ctx context.Context, name names.Table, trigger string, choose func(ledger.Table) (earliest, latest time.Time)) error {
	var due, before time.Time
	record := f.Ledger.Table(name)
	_, err := record.Update(ctx, func(t *ledger.Table) error {
		earliest, latest := choose(*t)
		due = time.Time{}
		if !t.Queued.Before(earliest) && !t.Queued.After(latest) {
			return ledger.ErrKeep
		}
		before, due = t.Queued, latest
		t.Name, t.Queued = name, due
		return nil
	})
	if err != nil || due.IsZero() {
		return err
	}
	err = f.Queue.Send(ctx, queue.Evaluate, queue.Message{Table: name, Trigger: trigger}, due.Sub(f.Now()))
	if err != nil {
		// Otherwise a retry would take the evaluation for queued.
		_, undoErr := record.Update(ctx, func(t *ledger.Table) error {
			if !t.Queued.Equal(due) {
				return ledger.ErrKeep
			}
			t.Queued = before
			return nil
		})
		return errors.Join(err, undoErr)
	}
	return nil
}

// EvaluateAt queues an evaluation for a time, unless that is beyond a queue's reach: the sweep sees to those.
func (f Flow) EvaluateAt(ctx context.Context, name names.Table, trigger string, at time.Time) error {
	if at.Sub(f.Now()) > queue.MaxDelay {
		return nil
	}
	return f.Evaluate(ctx, name, trigger, func(ledger.Table) (time.Time, time.Time) { return at, at })
}

// Guard runs work on a table. A panic becomes its error, and the log gets the stack.
func (f Flow) Guard(table names.Table, work func() error) error {
	err := job.Catch(work)
	if crash, crashed := errors.AsType[job.Crash](err); crashed {
		f.Log.Error("crashed", "table", table, "error", crash.Cause, "stack", crash.Stack)
	}
	return err
}

// ReportFailure tells of a delivery that ended in an error.
func (f Flow) ReportFailure(d queue.Delivery, failure error) {
	m, _ := queue.Decode(d.Body) // if that fails, the failure says so
	f.Log.Error("message failed", "queue", d.Queue, "table", m.Table, "job", m.Job, "delivery", d.Count, "error", failure)
	f.Metrics.Record(metrics.About{"queue": string(d.Queue), "table": string(m.Table), "job": m.Job}, metrics.Values{metrics.MessagesFailed: 1})
}
