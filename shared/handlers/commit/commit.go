// Package commit is the only handler that changes a table: it commits a job's
// finished chunks in one snapshot, rewrites manifests, and removes expired snapshots.
package commit

import (
	"cmp"
	"context"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/expiry"
	"sinter/shared/flow/jobs"
	"sinter/shared/flow/stages"
	"sinter/shared/job"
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
	return snapshot.Producer{Catalog: guarded{h.Catalog}, Now: h.Now}
}

// guarded turns a panic during a commit into an error like any other, after which the producer looks whether it landed.
type guarded struct{ catalog.Catalog }

func (g guarded) Commit(ctx context.Context, base *catalog.Table, requirements []table.Requirement, updates []table.Update) error {
	return job.Catch(func() error { return g.Catalog.Commit(ctx, base, requirements, updates) })
}

func (h Handler) replace(ctx context.Context, j job.Job, _ string) (func(*job.Job), error) {
	replace := snapshot.Replace{
		ID: j.Commit.SnapshotID, Table: j.Table, Job: j.ID, Rewrites: map[int]work.Rewrite{},
		AllOrNothing: j.AllOrNothing, NotAfter: j.Started.Add(job.MaxAge), Closes: j.Closes, RemovesRows: j.Kind == job.Lifecycle,
		Trail: func(ctx context.Context, n int) (work.Trail, error) {
			return h.Work.Trail(j.ID, n, j.Chunks[n].Owner).Read(ctx)
		},
		Plan:  func(ctx context.Context) (work.Plan, error) { return h.PlanOf(ctx, j, j.Commit.Chunks[0]) },
		Admit: h.admit(j),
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
	if outcome.Forbidden != "" {
		return nil, job.Stop(outcome.Forbidden)
	}
	purges := h.purgeMetadata(ctx, j, outcome.Dropped)
	return func(j *job.Job) {
		j.Purges, j.DeleteFiles = append(j.Purges, purges...), j.DeleteFiles.Plus(outcome.DeleteFiles)
		j.Settle(outcome.Rejected)
	}, nil
}

func (h Handler) regroup(ctx context.Context, j job.Job, _ string) (func(*job.Job), error) {
	outcome, err := h.producer().RegroupIf(ctx, snapshot.Regroup{ID: j.Commit.SnapshotID, Table: j.Table, TableUUID: j.TableUUID, Job: j.ID}, h.admit(j))
	if err != nil {
		return nil, err
	}
	if outcome.Forbidden != "" {
		return nil, job.Stop(outcome.Forbidden)
	}
	purges := h.purgeMetadata(ctx, j, outcome.Dropped)
	return func(j *job.Job) {
		chunk := &j.Chunks[0]
		j.Purges = append(j.Purges, purges...)
		if outcome.Skipped != "" {
			j.Commit = nil
			chunk.State = job.Skipped
			chunk.Note = outcome.Skipped
			return
		}
		chunk.Before = job.Files{Count: cmp.Or(outcome.Replaced, chunk.Before.Count)}
		chunk.After = job.Files{Count: outcome.Created}
		j.Settle(nil)
	}, nil
}

func (h Handler) remove(ctx context.Context, t *stages.Turn) (stages.Next, error) {
	t.Table = nil // each attempt loads its own
	doomed, err := work.Open[reach.Roots](t.Shelf, t.Job.Cleanup.Doomed).Read(ctx)
	if err != nil {
		return nil, err
	}
	removed, err := h.producer().Remove(ctx, snapshot.Removal{Table: t.Job.Table, Stored: doomed.IDs(), Decide: func(loaded *catalog.Table) (expiry.Plan, error) {
		if err := h.CheckPause(ctx, loaded.Name); err != nil {
			return expiry.Plan{}, err
		}
		if err := t.Admit(ctx, loaded); err != nil {
			return expiry.Plan{}, err
		}
		settings, err := t.Policy.Expiry()
		if err != nil {
			return expiry.Plan{}, job.Stop(err.Error())
		}
		return h.Expired(ctx, loaded, t.Job, settings)
	}})
	if err != nil {
		return nil, err
	}
	purges := h.purgeMetadata(ctx, t.Job, removed.Dropped)
	return func(j *job.Job) {
		j.Purges = append(j.Purges, purges...)
		j.Cleanup.Expired = removed.Snapshots
		j.Cleanup.Refs = removed.Refs
		if removed.Snapshots > 0 {
			j.Then(job.Mark)
		}
	}, nil
}
