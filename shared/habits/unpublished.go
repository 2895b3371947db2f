package habits

import (
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/due"
	"sinter/shared/health"
)

// unpublished finds the work that Java's cherrypick_snapshot or fast_forward can publish now, and could not after a rewrite.
func unpublished(m table.Metadata) []due.Unpublished {
	head := m.CurrentSnapshot()
	if head == nil {
		return nil
	}
	return append(staged(m, head, isAudited(m)), branched(m, head, isAudited(m))...)
}

func isAudited(m table.Metadata) bool { return isTrue(m.Properties()["write.wap.enabled"]) }

// IdleAuditBranches returns the branches that are level with main, in a table that is set up for write-audit-publish.
func IdleAuditBranches(m table.Metadata) (names []string) {
	head := m.CurrentSnapshot()
	if head == nil || !isAudited(m) {
		return nil
	}
	for name, ref := range m.Refs() {
		if name != table.MainBranch && ref.SnapshotRefType == table.BranchRef && ref.SnapshotID == head.SnapshotID {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// staged leaves out appends, which can be published on any head.
func staged(m table.Metadata, head *table.Snapshot, audited bool) (found []due.Unpublished) {
	onMain := map[int64]bool{}
	published := map[string]bool{}
	for s := range health.Ancestors(m, head) {
		onMain[s.SnapshotID] = true
		published[health.Property(s, "wap.id")] = true
		published[health.Property(s, "published-wap-id")] = true
	}
	for _, s := range borrow.Snapshots(m) {
		id := health.Property(&s, "wap.id")
		if onMain[s.SnapshotID] || s.ParentSnapshotID == nil || health.Operation(&s) == table.OpAppend {
			continue
		}
		// Without an id, it may as well have been rolled back.
		waits := !published[id]
		if id == "" {
			waits = audited && isWrite(&s) && !wasCurrent(m, s.SnapshotID)
		}
		// Replaced partitions can follow other commits, as long as those leave their files alone.
		fits := *s.ParentSnapshotID == head.SnapshotID || (replacesPartitions(&s) && onMain[*s.ParentSnapshotID])
		if waits && fits {
			found = append(found, due.Unpublished{Snapshot: s.SnapshotID, Began: committedAt(&s), Audited: true})
		}
	}
	return found
}

func wasCurrent(m table.Metadata, id int64) bool {
	for entry := range m.SnapshotLogs() {
		if entry.SnapshotID == id {
			return true
		}
	}
	return false
}

// branched finds the branches that main is an ancestor of. Their wait begins with their first commit.
func branched(m table.Metadata, head *table.Snapshot, audited bool) (found []due.Unpublished) {
	refs := maps.Collect(m.Refs())
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		ref := refs[name]
		if name == table.MainBranch || ref.SnapshotRefType != table.BranchRef {
			continue
		}
		work := due.Unpublished{Branch: name, Snapshot: ref.SnapshotID, Audited: audited}
		for s := range health.Ancestors(m, m.SnapshotByID(ref.SnapshotID)) {
			if s.ParentSnapshotID != nil && *s.ParentSnapshotID == head.SnapshotID {
				work.Began = committedAt(s)
				found = append(found, work)
			}
		}
	}
	return found
}
