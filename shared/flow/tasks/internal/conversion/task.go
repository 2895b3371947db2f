// Package conversion is the task that turns equality deletes into position deletes or deletion vectors. It rewrites no data file.
package conversion

import (
	"context"
	"fmt"

	"sinter/shared/due"
	"sinter/shared/flow/tasks/internal/rewriting"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/job"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/snapshot"
	"sinter/shared/work"
)

// Task is the entry in the registry.
var Task = task.Task{
	Kind:    "convert",
	Alias:   "conversion",
	Title:   "Delete conversion",
	Command: command,
	Group:   task.Rewrites,

	SetUp:    due.HasConversion,
	Due:      due.MayConvert,
	Plan:     plan,
	StillDue: func(f due.Facts, _ job.Job) due.Ruling { return due.MayCommitConversion(f) },
	Commit:   commit,
	Again:    func(_ *job.Order, round job.Job) bool { return round.More && round.Count(job.Committed) > 0 },

	Doing:   "converting",
	WouldDo: "would convert",
	Unit:    job.InDeleteFiles,
	Effect: func(policy.Policy, job.Order) string {
		return "Turns equality deletes into position deletes or deletion vectors, in an overwrite snapshot. No data file and no row changes."
	},
}

var command = task.Command{
	Short: "Turn a table's equality deletes into position deletes, without rewriting data, now",
	Long: "Turn a table's equality deletes into position deletes, or deletion vectors on format version 3, whether or not policy enables that.\n" +
		"No data file is rewritten. The commit is an overwrite, at which streaming readers stop unless they skip those.",
	Example: `  sinter convert sales.customers --dry-run
  sinter convert sales.customers`,
	Flags: []task.Flag{{Name: task.Branch, Usage: "convert on this branch, by its `NAME`, in place of main"}},
}

// commit commits the chunks, and then moves the tag if there is one.
func commit(ctx context.Context, c task.Commit) (task.Committed, error) {
	if c.Job.Workers == queue.Commit {
		return onlyTag(ctx, c)
	}
	replace, err := rewriting.NewReplace(ctx, c)
	if err != nil {
		return task.Committed{}, err
	}
	committed, err := rewriting.CommitReplace(ctx, c, replace)
	if err != nil || committed.Forbidden != "" || c.Job.Tag == "" {
		return committed, err
	}
	tagged, err := c.Producer.Tag(ctx, replace, c.Job.Tag)
	record := func(j *job.Job) {
		committed.Record(j)
		if first := &j.Chunks[0]; first.Note == "" {
			first.Note = tagNote(c.Job.Tag, tagged)
		}
	}
	return task.Committed{Record: record, Dropped: append(committed.Dropped, tagged.Dropped...)}, err
}

// onlyTag ends a job that had nothing to convert.
func onlyTag(ctx context.Context, c task.Commit) (task.Committed, error) {
	plan, err := c.Jobs.PlanOf(ctx, c.Job, 0)
	if err != nil {
		return task.Committed{}, err
	}
	replace := rewriting.EmptyReplace(c)
	replace.Base = plan.Base
	replace.Rewrites = map[int]work.Rewrite{}
	tagged, err := c.Producer.Tag(ctx, replace, c.Job.Tag)
	record := func(j *job.Job) {
		j.Commit = nil
		j.Chunks[0].State = job.Done
		j.Chunks[0].Note = tagNote(j.Tag, tagged)
	}
	return task.Committed{Record: record, Dropped: tagged.Dropped}, err
}

func tagNote(tag string, tagged snapshot.Tagged) string {
	if tagged.Skipped != "" {
		return job.Shorten(fmt.Sprintf("the tag %q was not moved: %s", tag, tagged.Skipped))
	}
	return job.Shorten(fmt.Sprintf("moved the tag %q", tag))
}
