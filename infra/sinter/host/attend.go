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
	// Resumed are the jobs of an ended process that the command finished before its own.
	Resumed []job.Job
	// measured is set if an evaluation has stored the table's figures since the last of those jobs.
	measured bool
}

// Attend evaluates a task and sees its jobs through, round after round, until
// a second run would find nothing to do. The host must be started.
func (h *Host) Attend(ctx context.Context, kind job.Kind, r evaluate.Request, progress func(text string)) (Report, error) {
	var report Report
	t, err := tasks.Find(kind)
	if err != nil {
		return report, err
	}
	if r.Cancels == nil {
		r.Cancels, err = h.Cancels(ctx, r.Table)
		if err != nil {
			return report, err
		}
	}
	if err := h.confirmResume(ctx, t, r); err != nil {
		return report, err
	}
	// A clean-up command also finishes what an earlier one left, as when it was killed.
	finishesPurges := t.Removes == task.Files && r.Mode == due.Manual
	if finishesPurges {
		err = h.roundsAfterPurges(ctx, t, r, &report, progress)
	} else {
		err = h.rounds(ctx, t, r, &report, progress)
	}
	h.reported.moveTo(&report, r.Table, kind)
	h.measureAfter(ctx, r, report)
	for _, j := range report.Jobs {
		purges, purgeErr := h.watchPurges(ctx, j.Table, j.Purges, progress)
		report.Purges = append(report.Purges, purges...)
		err = errors.Join(err, purgeErr)
	}
	if err != nil || !finishesPurges || report.First.Decision.Verdict == ledger.Blocked {
		return report, err
	}
	earlier, err := h.PurgeDue(ctx, r, progress)
	report.Purges = append(report.Purges, earlier...)
	return report, err
}

// measureAfter stores the table's figures as the jobs have left it, since no service may be there to do so.
func (h *Host) measureAfter(ctx context.Context, r evaluate.Request, report Report) {
	if r.DryRun || report.measured || len(report.Jobs)+len(report.Resumed) == 0 || ctx.Err() != nil {
		return
	}
	if err := h.Measure(ctx, r.Table); err != nil {
		h.Log.Warn("cannot update the table's figures", "table", r.Table, "error", err)
	}
}

// Cancels returns the value for a request that begins now. Several requests that share it end together.
func (h *Host) Cancels(ctx context.Context, table names.Table) (map[job.Kind]int, error) {
	record, err := h.Ledger.Real().Table(table).Get(ctx)
	if record.Cancels == nil {
		return map[job.Kind]int{}, err
	}
	return record.Cancels, err
}

// errPurgesFirst ends an evaluation before it starts its job.
var errPurgesFirst = errors.New("earlier purges are due")

// roundsAfterPurges deletes what is due before it starts a clean-up, which would find and count those files again.
// It plans first all the same, so that a command that is refused deletes nothing.
func (h *Host) roundsAfterPurges(ctx context.Context, t task.Task, r evaluate.Request, report *Report, progress func(string)) error {
	files, err := h.Ledger.DueForDeletion(ctx, r.Table, h.Now())
	if err != nil {
		return err
	}
	if files.Count == 0 {
		return h.rounds(ctx, t, r, report, progress)
	}
	trial := r
	trial.Confirm = func(string) error { return errPurgesFirst }
	if err := h.rounds(ctx, t, trial, report, progress); !errors.Is(err, errPurgesFirst) {
		return err
	}
	report.Purges, err = h.PurgeDue(ctx, r, progress)
	if err != nil {
		return err
	}
	return h.rounds(ctx, t, r, report, progress)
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
	running, err := h.AttendPurges(ctx, table)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(running))
	for i, purge := range running {
		ids[i] = purge.ID
	}
	return h.watchPurges(ctx, table, ids, progress)
}

func (h *Host) rounds(ctx context.Context, t task.Task, r evaluate.Request, report *Report, progress func(string)) error {
	r.Began = h.Now()
	for {
		outcome, err := h.evaluateWhenReady(ctx, t, r, progress)
		report.measured = err == nil && outcome.Decision.Verdict != ledger.Run
		if len(report.Jobs) == 0 {
			report.First = outcome
		} else if err == nil && outcome.Decision.Verdict == ledger.Blocked {
			err = outcome.Err()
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
		if err == nil && finished.Status == job.Cancelled {
			return job.ErrCancelled
		}
		if err != nil || !t.Continues(&r.Order, finished) {
			return err
		}
		r.Confirm = nil
	}
}

// briefWait is how long a pass stays for work that is about to be due, as when writers seem to have just finished.
const briefWait = 30 * time.Second

func (h *Host) evaluateWhenReady(ctx context.Context, t task.Task, r evaluate.Request, progress func(string)) (evaluate.Outcome, error) {
	outcome, err := h.evaluateWhenFree(ctx, t, r, progress)
	d := outcome.Decision
	wait := d.Next.Sub(h.Now())
	if err != nil || d.Verdict != ledger.Skip || d.Next.IsZero() || wait > briefWait {
		return outcome, err
	}
	if err := h.Sleep(ctx, wait); err != nil {
		return outcome, err
	}
	return h.evaluateWhenFree(ctx, t, r, progress)
}

// evaluateWhenFree waits for the job that holds the table, or finishes it if its process has ended.
func (h *Host) evaluateWhenFree(ctx context.Context, t task.Task, r evaluate.Request, progress func(string)) (evaluate.Outcome, error) {
	for told := false; ; {
		before, err := h.Ledger.Table(r.Table).Get(ctx)
		if err != nil {
			return evaluate.Outcome{Kind: t.Kind}, err
		}
		outcome, busy := h.Evaluate(ctx, t.Kind, r)
		if !errors.Is(busy, evaluate.ErrBusy) {
			return outcome, busy
		}
		tookOver, err := h.resume(ctx, t, before, progress)
		if err != nil {
			return outcome, err
		}
		if tookOver {
			continue
		}
		if !told {
			told = true
			progress("waiting: " + busy.Error())
		}
		if err := h.Sleep(ctx, time.Second); err != nil {
			return outcome, err
		}
	}
}
