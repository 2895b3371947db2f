// Package commit is the only handler that changes a table: it commits a job's
// finished chunks in one snapshot, rewrites manifests, and removes expired snapshots.
package commit

import (
	"context"

	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/expiry"
	"sinter/shared/flow/jobs"
	"sinter/shared/flow/stages"
	"sinter/shared/job"
	"sinter/shared/levels"
	"sinter/shared/queue"
	"sinter/shared/reach"
	"sinter/shared/snapshot"
	"sinter/shared/work"
)

// Handler commits.
type Handler struct{ stages.Runner }

// Handle makes, or finds the outcome of, the commit that a job has stored.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	j, err := h.Ledger.Job(m.Table, m.Job).Get(ctx)
	if err != nil {
		return err
	}
	if j.Kind == job.Expiry {
		return h.Run(ctx, m, map[job.Stage]stages.Stage{job.Remove: h.remove})
	}
	commit := h.replace
	if j.Kind == job.Manifests {
		commit = h.regroup
	}
	return h.Try(ctx, m, jobs.Attempt{Run: commit, Step: func(j *job.Job) *job.Step {
		if j.Commit == nil {
			return nil
		}
		return &j.Commit.Step
	}})
}

func (h Handler) producer() snapshot.Producer {
	return snapshot.Producer{Catalog: h.Catalog, Now: h.Now}
}

func (h Handler) replace(ctx context.Context, j job.Job, _ string) (func(*job.Job), error) {
	replace := snapshot.Replace{
		ID: j.Commit.SnapshotID, Table: j.Table, Job: j.ID, Rewrites: map[int]work.Rewrite{},
		AllOrNothing: j.AllOrNothing, NotAfter: j.Started.Add(job.MaxAge), Closes: j.Closes, RemovesRows: j.Kind == job.Lifecycle,
		Trail: func(ctx context.Context, n int) (work.Trail, error) {
			return h.Work.Trail(j.ID, n, j.Chunks[n].Owner).Read(ctx)
		},
	}
	if replace.RemovesRows {
		replace.Admit = func(ctx context.Context, t *catalog.Table) (string, error) {
			p, err := levels.Resolve(ctx, h.Ledger, h.Catalog, t)
			return due.RowRemoval(p, j.Rule), err
		}
	}
	for _, n := range j.Commit.Chunks {
		result, err := h.Work.Result(j.ID, n, j.Chunks[n].Owner).Read(ctx)
		if err != nil {
			return nil, err
		}
		// The chunks of a job share their base.
		replace.Base, replace.Rewrites[n] = result.Base, result.Rewrite
	}
	outcome, err := h.producer().Commit(ctx, replace)
	if err != nil {
		return nil, err
	}
	purges := h.purgeMetadata(ctx, j, outcome.Dropped)
	return func(j *job.Job) {
		j.Purges, j.DeleteFiles = append(j.Purges, purges...), j.DeleteFiles.Plus(outcome.DeleteFiles)
		j.Settle(outcome.Rejected)
	}, nil
}

func (h Handler) regroup(ctx context.Context, j job.Job, _ string) (func(*job.Job), error) {
	outcome, err := h.producer().Regroup(ctx, snapshot.Regroup{ID: j.Commit.SnapshotID, Table: j.Table, TableUUID: j.TableUUID, Job: j.ID})
	if err != nil {
		return nil, err
	}
	purges := h.purgeMetadata(ctx, j, outcome.Dropped)
	return func(j *job.Job) {
		chunk := &j.Chunks[0]
		if j.Purges = append(j.Purges, purges...); outcome.Skipped != "" {
			j.Commit, chunk.State, chunk.Note = nil, job.Skipped, outcome.Skipped
			return
		}
		chunk.Before, chunk.After = job.Files{Count: outcome.Replaced}, job.Files{Count: outcome.Created}
		j.Settle(nil)
	}, nil
}

func (h Handler) remove(ctx context.Context, t *stages.Turn) (stages.Next, error) {
	t.Table = nil // each attempt loads its own
	doomed, err := work.Open[reach.Roots](t.Shelf, t.Job.Cleanup.Doomed).Read(ctx)
	if err != nil {
		return nil, err
	}
	removed, err := h.producer().Remove(ctx, snapshot.Removal{Table: t.Job.Table, Stored: doomed.IDs(), Decide: func(table *catalog.Table) (expiry.Plan, error) {
		if err := t.Admit(ctx, table); err != nil {
			return expiry.Plan{}, err
		}
		settings, err := t.Policy.Expiry()
		if err != nil {
			return expiry.Plan{}, job.Refusal(err.Error())
		}
		return h.Expired(ctx, table, t.Job, settings)
	}})
	if err != nil {
		return nil, err
	}
	purges := h.purgeMetadata(ctx, t.Job, removed.Dropped)
	return func(j *job.Job) {
		j.Purges, j.Cleanup.Expired, j.Cleanup.Refs = append(j.Purges, purges...), removed.Snapshots, removed.Refs
		if removed.Snapshots > 0 {
			j.Then(job.Mark)
		}
	}, nil
}
