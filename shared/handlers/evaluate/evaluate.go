// Package evaluate resolves a table's policy, plans bounded work for each of
// its tasks, starts that, and records why it did or did not.
package evaluate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/checkup"
	"sinter/shared/due"
	"sinter/shared/flow"
	"sinter/shared/flow/jobs"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/ledger"
	"sinter/shared/levels"
	"sinter/shared/manifests"
	"sinter/shared/names"
	"sinter/shared/notification"
	"sinter/shared/planner"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/usage"
)

// ErrBusy means that the table has a job that the task must wait for.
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

	// The rest is for one-off commands.
	DryRun bool
	// Confirm is asked before a job that deletes is started. Its error ends the evaluation.
	Confirm func(plan string) error
	job.Order
}

// commanded reports whether a person asked, and not policy.
func (r Request) commanded() bool { return r.Mode != due.Automatic }

// Outcome is what the evaluation of one task found.
type Outcome struct {
	Kind     job.Kind
	Decision ledger.Decision
	// Round is the plan of a compaction, and Rewrite that of a manifest rewrite.
	Round   planner.Round
	Rewrite manifests.Rewrite
	// Cutoff is lifecycle's, and Preview what a command's dry run found in each chunk.
	Cutoff  time.Time
	Preview []job.Aged
	// Job is set if the verdict is Run.
	Job      job.Job
	Warnings []string
}

// Handle evaluates every task of the table that a message names. What is wrong with
// the table is recorded and retried later, so an error means only that state or queue failed.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	if m.Table.Database() == "" {
		return fmt.Errorf("the message names no table as db.table, but %q", m.Table)
	}
	v := visit{Handler: h, Request: Request{Table: m.Table, Trigger: m.Trigger}}
	var err error
	v.before, err = h.Ledger.Table(m.Table).Get(ctx)
	for _, kind := range job.Tasks {
		if err == nil && v.before.Submitted[kind].Open() {
			err = h.advance(ctx, v.before, kind)
			if err == nil {
				v.before, err = h.Ledger.Table(m.Table).Get(ctx)
			}
		}
	}
	if err == nil {
		err = v.evaluate(ctx, job.Tasks)
	}
	if errors.Is(err, catalog.ErrNotFound) {
		h.Log.Warn("table forgotten", "table", m.Table, "reason", err)
		return nil
	}
	if next := v.nextLook(); err == nil && !next.IsZero() {
		return h.EvaluateAt(ctx, m.Table, flow.OnFollowUp, next)
	}
	return err
}

// Evaluate decides on one task for a command, and starts its job if there is work that may run.
func (h Handler) Evaluate(ctx context.Context, kind job.Kind, r Request) (Outcome, error) {
	record, err := h.Ledger.Table(r.Table).Get(ctx)
	if err != nil {
		return Outcome{Kind: kind}, err
	}
	v := visit{Handler: h, Request: r, before: record}
	// A command calls this itself, where a panic would end its pass over the other tables.
	if err := job.Catch(func() error { return v.evaluate(ctx, []job.Kind{kind}) }); err != nil {
		return Outcome{Kind: kind}, err
	}
	if len(v.evaluations) == 0 {
		return Outcome{Kind: kind}, ErrBusy
	}
	return v.evaluations[0].Outcome, nil
}

// visit is one look at a table, for some of its tasks.
type visit struct {
	Handler
	Request
	// submission is set if the service does the task for a person.
	submission *ledger.Submission
	now        time.Time
	meter      *usage.Meter
	// before is the table's record as it was read, and record as it will be saved.
	before, record ledger.Table
	running        map[job.Kind]*job.Job
	evaluations    []*evaluation
	renamed        bool
}

// nextLook is the earliest time after this visit at which a task wants another, or zero. A task with
// a running job keeps its old decision, whose time would bring one evaluation after another without a pause.
func (v *visit) nextLook() (next time.Time) {
	for _, kind := range job.Tasks {
		if at := v.record.Task(kind).Decision.Next; at.After(v.now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next
}

// attended reports whether a command's own process sees the job through.
func (v *visit) attended() bool { return v.commanded() && v.submission == nil }

func (v *visit) evaluate(ctx context.Context, kinds []job.Kind) error {
	v.now = v.Now()
	ctx, v.meter = usage.Start(ctx)
	if err := v.read(ctx, kinds); err != nil {
		return err
	}
	paused, err := v.Ledger.Paused(ctx, v.Table)
	if err != nil {
		return err
	}
	if blocker := v.blocker(kinds[0]); blocker != nil && v.commanded() && paused == "" {
		return fmt.Errorf("%w: %s", ErrBusy, blocker.ID)
	}
	var t *catalog.Table
	var facts due.Facts
	failure := v.Guard(v.Table, func() (err error) {
		t, facts, err = v.load(ctx)
		return err
	})
	if errors.Is(failure, catalog.ErrNotFound) {
		return errors.Join(failure, v.Forget(ctx, v.before))
	}
	if v.renamed { // and has brought its pause along
		paused, err = v.Ledger.Paused(ctx, v.Table)
		if err != nil {
			return err
		}
	}
	err = v.Guard(v.Table, func() error { return v.measure(ctx, t, facts.Policy, failure) })
	if errors.As(err, new(job.Crash)) {
		failure = err
		err = v.measure(ctx, t, facts.Policy, failure)
	}
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		e := &evaluation{visit: v, Outcome: Outcome{Kind: kind, Warnings: facts.Policy.Warnings}, task: v.record.Task(kind)}
		err := failure
		if kind == job.Lifecycle && (failure != nil || paused != "") && v.Mode != due.Manual && e.task.Decision.Verdict == "" {
			v.evaluations = append(v.evaluations, e) // the table has never had it, and the other tasks say what is wrong
			continue
		}
		if paused != "" {
			e.pause(paused)
			v.evaluations = append(v.evaluations, e)
			continue
		}
		if blocker := v.blocker(kind); blocker != nil && (kind != job.Lifecycle || facts.Policy.HasLifecycle() || blocker.Kind == kind) {
			e.waitFor(blocker)
		} else {
			facts.Task = *e.task
			if err == nil {
				err = v.Guard(v.Table, func() error { return e.decide(ctx, t, facts) })
			}
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			if err != nil {
				e.fail(err)
			}
		}
		if e.Job.ID != "" {
			e.Job.Policy = customized(facts.Policy)
			e.Job.More = e.Round.More || e.Rewrite.More
			e.Job.Sorts = e.Round.Sorts
		}
		e.Decision.At, v.evaluations = v.now, append(v.evaluations, e)
		if deletes := e.Job.Cleanup != nil && !e.Job.Cleanup.DryRun || e.Job.Kind == job.Lifecycle; deletes && v.Confirm != nil {
			if err := v.Confirm(e.Decision.Reason); err != nil {
				return err
			}
		}
	}
	return v.save(ctx)
}

// read looks after the jobs that could hold up these tasks, and brings the record up to date with that.
func (v *visit) read(ctx context.Context, kinds []job.Kind) (err error) {
	v.running = map[job.Kind]*job.Job{}
	if len(kinds) == 1 {
		kinds = kinds[0].Rivals()
	}
	var closed bool
	for _, kind := range kinds {
		v.running[kind], err = v.ReviveTask(ctx, v.before, kind, v.attended())
		if err != nil {
			return err
		}
		closed = closed || v.running[kind] == nil && v.before.Task(kind).Active != ""
	}
	if closed {
		v.before, err = v.Ledger.Table(v.Table).Get(ctx)
	}
	v.before.Name = v.Table
	v.record = v.before
	return err
}

func (v *visit) blocker(kind job.Kind) *job.Job {
	for _, rival := range kind.Rivals() {
		if j := v.running[rival]; j != nil {
			return j
		}
	}
	return nil
}

// load brings the record up to date with the table, and resolves its policy.
func (v *visit) load(ctx context.Context) (*catalog.Table, due.Facts, error) {
	t, err := v.Catalog.Load(ctx, v.Table)
	if err != nil {
		return nil, due.Facts{}, err
	}
	m := t.Metadata
	if uuid := m.TableUUID().String(); uuid != v.record.UUID {
		if err := v.EndStranded(ctx, t.Name); err != nil {
			return nil, due.Facts{}, err
		}
		v.renamed, err = levels.Follow(ctx, v.Ledger, v.Catalog, t, v.now)
		if err != nil {
			return nil, due.Facts{}, err
		}
		// It is another table. The jobs that the old one's record names end by themselves.
		v.record = ledger.Table{Name: t.Name, UUID: uuid}
		for _, kind := range job.Tasks {
			v.record.Task(kind).Active = v.before.Task(kind).Active
		}
	}
	v.record.Folder, v.record.Site = notification.Folder(t.MetadataLocation), layout.SiteOf(m.Location(), m.Properties())
	v.record.HadDeleteFiles = v.record.HadDeleteFiles || health.ShowsDeleteFiles(m)
	p, err := levels.Resolve(ctx, v.Ledger, v.Catalog, t)
	return t, due.Facts{Policy: p, MergeOnRead: health.IsMergeOnRead(m, v.record.HadDeleteFiles), Mode: v.Mode, Now: v.now}, err
}

// measure puts the table's figures in the record. One that cannot be loaded ranks first.
func (v *visit) measure(ctx context.Context, t *catalog.Table, p policy.Policy, failure error) (err error) {
	if failure != nil {
		v.record.Figures = ledger.Figures{At: v.now, Counts: v.record.Figures.Counts, Problem: job.Shorten(failure.Error())}
		return nil
	}
	v.record.Figures, err = checkup.Examiner{Ledger: v.Ledger, Now: v.now}.Figures(ctx, t, p, v.record)
	return err
}
