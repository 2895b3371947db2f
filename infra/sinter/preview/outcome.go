package preview

import (
	"context"
	"slices"
	"time"

	"sinter/shared/expiry/listing"
	"sinter/shared/flow/jobs"
	"sinter/shared/flow/tasks"
	"sinter/shared/job"
	"sinter/shared/ledger"
)

// Outcome is what a job has removed, in the terms of its preview.
type Outcome struct {
	// Rows is set for a job that has removed some.
	Rows int64 `json:"rows,omitempty"`
	// Expiry lists the snapshots that it set out to remove, and Snapshots counts those that it did.
	// The two differ only if policy or the table changed in between.
	Expiry    *listing.Listing `json:"expiry,omitempty"`
	Snapshots int              `json:"snapshots,omitempty"`
	// Deleted are the files that are gone.
	Deleted List[File] `json:"deleted"`
	// Waiting are the files that will be deleted after Until.
	Waiting job.Amount `json:"waiting,omitzero"`
	Until   time.Time  `json:"until,omitzero"`
	// Copies are what an erasure leaves.
	Copies []job.Copy `json:"copies,omitempty"`
}

// OutcomeOf returns what a job, and the purge that took over its files, have removed so far.
func OutcomeOf(ctx context.Context, l ledger.Ledger, j job.Job) (Outcome, error) {
	o := Outcome{Deleted: listOf[File](nil, listed), Copies: j.Copies}
	if t, _ := tasks.Find(j.Kind); t.Unit == job.InRows {
		o.Rows = j.Aged().Expired
	}
	if j.Cleanup == nil || j.Cleanup.DryRun {
		return o, nil
	}
	if j.Cleanup.Expired+j.Cleanup.Refs > 0 {
		expired, err := l.ExpiredBy(j).Get(ctx)
		if err != nil {
			return o, err
		}
		o.Snapshots = j.Cleanup.Expired
		if expired.Snapshots != nil { // earlier versions kept no list
			o.Expiry = &expired
		}
	}
	purge, err := purgeOf(ctx, l, j)
	if err != nil || purge.ID == "" {
		return o, err
	}
	if purge.Status == job.Running && purge.Found().Total().Count == 0 {
		o.Waiting = purge.Cleanup.Planned
		o.Until = purge.Cleanup.NotBefore
		return o, nil
	}
	files, err := l.DeletedBy(ctx, purge, listed)
	o.Deleted = listDead(purge.Found().Total().Count, files)
	return o, err
}

// purgeOf returns the job that deletes a job's files, which may be that job itself. Its ID is empty if there is none.
func purgeOf(ctx context.Context, l ledger.Ledger, j job.Job) (job.Job, error) {
	if j.Kind == job.Purge {
		return j, nil
	}
	if !slices.Contains(j.Purges, jobs.PurgeOf(j.ID)) {
		return job.Job{}, nil
	}
	return l.Job(j.Table, jobs.PurgeOf(j.ID)).Get(ctx)
}
