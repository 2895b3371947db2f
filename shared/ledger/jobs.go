package ledger

import (
	"context"
	"iter"
	"time"

	"sinter/shared/job"
	"sinter/shared/names"
)

// Retention is how long jobs, deletions and figures are kept.
const Retention = 30 * 24 * time.Hour

// Job returns the record of a job.
func (l Ledger) Job(table names.Table, id string) Record[job.Job] {
	r := record[job.Job](l, "jobs/"+string(table), id)
	r.expires = expiryOf
	return r
}

// expiryOf counts a purge's retention from the end of its grace period.
func expiryOf(j *job.Job) time.Time {
	if j.Dormant(j.Started) {
		return j.Cleanup.NotBefore.Add(Retention)
	}
	return j.Started.Add(Retention)
}

// AddJob stores a job, unless one with its id is stored already.
func (l Ledger) AddJob(ctx context.Context, j job.Job) error {
	if err := l.ListJob(ctx, j); err != nil {
		return err
	}
	_, err := l.Job(j.Table, j.ID).Update(ctx, func(stored *job.Job) error {
		if stored.ID != "" {
			return ErrKeep
		}
		*stored = j
		return nil
	})
	return err
}

// TableJobs yields the jobs of one table, newest first.
func (l Ledger) TableJobs(ctx context.Context, table names.Table) iter.Seq2[job.Job, error] {
	return list[job.Job](ctx, l, "jobs/"+string(table), true)
}
