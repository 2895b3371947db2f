// Package health answers questions about a table from its metadata file alone.
package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
)

// Unreadable says why sinter must leave a table alone altogether, and is otherwise empty.
func Unreadable(m table.Metadata) string {
	switch {
	case m.Properties()["encryption.key-id"] != "" || len(slices.Collect(m.EncryptionKeys())) > 0:
		return "the table is encrypted, which sinter does not support"
	case m.Version() > 3:
		return fmt.Sprintf("the table has format version %d; sinter knows versions 1 to 3", m.Version())
	}
	return ""
}

// Unwritable says why sinter must not add a snapshot to a branch, and is otherwise empty.
// Every branch of a table that it can read is writable.
func Unwritable(m table.Metadata, _ string) string { return Unreadable(m) }

// Head returns the newest snapshot of a branch, or nil if it has none. An empty name is main.
func Head(m table.Metadata, branch string) *table.Snapshot {
	if branch == "" || branch == table.MainBranch {
		return m.CurrentSnapshot()
	}
	if ref, exists := Ref(m, branch); exists && ref.SnapshotRefType == table.BranchRef {
		return m.SnapshotByID(ref.SnapshotID)
	}
	return nil
}

// Ref returns a branch or a tag.
func Ref(m table.Metadata, name string) (table.SnapshotRef, bool) {
	for have, ref := range m.Refs() {
		if have == name {
			return ref, true
		}
	}
	return table.SnapshotRef{}, false
}

// SequenceAt returns the last sequence number that is not known to be newer than a time. Those of expired snapshots count as old.
func SequenceAt(m table.Metadata, at time.Time) int64 {
	last := m.LastSequenceNumber()
	for _, s := range borrow.Snapshots(m) {
		if s.TimestampMs > at.UnixMilli() {
			last = min(last, s.SequenceNumber-1)
		}
	}
	return max(last, 0)
}

// Operation is empty for a snapshot without a summary.
func Operation(s *table.Snapshot) table.Operation {
	if s.Summary == nil {
		return ""
	}
	return s.Summary.Operation
}

// Property returns a value of a snapshot's summary, or else nothing.
func Property(s *table.Snapshot, key string) string {
	if s.Summary == nil {
		return ""
	}
	return s.Summary.Properties[key]
}

// Count returns a number from a snapshot's summary, if it is there.
func Count(snapshot *table.Snapshot, key string) (int64, bool) {
	if snapshot == nil || snapshot.Summary == nil {
		return 0, false
	}
	n, err := strconv.ParseInt(snapshot.Summary.Properties[key], 10, 64)
	return n, err == nil
}

// ShowsDeleteFiles reports whether any retained snapshot has delete files.
// Compaction and expiry remove that evidence, so callers remember it.
func ShowsDeleteFiles(m table.Metadata) bool {
	return slices.ContainsFunc(borrow.Snapshots(m), func(s table.Snapshot) bool {
		total, _ := Count(&s, "total-delete-files")
		added, _ := Count(&s, "added-delete-files")
		return total > 0 || added > 0
	})
}

// IsMergeOnRead reports whether a table's writers use delete files. Every other table is copy-on-write.
func IsMergeOnRead(m table.Metadata, hadDeleteFiles bool) bool {
	props := m.Properties()
	is := func(key, value string) bool { return strings.EqualFold(strings.TrimSpace(props[key]), value) }
	if m.Version() < 2 {
		return false
	}
	return hadDeleteFiles || is("write.upsert.enabled", "true") ||
		is("write.delete.mode", "merge-on-read") || is("write.update.mode", "merge-on-read") || is("write.merge.mode", "merge-on-read")
}

// SnapshotsSince returns the ids of a branch's head and its ancestors
// that came after since. It fails after a rollback, or a gap in the history.
func SnapshotsSince(m table.Metadata, branch string, since int64) (map[int64]bool, bool) {
	ids := map[int64]bool{}
	for s := Head(m, branch); s != nil && !ids[s.SnapshotID]; s = m.SnapshotByID(*s.ParentSnapshotID) {
		if s.SnapshotID == since {
			return ids, true
		}
		ids[s.SnapshotID] = true
		if s.ParentSnapshotID == nil {
			break
		}
		if *s.ParentSnapshotID == since {
			return ids, true
		}
	}
	return nil, false
}
