// Package compact rewrites one chunk into new files, or counts its distinct values. It never commits.
package compact

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"sinter/shared/flow/jobs"
	"sinter/shared/job"
	"sinter/shared/names"
	"sinter/shared/objects"
	"sinter/shared/queue"
	"sinter/shared/rewrite"
)

// Handler runs chunks.
type Handler struct {
	jobs.Runner
	// Storage returns the store of a table's files.
	Storage func(context.Context, names.Table) (objects.Store, error)
	// Limits may be zero.
	Limits rewrite.Limits
}

// Handle runs the chunk that a message names.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	if m.Trigger == job.TryAgain {
		return h.Redrive(ctx, m)
	}
	step := func(j *job.Job) *job.Step {
		if m.Chunk < 0 || m.Chunk >= len(j.Chunks) {
			return nil
		}
		return &j.Chunks[m.Chunk].Step
	}
	run := func(ctx context.Context, j job.Job, owner string) (func(*job.Job), error) {
		return h.run(ctx, m, j, owner)
	}
	return h.Try(ctx, m, jobs.Attempt{Step: step, Run: run})
}

// run makes one attempt at a chunk, and returns how to record it.
func (h Handler) run(ctx context.Context, m queue.Message, j job.Job, owner string) (_ func(*job.Job), err error) {
	defer func() {
		if cause := recover(); cause != nil { // splitting finds the file that does it
			h.Log.Error("chunk crashed", "table", m.Table, "job", m.Job, "chunk", m.Chunk, "error", cause, "stack", string(debug.Stack()))
			err = job.Overload(fmt.Sprintf("it crashed (%v)", cause))
		}
	}()
	plan, err := h.PlanOf(ctx, j, m.Chunk)
	if err != nil {
		return nil, err
	}
	store, err := h.Storage(ctx, m.Table)
	if err != nil {
		return nil, err
	}
	h.Work = h.Work.For(plan)
	a := &attempt{Handler: h, Message: m, owner: owner, store: objects.Writing(store, plan.Write)}
	if len(plan.Counts) > 0 {
		return a.count(ctx, j, plan.Groups())
	}
	done, failed, err := a.runGroups(ctx, plan.Groups())
	if err != nil {
		return nil, err
	}
	chunk := j.Chunks[m.Chunk]
	v := judge(done)
	if err := a.recordDamage(ctx, j, v.left); err != nil {
		return nil, err
	}
	leftovers, err := a.finish(ctx, v, &chunk)
	for _, g := range failed {
		h.Log.Warn("file group failed", "table", m.Table, "job", m.Job, "partition", g.plan.PartitionPath, "error", g.err)
		leftovers = append(leftovers, leftover(g, job.Broken, g.err.Error()))
	}
	return func(j *job.Job) {
		j.Chunks[m.Chunk] = chunk
		for _, l := range leftovers {
			j.AddLeftover(l)
		}
	}, err
}

// finish stores what the file groups have made, and leaves in chunk what is to be recorded. It returns those that chunk does not cover.
func (a *attempt) finish(ctx context.Context, v verdict, chunk *job.Chunk) ([]job.Leftover, error) {
	if err := a.setAside(ctx, v); err != nil {
		return nil, err
	}
	a.noteLeft(v.left, chunk)
	chunk.Aged = v.aged
	chunk.Groups = nil
	if len(v.ready) > 0 {
		return v.skipped, a.storeReady(ctx, v.ready, chunk)
	}
	chunk.State = job.Skipped
	chunk.Note = ""
	for _, l := range v.skipped {
		chunk.Note = cmp.Or(chunk.Note, l.Note)
	}
	return nil, nil
}
