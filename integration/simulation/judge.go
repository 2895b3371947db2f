package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sinter/integration/simulation/format"
	"sinter/integration/simulation/oracle"
	"sinter/integration/simulation/writers"
	"sinter/shared/binpack"
	"sinter/shared/job"
	"sinter/shared/names"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/state"
	"sinter/shared/versioned"
)

const convert job.Kind = "convert"

// landing is a snapshot that sinter committed.
type landing struct {
	by *actor
	// spawned is how many actors there had been. Every later one can see the snapshot.
	spawned  int
	table    *oracle.Table
	snapshot format.Snapshot
}

// judgeCommit shows the oracle the commit that an invocation has just made.
func (a *actor) judgeCommit(name names.Table) {
	loaded, _ := a.catalog.Load(context.Background(), name)
	a.commits++
	if a.role != string(queue.Commit) {
		a.fail(fmt.Errorf("%s changed the table, which only commit may", a.role))
	}
	if a.catalog.Rebases {
		a.announce(loaded.MetadataLocation)
	}
	t := a.tables[name].Table
	j, _ := a.ledger.Job(name, a.job).Get(context.Background())
	t.Erasing = j.Kind == erase
	change, err := a.oracle.Maintained(t, loaded.MetadataLocation)
	a.note(a, "committed", loaded.MetadataLocation)
	if err != nil {
		a.fail(fmt.Errorf("sinter's commit %s: %w", loaded.MetadataLocation, err))
		return
	}
	a.tally["removed: snapshots"] += change.ExpiredSnapshots
	a.tally["removed: refs"] += change.ExpiredRefs
	a.tally["removed: rows past their age"] += change.ExpiredRows
	a.tally["restored: snapshots"] += change.RestoredSnapshots
	a.tally["restored: refs"] += change.RestoredRefs
	a.tally["restored: rows"] += change.RestoredRows
	if t.Erasing && j.Cleanup != nil {
		a.judgeErasure(name, j)
	}
	a.regret(name, change)
	for _, what := range change.Described {
		a.tally["statistics: "+what]++
	}
	if change.Aside {
		a.tally["commit: tag on a snapshot of its own"]++
	}
	if change.Tagged {
		a.tally["commit: tag"]++
	} else if change.ExpiredSnapshots+change.ExpiredRefs > 0 {
		a.tally["commit: expiry"]++
	}
	if change.Snapshot == nil {
		return
	}
	a.trail("%+v", *change.Snapshot)
	id := change.Snapshot.Summary["sinter.job-id"]
	a.landed[id] = append(a.landed[id], landing{a, a.spawned, t, *change.Snapshot})
	a.count(name, t, change)
}

// count tallies what a snapshot of sinter's exercised.
func (w *world) count(name names.Table, t *oracle.Table, c oracle.Change) {
	summary := c.Snapshot.Summary
	j, _ := w.ledger.Job(name, summary["sinter.job-id"]).Get(context.Background())
	if j.Kind == job.Undo {
		w.countUndo(c)
		return
	}
	w.judgeRewrite(j, c)
	kind := string(j.Kind)
	if j.Sorts {
		kind = "sort"
	} else if j.Kind == job.Compaction {
		kind = "bin-pack"
	}
	if j.Kind == convert && w.hazards != nil && w.chance(0.5) { // it may have been planned before the conversion
		w.later(0, func() { w.write(name, writers.Rewrite) })
	}
	w.tally["commit: "+kind]++
	w.tally[fmt.Sprint("commit: on version ", t.Version)]++
	for _, what := range []string{"position-delete-files", "equality-delete-files", "dvs"} {
		n, _ := strconv.Atoi(summary["removed-"+what])
		w.tally["removed: "+what] += n
	}
	if j.Splits > 0 {
		w.tally["commit: of a split chunk"]++
	}
	if summary["sinter.groups-left-out"] != "" {
		w.tally["commit: of some file groups of a chunk"]++
	}
	if partitions, _ := strconv.Atoi(summary["changed-partition-count"]); partitions > 1 && !strings.Contains(summary["sinter.chunks"], ",") {
		w.tally["commit: of one chunk with several partitions"]++
	}
	isNew := func(e *format.Entry) bool { return e.Snapshot == c.Snapshot.ID }
	moves := j.Kind == job.Compaction && changesSpec(c)
	for what, happened := range map[string]bool{
		"moved by a command":         moves && j.Requested,
		"moved by policy":            moves && !j.Requested,
		"carried through a move":     moves && slices.ContainsFunc(c.After.Gone, func(r oracle.Row) bool { return isNew(r.File) && r.ByPosition }),
		"on a branch":                t.Head("main").ID != c.Snapshot.ID,
		"on a head newer than plan":  j.Base != c.Snapshot.Parent,
		"carried position deletes":   slices.ContainsFunc(c.After.Gone, func(r oracle.Row) bool { return isNew(r.File) && r.ByPosition && t.Version == 2 }),
		"carried vectors":            slices.ContainsFunc(c.After.Gone, func(r oracle.Row) bool { return isNew(r.File) && r.ByPosition && t.Version == 3 }),
		"under new equality deletes": slices.ContainsFunc(c.After.Gone, func(r oracle.Row) bool { return isNew(r.File) && !r.ByPosition }),
		"merged position deletes":    j.Kind != convert && slices.ContainsFunc(c.After.Deletes, func(e *format.Entry) bool { return isNew(e) && e.Sequence < c.Snapshot.Sequence }),
		"carried through a sort":     j.Sorts && slices.ContainsFunc(c.After.Gone, func(r oracle.Row) bool { return isNew(r.File) && r.ByPosition }),
		"converted to positions":     j.Kind == convert && t.Version == 2 && slices.ContainsFunc(c.After.Deletes, isNew),
		"converted to vectors":       j.Kind == convert && t.Version == 3 && slices.ContainsFunc(c.After.Deletes, isNew),
		"by tiers":                   j.Kind == job.Compaction && !j.Requested && j.Policy[string(policy.SizeTiers)].Value == "enable",
		"of a quiet partition":       slices.ContainsFunc(c.After.Data, func(e *format.Entry) bool { return isNew(e) && strings.Contains(e.Path, binpack.FinalMark) }),
	} {
		if happened {
			w.tally["commit: "+what]++
		}
	}
}

// changesSpec reports whether a snapshot has more rows in some partition spec than its parent.
func changesSpec(c oracle.Change) bool {
	gained := map[int]int{}
	for _, row := range c.Before.Rows {
		gained[row.File.Spec]--
	}
	for _, row := range c.After.Rows {
		gained[row.File.Spec]++
		if gained[row.File.Spec] > 0 {
			return true
		}
	}
	return false
}

// judgeRecord holds what a commit handler records of its chunks against what landed.
func (a *actor) judgeRecord(before, after state.Item) {
	if a.role != string(queue.Commit) || !strings.HasPrefix(after.Collection, "jobs/") || before.Value == nil {
		return
	}
	was, _ := versioned.Unmarshal[job.Job](before.Value)
	if was.Commit == nil || was.Kind == job.Undo {
		return
	}
	is, _ := versioned.Unmarshal[job.Job](after.Value)
	a.judgeCounts(was, is)
	for _, n := range was.Commit.Chunks {
		i := slices.IndexFunc(a.landed[is.ID], func(l landing) bool {
			return rewritesManifests(is) || slices.Contains(strings.Split(l.snapshot.Summary["sinter.chunks"], ","), strconv.Itoa(n))
		})
		switch chunk := is.Chunks[n]; {
		case chunk.State == job.Committed && i < 0:
			a.fail(fmt.Errorf("job %s records chunk %d as committed, and no snapshot has it", is.ID, n))
		case chunk.State != job.Rejected && chunk.State != job.Skipped:
		case i >= 0 && a.landed[is.ID][i].isKnownTo(a):
			a.fail(fmt.Errorf("job %s records chunk %d as %s (%s), and its commit landed", is.ID, n, chunk.State, chunk.Note))
		case chunk.State == job.Rejected:
			a.tally["chunk: rejected for a conflict"]++
		}
	}
}

// judgeCounts requires that the chunks which a commit settled count the files of its snapshot, even if some of their file groups were rejected.
func (a *actor) judgeCounts(was, is job.Job) {
	i := slices.IndexFunc(a.landed[is.ID], func(l landing) bool { return l.snapshot.ID == was.Commit.SnapshotID })
	if i < 0 || rewritesManifests(is) || len(is.Snapshots) == len(was.Snapshots) || !a.landed[is.ID][i].isKnownTo(a) {
		return
	}
	var before, after job.Files
	for _, n := range was.Commit.Chunks {
		if chunk := is.Chunks[n]; chunk.State == job.Committed {
			before = before.Plus(chunk.Before)
			after = after.Plus(chunk.After)
		}
	}
	summary := a.landed[is.ID][i].snapshot.Summary
	if strconv.Itoa(before.Count) != summary["deleted-data-files"] || strconv.Itoa(after.Count) != summary["added-data-files"] {
		a.fail(fmt.Errorf("job %s records that %d files became %d, and its snapshot says %v", is.ID, before.Count, after.Count, summary))
	}
}

func rewritesManifests(j job.Job) bool { return j.Kind == job.Manifests || j.Manifests != nil }

// isKnownTo reports whether an invocation that loads the table is sure to find the snapshot.
func (l landing) isKnownTo(a *actor) bool {
	return (l.by == a && !a.hasLateCommit || a.id > l.spawned) && !l.table.Dropped && l.table.Snapshot(l.snapshot.ID) != nil
}
