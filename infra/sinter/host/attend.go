package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/ledger"
)

const (
	// settleRounds bounds the extra rounds of a command that races a busy writer.
	settleRounds  = 4
	watchInterval = 25 * time.Millisecond
)

// Report is what a one-off command did to a table.
type Report struct {
	// First is the evaluation that the command began with; a dry run has only that.
	First evaluate.Outcome
	// Jobs are the finished rounds.
	Jobs []job.Job
}

// Attend evaluates a table and sees its jobs through, round after round, until
// a second run would find nothing to do. The host must be started.
func (h *Host) Attend(ctx context.Context, r evaluate.Request, progress func(text string)) (Report, error) {
	var report Report
	r.Began = h.Now()
	// These options fix what the groups and commits are, so their results are final.
	exact := slices.ContainsFunc([]string{"rewrite-all", "max-file-group-size-bytes", "partial-progress.enabled"},
		func(name string) bool { return r.Options[name] != "" })
	for extra := 0; extra <= settleRounds; {
		outcome, err := h.evaluateWhenFree(ctx, r, progress)
		if len(report.Jobs) == 0 {
			report.First = outcome
		} else if err == nil && outcome.Decision.Verdict == ledger.Blocked {
			err = errors.New(outcome.Decision.Reason)
		}
		if err != nil || outcome.Decision.Verdict != ledger.Run {
			return report, err
		}
		progress(outcome.Decision.Reason)
		finished, err := h.watch(ctx, outcome.Job, progress)
		report.Jobs = append(report.Jobs, finished)
		if err != nil || finished.Count(job.Broken, job.Rejected) > 0 || exact && !outcome.Round.More {
			return report, err
		}
		if r.Since = nil; !outcome.Round.More {
			extra++
			if finished.Count(job.Skipped) == 0 {
				r.Since = &outcome.Round.Chunks[0].Base.SnapshotID
			}
		}
		if exact {
			r.Finished = append(r.Finished, finished.ID)
		}
	}
	return report, nil
}

func (h *Host) evaluateWhenFree(ctx context.Context, r evaluate.Request, progress func(string)) (evaluate.Outcome, error) {
	for told := false; ; told = true {
		outcome, err := h.Evaluate(ctx, r)
		if !errors.Is(err, evaluate.ErrBusy) {
			return outcome, err
		}
		if !told {
			progress("waiting: " + err.Error())
		}
		if err := pause(ctx, time.Second); err != nil {
			return evaluate.Outcome{}, err
		}
	}
}

// watch waits for a job. No sweep looks after an attended job, so it also keeps it alive and moving.
func (h *Host) watch(ctx context.Context, j job.Job, progress func(string)) (job.Job, error) {
	for merged := 0; ; {
		latest, err := h.Change(ctx, j.Table, j.ID, func(j *job.Job) error {
			if now := h.Now(); now.Sub(j.Updated) > job.Lease/3 {
				j.Updated = now
			}
			return nil
		})
		if err == nil && latest.Status != job.Running {
			return latest, nil
		}
		if n := len(j.Chunks) - latest.Count(job.Waiting, job.Queued, job.Claimed); err == nil && n > merged && len(j.Chunks) > 1 {
			merged = n
			progress(fmt.Sprintf("%d of %d chunks done", merged, len(j.Chunks)))
		}
		// A larger job is a larger record, and takes longer anyway.
		if err = cmp.Or(err, pause(ctx, watchInterval*time.Duration(1+len(j.Chunks)/8))); err != nil {
			abandoned, abandonErr := h.Abandon(context.WithoutCancel(ctx), j.Table, j.ID, "the command was interrupted")
			return abandoned, errors.Join(err, abandonErr)
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
