// Package jobs runs the records of the job package: it stores their changes,
// sends their messages, holds their leases and closes them.
package jobs

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"sinter/shared/flow"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/work"
)

// Runner changes jobs.
type Runner struct {
	flow.Flow
	Work work.Area
}

// Change applies change to a running job, advances it, and sends what that
// calls for. change may return ledger.ErrKeep. A missing job has an empty ID.
func (r Runner) Change(ctx context.Context, table names.Table, id string, change func(*job.Job) error) (job.Job, error) {
	var sends []job.Send
	j, err := r.Ledger.Job(table, id).Update(ctx, func(j *job.Job) error {
		if sends = nil; j.Status != job.Running {
			return ledger.ErrKeep
		}
		if err := change(j); err != nil {
			return err
		}
		sends = j.Advance(r.Now(), newSnapshotID)
		return nil
	})
	if err != nil {
		return j, err
	}
	for _, send := range sends {
		err = errors.Join(err, r.Queue.Send(ctx, send.To, send.Message, send.Delay))
	}
	if j.ID != "" && j.Status != job.Running {
		return j, r.close(ctx, j)
	}
	return j, err
}

// Abandon ends a running job.
func (r Runner) Abandon(ctx context.Context, table names.Table, id, why string) (job.Job, error) {
	return r.Change(ctx, table, id, func(j *job.Job) error {
		j.Abandon(why)
		return nil
	})
}

// Revive looks after a table's active job, and reports whether it is still
// running. A one-off command passes attended: it cannot run another process's
// job, so it ends one that has gone silent.
func (r Runner) Revive(ctx context.Context, t ledger.Table, attended bool) (running bool, err error) {
	task, now := t.Compaction, r.Now()
	if task.Active == "" {
		return false, nil
	}
	j, err := r.Change(ctx, t.Name, task.Active, func(j *job.Job) error {
		switch {
		case !attended && !j.Attended:
		case now.Sub(j.Updated) > job.Lease:
			j.Abandon("the process that ran it stopped")
		default:
			return ledger.ErrKeep
		}
		return nil
	})
	if err != nil || j.ID != "" {
		return j.Status == job.Running, err
	}
	// The job is about to be stored, or its evaluation died first.
	if now.Sub(task.Started) < job.Lease {
		return true, nil
	}
	return false, r.close(ctx, job.Job{ID: task.Active, Table: t.Name, Status: job.Failed})
}

// close frees the table for its next job. Only its first call for a job does anything.
func (r Runner) close(ctx context.Context, j job.Job) error {
	var closed bool
	_, err := r.Ledger.Table(j.Table).Update(ctx, func(t *ledger.Table) error {
		task := &t.Compaction
		if closed = task.Active == j.ID; !closed {
			return ledger.ErrKeep
		}
		task.Active = ""
		if j.Status != job.Succeeded {
			task.Settled = nil
		}
		if j.Count(job.Broken) > 0 && !j.Attended {
			task.Failures, task.Failed = task.Failures+1, r.Now()
		} else if j.Count(job.Committed) > 0 {
			task.Failures = 0
		}
		return nil
	})
	if err != nil || !closed {
		return err
	}
	r.report(j)
	r.Tidy(ctx, j)
	if j.Attended {
		return nil
	}
	// Commits that came while the job ran were not evaluated.
	return r.EvaluateAt(ctx, j.Table, flow.OnFollowUp, r.Now().Add(time.Second))
}

func (r Runner) report(j job.Job) {
	before, after := j.Committed()
	log := r.Log.With("table", j.Table, "job", j.ID, "status", j.Status,
		"files_before", before.Count, "files_after", after.Count, "bytes_before", before.Bytes, "bytes_after", after.Bytes)
	if j.Status == job.Succeeded {
		log.Info("job finished")
	} else {
		log.Warn("job finished", "notes", j.Notes())
	}
}

// Tidy removes a job's plans and results. A failure only leaves small files behind.
func (r Runner) Tidy(ctx context.Context, j job.Job) {
	for i, chunk := range j.Chunks {
		err := r.Work.Plan(j.ID, i).Delete(ctx)
		if chunk.Owner != "" {
			err = errors.Join(err, r.Work.Result(j.ID, i, chunk.Owner).Delete(ctx))
		}
		if err != nil {
			r.Log.Warn("cannot tidy the work area", "table", j.Table, "job", j.ID, "error", err)
			return
		}
	}
}

func newSnapshotID() int64 { return rand.Int64N(math.MaxInt64) + 1 }

// Forget ends the job of a dropped table, and removes its record.
func (r Runner) Forget(ctx context.Context, t ledger.Table) error {
	if t.Compaction.Active != "" {
		if _, err := r.Abandon(ctx, t.Name, t.Compaction.Active, "the table was dropped or renamed"); err != nil {
			return err
		}
	}
	return r.Ledger.Forget(ctx, t)
}
