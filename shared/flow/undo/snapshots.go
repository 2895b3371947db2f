package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/dustin/go-humanize/english"

	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/expiry"
	"sinter/shared/flow/jobs"
	"sinter/shared/flow/undo/internal/rows"
	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/snapshot"
	"sinter/shared/work"
)

// planSnapshots fills in the plan for undoing an expiry, and returns what the table lacks of it.
func (u Undoer) planSnapshots(ctx context.Context, t *catalog.Table, of job.Job, files *fileCheck, p *Plan) (catalog.History, error) {
	removed, err := u.loadRemoved(ctx, of)
	if err != nil {
		return catalog.History{}, err
	}
	lacking := removed.WithRefs(of.AgedRefs).Without(catalog.HistoryOf(t.Metadata))
	if removed.undone || len(lacking.Snapshots)+len(lacking.Refs) == 0 {
		p.Action = Nothing
		p.Summary = alreadyUndone
		return catalog.History{}, nil
	}
	if len(lacking.Snapshots) > 0 {
		// Keeping the files asks nothing of the table, and holds the purges of later expiries too.
		if reason := checkHistory(t.Metadata, removed.Removed); reason != "" && t.TakesBack {
			return catalog.History{}, job.Refusal(reason)
		}
		// A purge that begins after the first look finds KeepFiles.
		if !files.begun() {
			if err := u.checkPurges(ctx, of); err != nil {
				return catalog.History{}, err
			}
		}
		if err := files.snapshots(ctx, t, lacking); err != nil {
			return catalog.History{}, err
		}
	}
	forgotten := of.Cleanup.Refs - len(of.AgedRefs)
	if forgotten > 0 && t.TakesBack {
		guardNewest(t.Metadata, lacking)
	}
	p.Files = files.found
	p.list(lacking)
	if t.TakesBack || len(lacking.Snapshots) == 0 {
		p.describeRestoring()
		if forgotten > 0 {
			p.Notes = append(p.Notes, english.Plural(forgotten, "more ref", "")+" that it removed cannot be brought back")
		}
		return lacking, nil
	}
	readable, err := objects.Exists(ctx, t.Store, removed.MetadataFile)
	if readable {
		p.MetadataFile = removed.MetadataFile
	}
	p.describeKeeping(u.Now().Add(keepInstead))
	return catalog.History{}, err
}

// guardNewest adds a tag in the place of any guard tags that are not on record. Java's library deletes only
// what is unreachable while a table has any tag, and sinter's expiry removes the newest snapshot last.
func guardNewest(m table.Metadata, lacking catalog.History) {
	if len(lacking.Snapshots) == 0 || !slices.ContainsFunc(slices.Concat(lacking.Snapshots, borrow.Snapshots(m)), rows.IsUndo) {
		return
	}
	newest := slices.MaxFunc(lacking.Snapshots, func(a, b table.Snapshot) int { return cmp.Compare(a.TimestampMs, b.TimestampMs) })
	lacking.Refs[expiry.GuardTag(newest.SnapshotID)] = table.SnapshotRef{
		SnapshotID: newest.SnapshotID, SnapshotRefType: table.TagRef, MaxRefAgeMs: new(int64(math.MaxInt64)),
	}
}

// record is what an expiry has stored of its snapshots.
type record struct {
	expiry.Removed
	// undone is set if an undo has cancelled its purge, and so cleared its work files.
	undone bool
}

func (u Undoer) loadRemoved(ctx context.Context, of job.Job) (record, error) {
	if of.Cleanup.Removed == "" {
		return record{}, job.Refusal("it was run by a version of sinter that kept no record of what it removed")
	}
	if of.Cleanup.Expired == 0 { // it removed only refs
		return record{}, nil
	}
	if u.Work.Store == nil {
		return record{}, job.Refusal("its record of the snapshots is in the work area, which this process cannot reach")
	}
	removed, readErr := work.Open[expiry.Removed](u.Work.Shelf(of.Cleanup.Shelf), of.Cleanup.Removed).Read(ctx)
	if !errors.Is(readErr, objects.ErrNotFound) {
		return record{Removed: removed}, readErr
	}
	purge, err := u.purgeOf(ctx, of)
	switch {
	case err != nil:
		return record{}, err
	case purge.ID != "" && purge.Cleanup.UndoneBy != "":
		return record{undone: true}, nil
	case purge.Status == job.Running && !purge.MayHaveDeleted():
		return record{}, job.Refusef("its record of the snapshots is not in this work area (%v)", readErr)
	}
	if reason := threat(purge, of, u.Now()); reason != "" {
		return record{}, job.Refusal(reason)
	}
	return record{}, job.Refusal("no deletion of its files is pending, and its record of the snapshots is kept only while one is")
}

func (u Undoer) purgeOf(ctx context.Context, of job.Job) (job.Job, error) {
	return u.Ledger.Job(of.Table, jobs.PurgeOf(of.ID)).Get(ctx)
}

// checkHistory says why a table can no longer take an expiry's snapshots, and is otherwise empty.
func checkHistory(m table.Metadata, removed expiry.Removed) string {
	has := catalog.History{Snapshots: borrow.Snapshots(m)}.IDs()
	for _, id := range removed.Kept {
		if !has[id] {
			return fmt.Sprintf("snapshot %d has been removed since, and files that it shared with these snapshots may be going too; "+
				"if sinter removed it, undo that expiry first", id)
		}
	}
	for _, id := range removed.Specs {
		if !slices.ContainsFunc(m.PartitionSpecs(), func(spec iceberg.PartitionSpec) bool { return spec.ID() == id }) {
			return fmt.Sprintf("the partition spec %d has been removed from the table since", id)
		}
	}
	schemas := m.Schemas()
	for _, s := range removed.History.Snapshots {
		if s.SchemaID != nil && !slices.ContainsFunc(schemas, func(schema *iceberg.Schema) bool { return schema.ID == *s.SchemaID }) {
			return fmt.Sprintf("the schema %d has been removed from the table since", *s.SchemaID)
		}
	}
	return ""
}

func (p *Plan) list(lacking catalog.History) {
	for _, s := range lacking.Snapshots {
		listed := Snapshot{ID: s.SnapshotID, Committed: time.UnixMilli(s.TimestampMs).UTC(), ManifestList: s.ManifestList}
		if s.Summary != nil {
			listed.Operation = string(s.Summary.Operation)
		}
		p.Snapshots = append(p.Snapshots, listed)
	}
	p.Refs = slices.Sorted(maps.Keys(lacking.Refs))
}

func (p *Plan) describeRestoring() {
	p.Action = RestoreSnapshots
	var parts []string
	if len(p.Snapshots) > 0 {
		parts = append(parts, english.Plural(len(p.Snapshots), "snapshot", ""))
	}
	if len(p.Refs) > 0 {
		parts = append(parts, english.Plural(len(p.Refs), "ref", ""))
	}
	what := english.WordSeries(parts, "and")
	p.Summary = "bring back " + what
	p.done = "brought back " + what
	if len(p.Snapshots) > 0 {
		p.Summary += ", and cancel the deletion of their files"
		p.Notes = append(p.Notes, "it has found in storage the "+p.Files.String()+" that they need besides those of the current snapshot")
		p.done += ", and cancelled the deletion of their files"
	}
}

func (p *Plan) describeKeeping(until time.Time) {
	p.Action = KeepFiles
	what := fmt.Sprintf("the %s of %s until %s", p.Files, english.Plural(len(p.Snapshots), "snapshot", ""), formatTime(until))
	p.Summary = "keep " + what
	p.done = "keeping " + what
	p.Notes = append(p.Notes, "a REST catalog cannot take a snapshot back, so the table stays as it is; undo again to keep the files for longer")
	if p.MetadataFile == "" {
		p.Notes = append(p.Notes, "the metadata file that listed the snapshots is gone; --json names the manifest list of each")
		return
	}
	p.done += "; they can be read through " + p.MetadataFile
	p.Notes = append(p.Notes, "to read the snapshots, open this file as a table, or register it under another name: "+p.MetadataFile)
}

// restoreSnapshots undoes an expiry.
func (u Undoer) restoreSnapshots(ctx context.Context, producer snapshot.Producer, j, of job.Job) (Outcome, error) {
	var files fileCheck
	// last is the last plan that had anything to do. After a commit that seemed to fail, the next has not.
	last := Plan{done: "the snapshots are back"}
	dropped, err := producer.Restore(ctx, j.Table, func(t *catalog.Table) (catalog.History, error) {
		var p Plan
		lacking, err := u.planSnapshots(ctx, t, of, &files, &p)
		if err != nil || !p.Acts() {
			return catalog.History{}, err
		}
		last = p
		return lacking, u.beforeCommit(ctx, t, j)
	})
	if err != nil {
		return Outcome{}, err
	}
	purge, err := u.purgeOf(ctx, of)
	if err != nil {
		return Outcome{}, err
	}
	if last.Action == KeepFiles {
		until := u.Now().Add(keepInstead)
		err = errors.Join(u.keepFiles(ctx, j, until), u.postponePurge(ctx, purge, until))
	} else {
		err = u.cancelPurge(ctx, purge, j.ID)
	}
	return Outcome{Dropped: dropped, Record: func(j *job.Job) {
		j.Commit = nil
		j.Chunks[0].State = job.Done
		j.Reversal.Result = last.done
	}}, err
}
