// Package orphans marks what a table reaches, and then scans its folders, in shards, for the rest.
package orphans

import (
	"context"
	"slices"

	"sinter/shared/flow/stages"
	"sinter/shared/inventory"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/objects"
	"sinter/shared/orphans"
	"sinter/shared/queue"
	"sinter/shared/reach"
	"sinter/shared/work"
)

const maxInventoryShards = 32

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
		job.Mark:     stages.Mark(marked),
		job.Exclude:  stages.Resumable(exclude),
		job.Scan:     stages.Resumable(scan),
		job.Audit:    stages.Resumable(audit),
		job.HandOver: stages.HandOver(job.Scan),
	})
}

func marked(ctx context.Context, t *stages.Turn, marks *reach.Marks) (stages.Next, error) {
	pending, err := pendingPurges(ctx, t)
	if err != nil {
		return nil, err
	}
	if len(pending) > 0 {
		return func(j *job.Job) { j.Then(job.Exclude) }, nil
	}
	return shareOut(ctx, t, marks)
}

// shareOut plans the scans.
func shareOut(ctx context.Context, t *stages.Turn, marks *reach.Marks) (stages.Next, error) {
	scans, err := inventoryScans(ctx, t)
	if err != nil {
		return nil, err
	}
	if t.Job.Cleanup.Inventory == "" {
		folders, err := t.Folders(ctx)
		if err != nil {
			return nil, err
		}
		var sample []string
		for _, s := range marks.Sample {
			sample = append(sample, s.Location)
		}
		for _, shard := range orphans.Shards(folders, sample, marks.NeededCount) {
			scans = append(scans, scanning{Shard: &shard})
		}
	}
	m := t.Table.Metadata
	scans = append(scans, scanning{Uploads: layout.SiteOf(m.Location(), m.Properties()).Own(t.Settings.OwnedPrefixes)})
	cursors := make([]string, len(scans))
	for i := range scans {
		cursors[i], err = work.Save(ctx, t.Shelf, string(job.Scan), scans[i])
		if err != nil {
			return nil, err
		}
	}
	return func(j *job.Job) { j.Then(job.Scan, cursors...) }, nil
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
