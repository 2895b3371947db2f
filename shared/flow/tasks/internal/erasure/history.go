package erasure

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/health"
	"sinter/shared/manifests"
	"sinter/shared/prefetch"
)

const listsAhead = 16

// history is a table's snapshots with their manifests.
type history struct {
	table *catalog.Table
	head  int64
	byID  map[int64]*table.Snapshot
	// manifests has each one once, and lists the places in it of each snapshot's.
	manifests []iceberg.ManifestFile
	lists     map[int64][]int32
}

func readHistory(ctx context.Context, t *catalog.Table) (*history, error) {
	h := &history{table: t, head: t.Metadata.CurrentSnapshot().SnapshotID, byID: map[int64]*table.Snapshot{}, lists: map[int64][]int32{}}
	type listed struct {
		snapshot  table.Snapshot
		manifests []iceberg.ManifestFile
		err       error
	}
	read := func(s table.Snapshot) listed {
		list, err := manifests.WholeList(ctx, t.Store, t.Metadata, &s)
		return listed{s, list, err}
	}
	places := map[string]int32{}
	for l := range prefetch.Ordered(ctx, slices.Values(borrow.Snapshots(t.Metadata)), listsAhead, read) {
		if l.err != nil {
			return nil, l.err
		}
		id := l.snapshot.SnapshotID
		h.byID[id] = &l.snapshot
		for _, m := range l.manifests {
			if _, known := places[m.FilePath()]; !known {
				places[m.FilePath()] = int32(len(h.manifests))
				h.manifests = append(h.manifests, m)
			}
			h.lists[id] = append(h.lists[id], places[m.FilePath()])
		}
	}
	return h, ctx.Err()
}

// manifestsOf returns those of some snapshots, each once.
func (h *history) manifestsOf(snapshots ...int64) (list []iceberg.ManifestFile) {
	taken := map[int32]bool{}
	for _, id := range snapshots {
		for _, place := range h.lists[id] {
			if !taken[place] {
				taken[place] = true
				list = append(list, h.manifests[place])
			}
		}
	}
	return list
}

// anyManifest reports whether a snapshot has a manifest that passes a test.
func (h *history) anyManifest(snapshot int64, test func(iceberg.ManifestFile) bool) bool {
	return slices.ContainsFunc(h.lists[snapshot], func(place int32) bool { return test(h.manifests[place]) })
}

// parentOf returns nil if the table no longer has it.
func (h *history) parentOf(s *table.Snapshot) *table.Snapshot {
	if s.ParentSnapshotID == nil {
		return nil
	}
	return h.byID[*s.ParentSnapshotID]
}

// keepsRows reports whether a commit's summary shows that every stored row of its parent is stored in it too. s may be nil.
func keepsRows(s *table.Snapshot) bool {
	if s == nil {
		return false
	}
	count := func(key string) int64 {
		n, _ := health.Count(s, key)
		return n
	}
	removesNoFile := count("deleted-data-files")+count("removed-delete-files") == 0
	switch health.Operation(s) {
	case table.OpAppend:
		return removesNoFile
	case table.OpReplace:
		replacesAll := count("deleted-records") > 0 && count("deleted-records") == count("added-records")
		_, rewritesManifests := health.Count(s, "manifests-created") // a terse summary counts no files either
		return (rewritesManifests && removesNoFile) || (replacesAll && count("removed-delete-files") == 0)
	}
	return false
}

// showsRemovedRows reports whether a snapshot's manifests still have the entry of a file that may have held deleted rows.
func (h *history) showsRemovedRows(snapshot int64) bool {
	return h.anyManifest(snapshot, func(m iceberg.ManifestFile) bool {
		return m.DeletedDataFiles() > 0 && !keepsRows(h.byID[m.SnapshotID()])
	})
}

func hasLiveDeletes(m iceberg.ManifestFile) bool {
	return m.ManifestContent() == iceberg.ManifestContentDeletes && (m.AddedDataFiles() != 0 || m.ExistingDataFiles() != 0)
}

// cleanSnapshots returns the head, and those before it that store no row which it does not.
func (h *history) cleanSnapshots() []int64 {
	clean := []int64{h.head}
	for child := h.byID[h.head]; keepsRows(child) && len(clean) < len(h.byID); {
		child = h.parentOf(child)
		if child == nil || h.showsRemovedRows(child.SnapshotID) || h.anyManifest(child.SnapshotID, hasLiveDeletes) {
			break
		}
		clean = append(clean, child.SnapshotID)
	}
	return clean
}

// appendsTo reports whether a snapshot has only added files since one of some others.
func (h *history) appendsTo(s *table.Snapshot, others map[int64]bool) bool {
	for range h.byID { // the count ends a cycle in damaged metadata
		if s == nil || others[s.SnapshotID] {
			return s != nil
		}
		if health.Operation(s) != table.OpAppend {
			break
		}
		s = h.parentOf(s)
	}
	return false
}
