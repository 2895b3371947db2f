package rewriting

import (
	"context"

	"sinter/shared/flow/tasks/task"
	"sinter/shared/job"
	"sinter/shared/snapshot"
	"sinter/shared/work"
)

// Commit commits a job's ready chunks in one snapshot, which is a replace unless they remove rows.
func Commit(ctx context.Context, c task.Commit, removes task.Removal) (task.Committed, error) {
	replace, err := NewReplace(ctx, c)
	if err != nil {
		return task.Committed{}, err
	}
	replace.RemovesRows = removes == task.Rows
	return CommitReplace(ctx, c, replace)
}

// EmptyReplace returns a job's commit without its chunks.
func EmptyReplace(c task.Commit) snapshot.Replace {
	j := c.Job
	return snapshot.Replace{
		ID:           j.Commit.SnapshotID,
		Table:        j.Table,
		Job:          j.ID,
		Rewrites:     map[int]work.Rewrite{},
		AllOrNothing: j.AllOrNothing,
		Work:         c.Jobs.Work.Store,
		Admit:        c.Admit,
		NotAfter:     j.Started.Add(job.MaxAge),
		Closes:       j.Closes,
		Trail: func(ctx context.Context, n int) (work.Trail, error) {
			return c.Jobs.Work.Trail(j.ID, n, j.Chunks[n].Owner).Read(ctx)
		},
		Plan: func(ctx context.Context) (work.Plan, error) {
			return c.Jobs.PlanOf(ctx, j, j.Commit.Chunks[0])
		},
	}
}

// NewReplace returns a job's commit, with the results of its ready chunks.
func NewReplace(ctx context.Context, c task.Commit) (snapshot.Replace, error) {
	j := c.Job
	replace := EmptyReplace(c)
	for _, n := range j.Commit.Chunks {
		result, err := c.Jobs.Work.Result(j.ID, n, j.Chunks[n].Owner).Read(ctx)
		if err != nil {
			return replace, err
		}
		replace.Base = result.Base // the chunks of a job share it
		replace.Rewrites[n] = result.Rewrite
	}
	return replace, nil
}

// CommitReplace makes the commit, and returns how to record it.
func CommitReplace(ctx context.Context, c task.Commit, replace snapshot.Replace) (task.Committed, error) {
	outcome, err := c.Producer.Commit(ctx, replace)
	if err != nil {
		return task.Committed{}, err
	}
	record := func(j *job.Job) {
		j.DeleteFiles = j.DeleteFiles.Plus(outcome.DeleteFiles)
		j.Settle(outcome.Rejected)
	}
	return task.Committed{Forbidden: outcome.Forbidden, Record: record, Dropped: outcome.Dropped}, nil
}
