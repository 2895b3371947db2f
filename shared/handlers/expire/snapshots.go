package expire

import (
	"context"
	"fmt"
	"strings"

	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/flow/stages"
	"sinter/shared/job"
	"sinter/shared/manifests"
	"sinter/shared/reach"
	"sinter/shared/work"
)

// maxNotes bounds how many of a plan's notes go into the job's record.
const maxNotes = 5

// storeExpired stores where the expired snapshots list their files. The commit
// removes no other snapshot, so a crash after it loses nothing.
func storeExpired(ctx context.Context, t *stages.Turn) (stages.Next, error) {
	settings, err := t.Policy.Expiry()
	if err != nil {
		return nil, job.Stop(err.Error())
	}
	plan, err := t.Expired(ctx, t.Table, t.Job, settings)
	if err != nil {
		return nil, err
	}
	if plan.Empty() && !t.Job.Cleanup.CleansMetadata {
		return stages.Stop, nil
	}
	notes := plan.Notes[:min(len(plan.Notes), maxNotes)]
	notes = append(notes, t.Chunk.LeftNote)
	t.Chunk.LeftNote = strings.Trim(strings.Join(notes, "; "), "; ")

	roots := reach.Of(t.Table.Metadata, plan.Snapshots)
	if err := checkChildren(ctx, t.Table, roots.IDs()); err != nil {
		return nil, err
	}
	stored, err := work.Save(ctx, t.Shelf, "doomed", roots)
	if err != nil {
		return nil, fmt.Errorf("store the snapshots to expire: %w", err)
	}
	if err := t.Ledger.ListExpired(ctx, t.Job, plan.List()); err != nil {
		return nil, err
	}
	if t.Job.Cleanup.DryRun {
		return func(j *job.Job) {
			j.Cleanup.Doomed = stored
			j.Cleanup.Expired = len(plan.Snapshots)
			j.Cleanup.Refs = len(plan.Refs)
			j.Then(job.Mark)
		}, nil
	}
	removed, refs := plan.Removes(t.Table)
	forUndo, err := work.Save(ctx, t.Shelf, "removed", removed)
	if err != nil {
		return nil, fmt.Errorf("store the snapshots for an undo: %w", err)
	}
	return func(j *job.Job) {
		j.Cleanup.Doomed = stored
		j.Cleanup.Removed = forUndo
		j.AgedRefs = refs
		j.Then(job.Remove)
	}, nil
}

// checkChildren refuses to remove the ancestors of a snapshot that may have lost files
// to a manifest list that was cut short. They are the proof of that, and the way to repair it.
func checkChildren(ctx context.Context, t *catalog.Table, expired map[int64]bool) error {
	for _, s := range borrow.Snapshots(t.Metadata) {
		losesParent := !expired[s.SnapshotID] && s.ParentSnapshotID != nil && expired[*s.ParentSnapshotID]
		if !losesParent || s.ManifestList == "" {
			continue
		}
		if err := manifests.CheckHistory(ctx, t.Store, t.Metadata, &s); err != nil {
			return err
		}
	}
	return nil
}
