package host

import (
	"context"
	"errors"
	"time"

	"github.com/dustin/go-humanize/english"

	"sinter/shared/due"
	"sinter/shared/flow/tasks"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
)

// Report is what a one-off command did for one task of a table.
type Report struct {
	// First is the evaluation that the command began with.
	First evaluate.Outcome
	// Jobs are the finished rounds, and Purges what deleted the files that they left dead, or will.
	Jobs, Purges []job.Job
}

// Attend evaluates a task and sees its jobs through, round after round, until
// a second run would find nothing to do. The host must be started.
func (h *Host) Attend(ctx context.Context, kind job.Kind, r evaluate.Request, progress func(text string)) (Report, error) {
	var report Report
	t, err := tasks.Find(kind)
	if err != nil {
		return report, err
	}
	err = h.rounds(ctx, t, r, &report, progress)
	for _, j := range report.Jobs {
		for _, id := range j.Purges {
			purge, purgeErr := h.watch(ctx, j.Table, id, progress)
			report.Purges = append(report.Purges, purge)
			err = errors.Join(err, purgeErr)
		}
	}
	if err != nil || report.First.Decision.Verdict == ledger.Blocked {
		return report, err
	}
	// A clean-up command also finishes what an earlier one left, as when it was killed.
	if t.Removes == task.Files && r.Mode == due.Manual {
		earlier, err := h.PurgeDue(ctx, r, progress)
		report.Purges = append(report.Purges, earlier...)
		return report, err
	}
	return report, nil
}

// PurgeDue sees through the purges of a table whose grace period is over. A dry run only tells of them.
func (h *Host) PurgeDue(ctx context.Context, r evaluate.Request, progress func(string)) ([]job.Job, error) {
	table := r.Table
	if paused, err := h.Ledger.Paused(ctx, table); paused != "" || err != nil {
		return nil, err
	}
	files, err := h.Ledger.Real().DueForDeletion(ctx, table, h.Now())
	if err != nil {
		return nil, err
	}
	switch left := english.Plural(int(files.Count), "file", "") + " that an earlier clean-up left"; {
	case files.Count > 0 && r.DryRun:
		progress("would also delete " + left)
	case files.Count > 0 && r.Confirm != nil:
		if err := r.Confirm("deleting " + left); err != nil {
			return nil, err
		}
	}
	purges, err := h.RevivePurges(ctx, true, func(t names.Table) bool { return t == table })
	for i := 0; i < len(purges) && err == nil; i++ {
		purges[i], err = h.watch(ctx, table, purges[i].ID, progress)
	}
	return purges, err
}

func (h *Host) rounds(ctx context.Context, t task.Task, r evaluate.Request, report *Report, progress func(string)) error {
	r.Began = h.Now()
	for {
		outcome, err := h.evaluateWhenReady(ctx, t.Kind, r, progress)
		if len(report.Jobs) == 0 {
			report.First = outcome
		} else if err == nil && outcome.Decision.Verdict == ledger.Blocked {
			err = errors.New(outcome.Decision.Reason)
		}
		if err != nil || outcome.Decision.Verdict != ledger.Run {
			return err
		}
		onlySearches := outcome.Job.Cleanup != nil && outcome.Job.Cleanup.DryRun
		if r.Confirm == nil || onlySearches { // otherwise the confirmation has said it
			progress(outcome.Decision.Reason)
		}
		finished, err := h.watch(ctx, r.Table, outcome.Job.ID, progress)
		report.Jobs = append(report.Jobs, finished)
		if err != nil || !t.Continues(&r.Order, finished) {
			return err
		}
		r.Confirm = nil
	}
}

// briefWait is how long a pass stays for work that is about to be due, as when writers seem to have just finished.
const briefWait = 30 * time.Second

func (h *Host) evaluateWhenReady(ctx context.Context, kind job.Kind, r evaluate.Request, progress func(string)) (evaluate.Outcome, error) {
	outcome, err := h.evaluateWhenFree(ctx, kind, r, progress)
	d := outcome.Decision
	wait := d.Next.Sub(h.Now())
	if err != nil || d.Verdict != ledger.Skip || d.Next.IsZero() || wait > briefWait {
		return outcome, err
	}
	if err := h.Sleep(ctx, wait); err != nil {
		return outcome, err
	}
	return h.evaluateWhenFree(ctx, kind, r, progress)
}

func (h *Host) evaluateWhenFree(ctx context.Context, kind job.Kind, r evaluate.Request, progress func(string)) (evaluate.Outcome, error) {
	for told := false; ; told = true {
		outcome, err := h.Evaluate(ctx, kind, r)
		if !errors.Is(err, evaluate.ErrBusy) {
			return outcome, err
		}
		if !told {
			progress("waiting: " + err.Error())
		}
		if err := h.Sleep(ctx, time.Second); err != nil {
			return outcome, err
		}
	}
}
