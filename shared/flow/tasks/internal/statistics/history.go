package statistics

import (
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/habits"
	"sinter/shared/health"
)

func isChildOf(s *table.Snapshot, parent int64) bool {
	return s.ParentSnapshotID != nil && *s.ParentSnapshotID == parent
}

// count is 0 for a figure that a summary lacks, because writers leave out a zero.
func count(s *table.Snapshot, key string) int64 {
	n, _ := health.Count(s, key)
	return n
}

// keepsRows reports whether a snapshot has the very rows of its parent: it is a replace, or one of sinter's conversions.
func keepsRows(s *table.Snapshot) bool {
	converts := health.Property(s, habits.JobKey) != "" && count(s, "added-data-files") == 0 && count(s, "deleted-data-files") == 0
	return health.Operation(s) == table.OpReplace || converts
}

// removedBy returns about how many rows a snapshot removed or changed, if its summary tells.
// Every row of a file that was rewritten counts, and each equality delete as one row.
func removedBy(m table.Metadata, s *table.Snapshot) (rows int64, known bool) {
	if keepsRows(s) || health.Operation(s) == table.OpAppend {
		return 0, true
	}
	positions := count(s, "added-position-deletes")
	if count(s, "deleted-data-files") == 0 { // a new deletion vector repeats the one that it replaces
		positions = max(positions-count(s, "removed-position-deletes"), min(positions, 1))
	}
	rows = count(s, "deleted-records") + positions + count(s, "added-equality-deletes")
	return rows, rows > 0 || touchesNoOldRow(m, s)
}

// touchesNoOldRow is true of a MERGE that only inserted, and of a DELETE that matched nothing.
// A commit that removes a delete file may bring rows back.
// Some writers record only the totals, so those have to agree.
func touchesNoOldRow(m table.Metadata, s *table.Snapshot) bool {
	isKnown := health.Operation(s) == table.OpOverwrite || health.Operation(s) == table.OpDelete
	if !isKnown || s.ParentSnapshotID == nil || count(s, "deleted-data-files")+count(s, "added-delete-files")+count(s, "removed-delete-files") > 0 {
		return false
	}
	parent := m.SnapshotByID(*s.ParentSnapshotID)
	_, hasTotals := health.Count(s, "total-records")
	if parent == nil || !hasTotals {
		return false
	}
	growth := func(total string) int64 { return count(s, total) - count(parent, total) }
	added := count(s, "added-records")
	explainsItself := added > 0 || health.Operation(s) == table.OpDelete
	return explainsItself && growth("total-records") == added && growth("total-delete-files") == 0 && growth("total-position-deletes") == 0
}

// lacksColumn reports whether a snapshot's schema, which is nil if it is not known, is without a column.
// A rewrite then leaves the column's values out, and they stay gone if it is restored.
func lacksColumn(schema *iceberg.Schema, id int) bool {
	if schema == nil {
		return false
	}
	_, has := schema.FindTypeByID(id)
	return !has
}

// keepsValues reports whether some columns have the same values in a snapshot as in its parent.
func keepsValues(m table.Metadata, s *table.Snapshot, columns []int) bool {
	if !keepsRows(s) {
		return false
	}
	schema := health.SchemaAt(m, s)
	return !slices.ContainsFunc(columns, func(id int) bool { return lacksColumn(schema, id) })
}

// latestWithValuesOf returns the newest snapshot of main in which some columns have the values of base, or else base.
// That may have expired, and is then nil.
func latestWithValuesOf(m table.Metadata, base int64, columns []int) *table.Snapshot {
	var latest *table.Snapshot
	for s := range health.Ancestors(m, m.CurrentSnapshot()) {
		switch {
		case !keepsValues(m, s, columns):
			latest = nil
		case latest == nil:
			latest = s
		}
		if isChildOf(s, base) && latest != nil {
			return latest
		}
		if isChildOf(s, base) || s.SnapshotID == base {
			break
		}
	}
	return m.SnapshotByID(base)
}

// additions tells the files that may hold rows which an earlier snapshot lacked.
type additions struct {
	// sequence is that snapshot's, and later has the operations of those after it.
	sequence int64
	later    map[int64]table.Operation
}

// additionsSince fails if the history between the two has expired.
func additionsSince(m table.Metadata, target *table.Snapshot, since, sequence int64) (additions, bool) {
	a := additions{sequence, map[int64]table.Operation{}}
	if target.SnapshotID == since {
		return a, true
	}
	for s := range health.Ancestors(m, target) {
		a.later[s.SnapshotID] = health.Operation(s)
		if isChildOf(s, since) {
			return a, true
		}
	}
	return a, false
}

func (a additions) mayBeIn(manifest iceberg.ManifestFile) bool {
	_, isLater := a.later[manifest.SnapshotID()]
	return isLater || manifest.SequenceNum() > a.sequence
}

func (a additions) has(entry iceberg.ManifestEntry) bool {
	operation, isLater := a.later[entry.SnapshotID()]
	// A rewrite gives its files the number of the snapshot that it was planned on. Version 1 numbers them all 0.
	holdsOldRows := operation == table.OpReplace && a.sequence > 0
	return entry.SequenceNum() > a.sequence || isLater && !holdsOldRows
}
