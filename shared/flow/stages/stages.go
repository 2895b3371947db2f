// Package stages runs the stages of clean-up jobs, a bounded turn at a time,
// and holds those that several kinds share.
package stages

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/flow/jobs"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/pace"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/reach"
	"sinter/shared/work"
)

const (
	// defaultTurn bounds what a crash loses.
	defaultTurn = 20 * time.Second
	maxOvertime = 5 * time.Second
)

// Runner runs stages.
type Runner struct {
	jobs.Runner
	Catalog catalog.Catalog
	// TurnLength is how long a turn lasts when nothing sets a deadline; 0 means a default.
	TurnLength time.Duration
}

// Turn is one invocation's share of a stage.
type Turn struct {
	Runner
	Job job.Job
	// Chunk is recorded when the turn ends, with whatever the stage has counted in it.
	Chunk job.Chunk
	Shelf work.Shelf
	Pacer *pace.Pacer

	// These are as of the last Reload.
	Table    *catalog.Table
	Policy   policy.Policy
	Settings policy.Deletion
	Own      layout.Prefixes

	end time.Time
}

// Next changes the job when a stage has ended, mostly to add the one that follows.
type Next func(*job.Job)

// Stop ends a stage that nothing follows.
func Stop(*job.Job) {}

// Stage does some work. It returns a nil Next if there is more, and then gets another turn.
type Stage func(context.Context, *Turn) (Next, error)

// Resumable returns a stage whose state is saved after each turn, and loaded before the next.
func Resumable[State any](stage func(context.Context, *Turn, *State) (Next, error)) Stage {
	return func(ctx context.Context, t *Turn) (Next, error) {
		state, err := work.Load[State](ctx, t.Shelf, t.Chunk.Cursor)
		if err != nil {
			return nil, err
		}
		next, err := stage(ctx, t, &state)
		if err != nil {
			return nil, err
		}
		t.Chunk.Cursor, err = work.Save(ctx, t.Shelf, string(t.Chunk.Stage), state)
		return next, err
	}
}

// Run gives a turn to the chunk that a message names.
func (r Runner) Run(ctx context.Context, m queue.Message, stages map[job.Stage]Stage) error {
	return r.Try(ctx, m, jobs.Attempt{
		Step: func(j *job.Job) *job.Step {
			if m.Chunk < 0 || m.Chunk >= len(j.Chunks) || j.Cleanup == nil || stages[j.Chunks[m.Chunk].Stage] == nil {
				return nil
			}
			return &j.Chunks[m.Chunk].Step
		},
		Run: func(ctx context.Context, j job.Job, _ string) (func(*job.Job), error) {
			t := &Turn{Runner: r, Job: j, Chunk: j.Chunks[m.Chunk], Shelf: r.Work.Shelf(j.Cleanup.Shelf)}
			var next Next
			err := t.begin(ctx)
			if err == nil {
				next, err = stages[t.Chunk.Stage](ctx, t)
			}
			if early, is := errors.AsType[tooEarly](err); is {
				return t.postpone(ctx, early.until)
			}
			return func(j *job.Job) {
				chunk := &j.Chunks[m.Chunk]
				*chunk = t.Chunk
				chunk.Continue()
				if next != nil {
					chunk.State = job.Done
					next(j)
				}
			}, err
		},
	})
}

func (t *Turn) begin(ctx context.Context) error {
	if err := t.Reload(ctx); err != nil {
		return err
	}
	t.Pacer = &pace.Pacer{Record: t.Ledger.Pace(), PerSecond: t.Settings.RequestsPerSecond, Clock: t.Clock}
	// The last third is for checking and saving what was gathered.
	t.end = time.Now().Add(cmp.Or(t.TurnLength, defaultTurn))
	if deadline, ok := ctx.Deadline(); ok {
		t.end = deadline.Add(-time.Until(deadline) / 3)
	}
	return nil
}

// Spent reports whether it is time to save and stop. Ask only after some progress, so that a chain of turns ends.
func (t *Turn) Spent() bool { return time.Now().After(t.end) }

// Walker returns a walker that stops with the turn.
func (t *Turn) Walker() reach.Walker {
	return reach.Walker{Store: t.Table.Store, Shelf: t.Shelf, Spent: t.Spent}
}

// Overtime returns a walker that may go on a little after the turn. It is for catching
// up with a busy table, which would never happen if loading it took all of each turn.
func (t *Turn) Overtime(ctx context.Context) reach.Walker {
	extra := maxOvertime
	if deadline, ok := ctx.Deadline(); ok {
		extra = min(extra, time.Until(deadline)/2)
	}
	walker, end := t.Walker(), time.Now().Add(extra)
	walker.Spent = func() bool { return t.Spent() && time.Now().After(end) }
	return walker
}

// Reload loads the table and its policy, and refuses to go on if they no longer allow the job.
func (t *Turn) Reload(ctx context.Context) (err error) {
	t.Table = nil // its metadata may be too large to hold twice
	t.Table, err = t.Catalog.Load(ctx, t.Job.Table)
	if errors.Is(err, catalog.ErrNotFound) {
		return job.Refusal("the table was dropped or renamed")
	} else if err != nil {
		return err
	}
	return t.Admit(ctx, t.Table)
}
