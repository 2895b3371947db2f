// Package orphans marks what a table reaches, and then scans its folders, in shards, for the rest.
package orphans

import (
	"context"
	"slices"

	"sinter/shared/batches"
	"sinter/shared/flow/stages"
	"sinter/shared/inventory"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/objects"
	"sinter/shared/orphans"
	"sinter/shared/queue"
	"sinter/shared/reach"
	"sinter/shared/work"
)

const (
	maxInventoryShards = 32
	// maxPendingBatches keeps markPending within a turn.
	maxPendingBatches = 1000
)

// Handler runs the stages of orphan removal.
type Handler struct{ stages.Runner }

// Handle gives a turn to the stage that a message names.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	// The scan reads every untracked metadata file that it lists, but a report lacks the newest.
	fromReport := func(j job.Job) bool { return j.Cleanup.Inventory != "" }
	return h.Run(ctx, m, map[job.Stage]stages.Stage{
		job.Survey: stages.Survey(fromReport, func(ctx context.Context, t *stages.Turn) (stages.Next, error) {
			_, err := inventoryScans(ctx, t) // before the marking, which may take long
			return func(j *job.Job) { j.Then(job.Mark) }, err
		}),
		job.Mark:     stages.Mark(shareOut),
		job.Scan:     stages.Resumable(scan),
		job.Audit:    stages.Resumable(audit),
		job.HandOver: stages.HandOver(job.Scan),
	})
}

// shareOut plans the scans.
func shareOut(ctx context.Context, t *stages.Turn, marks *reach.Marks) (stages.Next, error) {
	if err := markPending(ctx, t, marks); err != nil {
		return nil, err
	}
	scans, err := inventoryScans(ctx, t)
	if err != nil {
		return nil, err
	}
	if t.Job.Cleanup.Inventory == "" {
		var sample []string
		for _, s := range marks.Sample {
			sample = append(sample, s.Location)
		}
		for _, shard := range orphans.Shards(t.Own, sample, marks.NeededCount) {
			scans = append(scans, scanning{Shard: &shard})
		}
	}
	scans = append(scans, scanning{Uploads: t.Own})
	cursors := make([]string, len(scans))
	for i := range scans {
		if cursors[i], err = work.Save(ctx, t.Shelf, string(job.Scan), scans[i]); err != nil {
			return nil, err
		}
	}
	return func(j *job.Job) { j.Then(job.Scan, cursors...) }, nil
}

// markPending leaves to their purges the files that are waiting out a
// grace period. They would be deleted, and counted, twice.
func markPending(ctx context.Context, t *stages.Turn, marks *reach.Marks) error {
	pending, err := t.Ledger.Real().PendingPurges(ctx)
	if err != nil {
		return err
	}
	// A command deletes at once, so it may take what is due. It must not cut a grace period short.
	pending = slices.DeleteFunc(pending, func(p ledger.PendingPurge) bool {
		return p.Table != t.Job.Table || t.Job.Cleanup.Requested && !p.Due.After(t.Now())
	})
	left := maxPendingBatches
	for _, p := range pending {
		purge, err := t.Ledger.Real().Job(p.Table, p.ID).Get(ctx)
		if err != nil {
			return err
		}
		if purge.ID == "" { // its maker has not stored it yet, or died
			continue
		}
		shelf := t.Work.Shelf(purge.Cleanup.Shelf)
		all, _ := work.Load[batches.All](ctx, shelf, purge.Cleanup.Batches) // gone if the purge has just ended
		for n := 0; n < all.Len() && left > 0; n, left = n+1, left-1 {
			files, _ := all.Read(ctx, shelf, n)
			for _, file := range files {
				if err := marks.Others.Add(ctx, t.Shelf, reach.Fingerprint(file.Location)); err != nil {
					return err
				}
			}
		}
	}
	return marks.Flush(ctx, t.Walker())
}

func inventoryScans(ctx context.Context, t *stages.Turn) ([]scanning, error) {
	location := t.Job.Cleanup.Inventory
	if location == "" {
		return nil, nil
	}
	report, err := inventory.Open(ctx, t.Table.Store, location)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(t.Own, func(prefix string) bool {
		bucket, _, _ := objects.SplitS3(prefix)
		return bucket == report.Bucket
	}) {
		return nil, job.Refusef("the inventory %s lists the bucket %s, but the table is at %s", location, report.Bucket, t.Table.Metadata.Location())
	}
	scans := make([]scanning, min(len(report.Parts), maxInventoryShards))
	for i, part := range report.Parts {
		scans[i%len(scans)].Parts = append(scans[i%len(scans)].Parts, part)
	}
	return scans, nil
}
