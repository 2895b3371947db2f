package health

import (
	"iter"

	"github.com/apache/iceberg-go/table"
)

// Ancestry is what a table's metadata shows of the way from a snapshot to the head of a branch.
type Ancestry int

const (
	// Diverged means that the branch is gone, or was rolled back past the snapshot.
	Diverged Ancestry = iota
	// Descends means that the snapshot is the head or one of its ancestors.
	Descends
	// NotShown means that the history between them has expired, or that the catalog shows none.
	NotShown
)

// AncestryOf relates a branch to a snapshot with this id and sequence number, which the table may no longer have.
func AncestryOf(m table.Metadata, branch string, id, sequence int64) Ancestry {
	head := Head(m, branch)
	if head == nil {
		return Diverged
	}
	if _, descends := SnapshotsSince(m, branch, id); descends {
		return Descends
	}
	earlier := lineage(m, id)
	for ancestor := range lineage(m, head.SnapshotID) {
		s := m.SnapshotByID(ancestor)
		// Version 1 numbers every snapshot 0.
		notLater := s != nil && sequence > 0 && s.SequenceNumber <= sequence
		if earlier[ancestor] || notLater {
			return Diverged
		}
	}
	return NotShown
}

// Ancestors yields a snapshot and then its ancestors, as far as the table has them.
func Ancestors(m table.Metadata, s *table.Snapshot) iter.Seq[*table.Snapshot] {
	return func(yield func(*table.Snapshot) bool) {
		seen := map[int64]bool{} // damaged metadata may have a cycle
		for s := s; s != nil && !seen[s.SnapshotID]; s = m.SnapshotByID(*s.ParentSnapshotID) {
			seen[s.SnapshotID] = true
			if !yield(s) || s.ParentSnapshotID == nil {
				return
			}
		}
	}
}

// lineage returns a snapshot's id and those of its known ancestors, of which the last may have expired.
func lineage(m table.Metadata, id int64) map[int64]bool {
	ids := map[int64]bool{}
	for !ids[id] {
		ids[id] = true
		if s := m.SnapshotByID(id); s != nil && s.ParentSnapshotID != nil {
			id = *s.ParentSnapshotID
		}
	}
	return ids
}
