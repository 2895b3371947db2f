package rewriting

import (
	"context"
	"fmt"
	"slices"

	"sinter/shared/flow/tasks/task"
	"sinter/shared/job"
	"sinter/shared/prefetch"
	"sinter/shared/snapshot"
	"sinter/shared/work"
)

const concurrentReads = 8

// Commit commits a job's ready chunks in one snapshot, which is a replace unless they remove rows.
func Commit(ctx context.Context, c task.Commit, removes task.Removal) (task.Committed, error) {
	j := c.Job
	replace := EmptyReplace(c)
	replace.RemovesRows = removes == task.Rows
	results, err := readResults(ctx, c)
	if err != nil {
		return task.Committed{}, err
	}
	groups := map[int][]work.Rewrite{}
	for i, n := range j.Commit.Chunks {
		result := results[i]
		replace.Base = result.Base // the chunks of a job share it
		groups[n] = result.Groups()
		for place, g := range groups[n] {
			replace.Rewrites[work.GroupNumber(n, place)] = g
		}
	}
	outcome, err := c.Producer.Commit(ctx, replace)
	if err != nil {
		return task.Committed{}, err
	}
	if outcome.Forbidden == "" {
		if err := postponeMoves(ctx, c, groups, outcome.Rejected); err != nil {
			return task.Committed{}, err
		}
	}
	record := func(j *job.Job) {
		j.DeleteFiles = j.DeleteFiles.Plus(outcome.DeleteFiles)
		settle(j, groups, outcome.Rejected)
		NoteUntagged(j, outcome)
	}
	return task.Committed{Forbidden: outcome.Forbidden, Record: record, Dropped: outcome.Dropped}, nil
}

// readResults returns the results of the chunks to commit, in their order.
func readResults(ctx context.Context, c task.Commit) (results []work.Result, _ error) {
	type read struct {
		result work.Result
		err    error
	}
	for r := range prefetch.Ordered(ctx, slices.Values(c.Job.Commit.Chunks), concurrentReads, func(n int) read {
		result, err := c.Jobs.Work.Result(c.Job.ID, n, c.Job.Chunks[n].Owner).Read(ctx)
		return read{result, err}
	}) {
		if r.err != nil {
			return nil, r.err
		}
		results = append(results, r.result)
	}
	return results, ctx.Err()
}

// NoteUntagged records why a job's tag was not moved, if it was not.
func NoteUntagged(j *job.Job, outcome snapshot.Outcome) {
	if first := &j.Chunks[0]; outcome.Untagged != "" && first.Note == "" {
		first.Note = job.Shorten(fmt.Sprintf("the tag %q was not moved: %s", j.Tag, outcome.Untagged))
	}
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
		Tag:          j.Tag,
		Admit:        c.Admit,
		NotAfter:     j.Started.Add(job.MaxAge),
		Closes:       j.Closes,
		Trail:        trailsOf(c),
		Plan: func(ctx context.Context) (work.Plan, error) {
			return c.Jobs.PlanOf(ctx, j, j.Commit.Chunks[0])
		},
	}
}

// trailsOf returns how to load the trail of a file group. It keeps those of the last chunk, whose other groups come next.
func trailsOf(c task.Commit) func(context.Context, int) (work.Trail, error) {
	var last work.Trail
	lastChunk := -1
	return func(ctx context.Context, number int) (work.Trail, error) {
		chunk, place := work.PlaceOf(number)
		if chunk != lastChunk {
			trail, err := c.Jobs.Work.Trail(c.Job.ID, chunk, c.Job.Chunks[chunk].Owner).Read(ctx)
			if err != nil {
				return work.Trail{}, err
			}
			last, lastChunk = trail, chunk
		}
		return last.Group(place), nil
	}
}
