package stages

import (
	"context"

	"sinter/shared/batches"
	"sinter/shared/flow/jobs"
	"sinter/shared/job"
	"sinter/shared/reach"
	"sinter/shared/work"
)

// Mark returns the stage that marks all that the table reaches, and then calls then.
func Mark(then func(context.Context, *Turn, *reach.Marks) (Next, error)) Stage {
	return Resumable(func(ctx context.Context, t *Turn, marks *reach.Marks) (Next, error) {
		doomed, err := work.Load[reach.Roots](ctx, t.Shelf, t.Job.Cleanup.Doomed)
		if err != nil {
			return nil, err
		}
		var gone map[int64]bool
		if t.Job.Cleanup.DryRun { // the snapshots that would have been removed are still there
			gone = doomed.IDs()
		}
		roots := reach.Live(t.Table, gone)
		roots.Parents = doomed.Parents
		complete, err := marks.Extend(ctx, t.Walker(), roots, t.Own)
		if err != nil {
			return nil, err
		}
		t.Chunk.Seen, err = marks.Count, marks.Flush(ctx, t.Walker())
		if err != nil || !complete {
			return nil, err
		}
		next, err := then(ctx, t, marks)
		return func(j *job.Job) {
			j.Cleanup.Marks = t.Chunk.Cursor
			next(j)
		}, err
	})
}

// Marks loads what the mark stage found.
func (t *Turn) Marks(ctx context.Context) (*reach.Marks, error) {
	marks, err := work.Open[reach.Marks](t.Shelf, t.Job.Cleanup.Marks).Read(ctx)
	return &marks, err
}

// Sieve returns a sieve on the marks, which passes the files that no snapshot reaches to dead.
func (t *Turn) Sieve(marks *reach.Marks, dead func(context.Context, []job.Dead) error) *batches.Sieve {
	return &batches.Sieve{Dead: dead, Marked: func(ctx context.Context, fingerprints []uint64) ([]bool, error) {
		return marks.Holds(ctx, t.Walker(), fingerprints)
	}}
}

// Findings is the part of a stage's state that HandOver reads.
type Findings struct {
	Batches batches.All `json:"batches,omitempty"`
}

// HandOver returns the stage that gives what the chunks of another stage found to a purge job.
func HandOver(from job.Stage) Stage {
	return func(ctx context.Context, t *Turn) (Next, error) {
		var all batches.All
		for _, cursor := range t.Job.Cursors(from) {
			found, err := work.Load[Findings](ctx, t.Shelf, cursor)
			all = append(all, found.Batches...)
			if err != nil {
				return nil, err
			}
		}
		if all.Len() == 0 {
			return Stop, nil
		}
		marks, err := t.Marks(ctx)
		if err != nil {
			return nil, err
		}
		order := job.Cleanup{Shelf: t.Job.Cleanup.Shelf, Requested: t.Job.Cleanup.Requested, Planned: t.Job.Found().Total()}
		if from := t.Job.Cleanup; from.OrphanAge > 0 { // so that the purge can tell if policy has come to ask for older files
			order.OrphanAge = from.OrphanAge
			order.OlderThan = from.OlderThan
		}
		order.Batches, err = work.Save(ctx, t.Shelf, "batches", all)
		if err != nil || t.Job.Cleanup.DryRun {
			return func(j *job.Job) { j.Cleanup.Batches = order.Batches }, err
		}
		order.Marks, err = work.Save(ctx, t.Shelf, "marks", marks.Later())
		if err != nil {
			return nil, err
		}
		id := jobs.PurgeOf(t.Job.ID)
		return func(j *job.Job) { j.Purges = append(j.Purges, id) }, t.StartPurge(ctx, t.Job, id, order, t.Settings)
	}
}
