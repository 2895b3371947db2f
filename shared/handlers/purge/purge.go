// Package purge is the only handler that deletes a table's files. It checks
// each batch against the table as it is at that moment.
package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"sinter/shared/batches"
	"sinter/shared/flow/stages"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/objects"
	"sinter/shared/queue"
	"sinter/shared/reach"
	"sinter/shared/work"
)

const maxLanes = 64

// errLater means that the table is paused, or that the turn ended before the marks had caught up with it.
var errLater = errors.New("the batch is left for a later turn")

// Handler runs the stages of a purge.
type Handler struct{ stages.Runner }

// Handle gives a turn to the stage that a message names.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	return h.Run(ctx, m, map[job.Stage]stages.Stage{
		job.Survey: stages.Survey(func(job.Job) bool { return false }, func(context.Context, *stages.Turn) (stages.Next, error) {
			return func(j *job.Job) { j.Then(job.Mark, j.Cleanup.Marks) }, nil
		}),
		job.Mark:   stages.Mark(fanOut),
		job.Delete: stages.Resumable(purge),
	})
}

// lane is one worker's share of the batches: number Next, and every Stride after it.
type lane struct {
	Next   int `json:"next"`
	Stride int `json:"stride"`
	// Marks are what the table has come to reach since the batches were made.
	Marks reach.Marks `json:"marks"`
}

func fanOut(ctx context.Context, t *stages.Turn, marks *reach.Marks) (stages.Next, error) {
	all, err := work.Load[batches.All](ctx, t.Shelf, t.Job.Cleanup.Batches)
	cursors := make([]string, min(all.Len(), t.Job.Concurrency, maxLanes))
	for i := 0; i < len(cursors) && err == nil; i++ {
		cursors[i], err = work.Save(ctx, t.Shelf, string(job.Delete), lane{i, len(cursors), *marks})
	}
	return func(j *job.Job) { j.Then(job.Delete, cursors...) }, err
}

func purge(ctx context.Context, t *stages.Turn, l *lane) (stages.Next, error) {
	all, err := work.Load[batches.All](ctx, t.Shelf, t.Job.Cleanup.Batches)
	if err != nil {
		return nil, err
	}
	for first := l.Next; l.Next < all.Len(); l.Next += max(l.Stride, 1) {
		if l.Next > first && t.Spent() {
			return nil, l.Marks.Flush(ctx, t.Walker())
		}
		files, err := all.Read(ctx, t.Shelf, l.Next)
		if err == nil {
			err = l.purgeBatch(ctx, t, files)
		}
		if errors.Is(err, errLater) {
			return nil, l.Marks.Flush(ctx, t.Walker())
		}
		if err != nil {
			return nil, err
		}
	}
	return stages.Stop, nil
}

// outcome is what became of the files of a batch.
type outcome struct {
	deleted, spared []job.Dead
	failed          []error
}

func (l *lane) purgeBatch(ctx context.Context, t *stages.Turn, files []job.Dead) error {
	var o outcome
	var err error
	if files[0].Upload != "" {
		err = o.abort(ctx, t, files)
	} else {
		err = l.remove(ctx, t, files, &o)
	}
	// What is gone is recorded even if the rest failed, and again with the rest on the next attempt.
	recordErr := t.Ledger.RecordDeletions(context.WithoutCancel(ctx), t.Job, fmt.Sprintf("%08d", l.Next), t.Now(), o.deleted)
	if err != nil || recordErr != nil {
		return errors.Join(err, recordErr)
	}
	c := &t.Chunk
	c.Seen, c.Found = c.Seen+int64(len(files)), c.Found.With(o.deleted...)
	c.Left, c.Damaged = c.Left+len(o.spared)+len(o.failed), c.Damaged+len(o.failed)
	if len(o.failed) > 0 {
		c.LeftNote = fmt.Sprintf("could not delete %s: %s", english.Plural(c.Damaged, "file", ""), job.Shorten(o.failed[0].Error()))
	} else if len(o.spared) > 0 && c.Damaged == 0 {
		c.LeftNote = fmt.Sprintf("kept %s that the table has come to use, or no longer owns, such as %s",
			english.Plural(c.Left, "file", ""), job.Shorten(o.spared[0].Location))
	}
	return nil
}

// remove checks and deletes in one turn of the pacer, so that no wait comes between the two.
func (l *lane) remove(ctx context.Context, t *stages.Turn, files []job.Dead, o *outcome) error {
	var overloaded []error
	err := t.Pacer.Do(ctx, func() error {
		overloaded = nil
		dead, spared, err := l.check(ctx, t, files)
		if err != nil {
			return err
		}
		locations := make([]string, len(dead))
		for i, file := range dead {
			locations[i] = file.Location
		}
		failed, err := t.Table.Store.DeleteMany(ctx, locations)
		if err != nil {
			return err
		}
		files, o.spared = nil, append(o.spared, spared...)
		for _, file := range dead {
			switch err := failed[file.Location]; {
			case err == nil:
				o.deleted = append(o.deleted, file)
			case errors.Is(err, objects.ErrBusy):
				files, overloaded = append(files, file), append(overloaded, err)
			default:
				o.failed = append(o.failed, err)
			}
		}
		return errors.Join(overloaded[:min(len(overloaded), 1)]...)
	})
	if errors.Is(err, objects.ErrBusy) && len(overloaded) > 0 {
		o.failed, err = append(o.failed, overloaded...), nil
	}
	return err
}

// mayGoOn looks at the pause, the table and its policy as they are now.
func mayGoOn(ctx context.Context, t *stages.Turn) error {
	if paused, err := t.Ledger.Paused(ctx, t.Job.Table); paused != "" || err != nil {
		return cmp.Or(err, errLater)
	}
	return t.Reload(ctx)
}

// check loads the table afresh, marks what it has come to reach, and separates the files that are still dead.
func (l *lane) check(ctx context.Context, t *stages.Turn, files []job.Dead) (dead, spared []job.Dead, _ error) {
	if err := mayGoOn(ctx, t); err != nil {
		return nil, nil, err
	}
	roots, metadataOnly := reach.Live(t.Table, nil), t.Job.Cleanup.Marks == ""
	if metadataOnly { // no snapshot refers to a metadata file
		roots.Snapshots = nil
	}
	complete, err := l.Marks.Extend(ctx, t.Overtime(ctx), roots, nil)
	if err == nil && !complete {
		err = errLater
	}
	if err != nil {
		return nil, nil, err
	}
	fingerprints := make([]uint64, len(files))
	for i, file := range files {
		fingerprints[i] = reach.Fingerprint(file.Location)
	}
	marked, err := l.Marks.Holds(ctx, t.Walker(), fingerprints)
	if err != nil {
		return nil, nil, err
	}
	for i, file := range files {
		if marked[i] || !t.Own.Hold(file.Location) || metadataOnly && !layout.IsMetadataFile(file.Location) {
			spared = append(spared, file)
		} else {
			dead = append(dead, file)
		}
	}
	return dead, spared, nil
}

// abort checks before each upload, because each takes a request and so a wait of its own.
func (o *outcome) abort(ctx context.Context, t *stages.Turn, uploads []job.Dead) error {
	for _, upload := range uploads {
		var refusal error
		err := t.Pacer.Do(ctx, func() error {
			refusal = mayGoOn(ctx, t)
			if refusal != nil || !t.Own.Hold(upload.Location) {
				return nil
			}
			return t.Table.Store.AbortUpload(ctx, upload.Location, upload.Upload)
		})
		switch {
		case refusal != nil:
			return refusal
		case err != nil && ctx.Err() != nil:
			return err
		case err != nil:
			o.failed = append(o.failed, err)
		case t.Own.Hold(upload.Location):
			o.deleted = append(o.deleted, upload)
		default:
			o.spared = append(o.spared, upload)
		}
	}
	return nil
}
