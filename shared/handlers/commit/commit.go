// Package commit is the only handler that changes a table: it commits a job's
// finished chunks in one snapshot.
package commit

import (
	"context"

	"sinter/shared/catalog"
	"sinter/shared/flow/jobs"
	"sinter/shared/job"
	"sinter/shared/queue"
	"sinter/shared/snapshot"
	"sinter/shared/work"
)

// Handler commits.
type Handler struct {
	jobs.Runner
	Catalog catalog.Catalog
}

// Handle makes, or finds the outcome of, the commit that a job has stored.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	return h.Try(ctx, m, jobs.Attempt{
		Step: func(j *job.Job) *job.Step {
			if j.Commit == nil {
				return nil
			}
			return &j.Commit.Step
		},
		Run: func(ctx context.Context, j job.Job, _ string) (func(*job.Job), error) {
			outcome, err := h.commit(ctx, j)
			return func(j *job.Job) { j.Settle(outcome.Rejected) }, err
		},
	})
}

func (h Handler) commit(ctx context.Context, j job.Job) (snapshot.Outcome, error) {
	replace := snapshot.Replace{
		ID: j.Commit.SnapshotID, Table: j.Table, Job: j.ID, Rewrites: map[int]work.Rewrite{},
		AllOrNothing: j.AllOrNothing, NotAfter: j.Started.Add(job.MaxAge),
	}
	for _, n := range j.Commit.Chunks {
		result, err := h.Work.Result(j.ID, n, j.Chunks[n].Owner).Read(ctx)
		if err != nil {
			return snapshot.Outcome{}, err
		}
		// The chunks of a job share their base.
		replace.Base, replace.Rewrites[n] = result.Base, result.Rewrite
	}
	return snapshot.Producer{Catalog: h.Catalog, Now: h.Now}.Commit(ctx, replace)
}
