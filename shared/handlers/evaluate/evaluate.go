// Package evaluate resolves a table's policy, plans a bounded round of chunks,
// starts it, and records why it did or did not.
package evaluate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/flow"
	"sinter/shared/flow/jobs"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/notification"
	"sinter/shared/planner"
	"sinter/shared/queue"
)

// ErrBusy means that the table already has a job.
var ErrBusy = errors.New("another job is running on the table")

// Handler evaluates tables.
type Handler struct {
	jobs.Runner
	Catalog catalog.Catalog
}

// Request is one evaluation.
type Request struct {
	Table   names.Table
	Trigger string
	Mode    due.Mode
	// DryRun plans and changes nothing, not even sinter's own records.
	DryRun bool

	// The rest is for one-off commands.
	Options map[string]string
	Where   string
	// Began is when the command started. Files set aside before then are tried again.
	Began time.Time
	// Since limits planning to the partitions changed after a snapshot.
	Since *int64
	// Finished are the jobs whose outputs are not to be rewritten again.
	Finished []string
}

func (r Request) attended() bool { return r.Mode != due.Automatic }

// Outcome is what an evaluation found.
type Outcome struct {
	Decision ledger.Decision
	Round    planner.Round
	// Job is set if the verdict is Run.
	Job      job.Job
	Warnings []string
}

// Handle evaluates the table of a message. What is wrong with the table is
// recorded and retried later, so an error means only that state or queue failed.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	if m.Table.Database() == "" {
		return fmt.Errorf("the message names no table as db.table, but %q", m.Table)
	}
	outcome, err := h.Evaluate(ctx, Request{Table: m.Table, Trigger: m.Trigger})
	switch {
	case errors.Is(err, ErrBusy): // the job's end asks for another evaluation
		return nil
	case errors.Is(err, catalog.ErrNotFound):
		h.Log.Warn("table forgotten", "table", m.Table, "reason", err)
		return nil
	case err != nil || outcome.Decision.Next.IsZero():
		return err
	}
	return h.EvaluateAt(ctx, m.Table, flow.OnFollowUp, outcome.Decision.Next)
}

// Evaluate decides, and starts a job if there is work that may run.
func (h Handler) Evaluate(ctx context.Context, r Request) (Outcome, error) {
	began := h.Now()
	record, err := h.idleRecord(ctx, r)
	if err != nil {
		return Outcome{}, err
	}
	e := evaluation{Handler: h, Request: r, now: began, record: record}
	t, err := h.Catalog.Load(ctx, r.Table)
	if errors.Is(err, catalog.ErrNotFound) {
		if !r.DryRun {
			err = errors.Join(err, h.Forget(ctx, record))
		}
		return Outcome{}, err
	}
	if err == nil {
		e.record = learn(record, t)
		err = e.decide(ctx, t)
	}
	if err != nil {
		if errors.Is(ctx.Err(), context.Canceled) {
			return Outcome{}, err
		}
		e.fail(err)
	}
	if e.Decision.At = began; r.DryRun {
		return e.Outcome, nil
	}
	return e.Outcome, e.save(ctx, record)
}

// idleRecord returns the table's record, or ErrBusy.
func (h Handler) idleRecord(ctx context.Context, r Request) (ledger.Table, error) {
	record, err := h.Ledger.Table(r.Table).Get(ctx)
	if err == nil && record.Compaction.Active != "" && !r.DryRun {
		var running bool
		if running, err = h.Revive(ctx, record, r.attended()); running {
			return record, fmt.Errorf("%w: %s", ErrBusy, record.Compaction.Active)
		} else if err == nil {
			record, err = h.Ledger.Table(r.Table).Get(ctx)
		}
	}
	record.Name = r.Table
	return record, err
}

// learn brings a record up to date with the table. A new UUID is another table.
func learn(record ledger.Table, t *catalog.Table) ledger.Table {
	if uuid := t.Metadata.TableUUID().String(); uuid != record.UUID {
		record = ledger.Table{Name: t.Name, UUID: uuid}
	}
	record.Folder = notification.Folder(t.MetadataLocation)
	record.HadDeleteFiles = record.HadDeleteFiles || health.ShowsDeleteFiles(t.Metadata)
	return record
}

// save stores the evaluation and starts its job. before is the record as it was read.
func (e *evaluation) save(ctx context.Context, before ledger.Table) error {
	if err := e.register(ctx, before); err != nil {
		return err
	}
	starting := e.Decision.Verdict == ledger.Run
	if starting {
		if err := e.writePlans(ctx); err != nil {
			return err
		}
	}
	_, err := e.Ledger.Table(e.Table).Update(ctx, func(t *ledger.Table) error {
		if t.Compaction.Active != "" || !t.Compaction.Started.Equal(before.Compaction.Started) {
			return ErrBusy
		}
		queued := t.Queued
		*t = e.record
		t.Queued, t.Compaction.Decision = queued, before.Compaction.Decision
		// A manual command says nothing about what policy will do.
		if e.Mode != due.Manual {
			t.Evaluated, t.Compaction.Decision = e.now, e.Decision
		}
		return nil
	})
	if err != nil {
		e.Tidy(ctx, e.Job)
		return err
	}
	e.log(ctx, before.Compaction.Decision)
	if !starting {
		return nil
	}
	e.Job.Updated = e.Now()
	if err := e.Ledger.AddJob(ctx, e.Job); err != nil {
		return err
	}
	_, err = e.Change(ctx, e.Table, e.Job.ID, func(*job.Job) error { return nil })
	return err
}

// register lets events find the table by its folder.
func (e *evaluation) register(ctx context.Context, before ledger.Table) error {
	if e.record.Folder == before.Folder {
		return nil
	}
	err := errors.Join(
		e.Ledger.Database(e.Table.Database()).Set(ctx, e.Table.Database()),
		e.Ledger.Resident(e.record.Folder, e.Table).Set(ctx, e.Table),
		e.Ledger.Resident(before.Folder, e.Table).Delete(ctx),
	)
	if err != nil || e.attended() {
		return err
	}
	// Events could not find the table until now, so a commit since the load has gone unseen.
	return e.EvaluateAt(ctx, e.Table, flow.OnFollowUp, e.Now().Add(2*time.Second))
}

// log speaks when the decision changes, so that a busy table does not repeat itself.
func (e *evaluation) log(ctx context.Context, before ledger.Decision) {
	level := slog.LevelDebug
	switch {
	case e.attended():
	case e.Decision.Verdict == ledger.Blocked:
		level = slog.LevelError
	case e.Decision.Verdict == ledger.Run || e.Decision.Reason != before.Reason:
		level = slog.LevelInfo
	}
	log := e.Log.With("table", e.Table, "trigger", e.Trigger, "verdict", e.Decision.Verdict, "reason", e.Decision.Reason)
	if len(e.Warnings) > 0 {
		log = log.With("warnings", e.Warnings)
	}
	log.Log(ctx, level, "evaluated")
}
