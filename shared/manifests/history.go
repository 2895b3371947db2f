package manifests

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/objects/wholeread"
)

// CheckHistory checks a snapshot's list and, if its totals are too high, that of the
// ancestor in which they went wrong. Commits on top of a list that was cut inherit its loss.
func CheckHistory(ctx context.Context, store objects.Store, m table.Metadata, s *table.Snapshot) error {
	store = wholeread.Store{Store: store}
	list, err := WholeList(ctx, store, m, s)
	if err != nil {
		return err
	}
	short := shortfallOf(s, list)
	if short.total() == 0 {
		return nil
	}
	// The shortfall is the same from there on, so few lists of a long history are read.
	ancestors := ancestry(m, s.SnapshotID)
	var failure error
	differs := sort.Search(len(ancestors), func(i int) bool {
		if ancestors[i].ManifestList == "" {
			return true
		}
		list, err := List(ctx, store, ancestors[i].ManifestList)
		if err != nil && !errors.Is(asEvidence(err), errNoEvidence) {
			failure = err
		}
		return err != nil || shortfallOf(ancestors[i], list) != short
	})
	if failure != nil || differs <= 1 || differs == len(ancestors) {
		return failure
	}
	_, err = WholeList(ctx, store, m, ancestors[differs-1])
	return err
}

// CorrectTotals lowers the totals of files that a new snapshot has inherited to what its list holds. Left too
// high, they would make the list look cut short once its parent has expired. Those that show a real loss stay.
func CorrectTotals(ctx context.Context, store objects.Store, m table.Metadata, s *table.Snapshot, list []iceberg.ManifestFile) error {
	found, counted := tallyOf(listedOfAll(list))
	short := OutlineOf(s).shortfall(found)
	if !counted || short.total() == 0 {
		return nil
	}
	err := CheckHistory(ctx, store, m, ancestry(m, *s.ParentSnapshotID)[0])
	if errors.As(err, new(job.Refusal)) {
		return nil
	}
	if err != nil {
		return err
	}
	if short.data > 0 {
		s.Summary.Properties["total-data-files"] = fmt.Sprint(found.data)
	}
	if short.deletes > 0 {
		s.Summary.Properties["total-delete-files"] = fmt.Sprint(found.deletes)
	}
	return nil
}

func shortfallOf(s *table.Snapshot, list []iceberg.ManifestFile) tally {
	found, _ := tallyOf(listedOfAll(list))
	return OutlineOf(s).shortfall(found)
}

// ancestry returns a snapshot and then its ancestors, as far as the table has them.
func ancestry(m table.Metadata, id int64) (ancestors []*table.Snapshot) {
	snapshots := borrow.Snapshots(m)
	byID := make(map[int64]*table.Snapshot, len(snapshots))
	for i, s := range snapshots {
		byID[s.SnapshotID] = &snapshots[i]
	}
	for s := byID[id]; s != nil; s = byID[*s.ParentSnapshotID] {
		ancestors = append(ancestors, s)
		delete(byID, s.SnapshotID) // which ends a cycle in damaged metadata
		if s.ParentSnapshotID == nil {
			break
		}
	}
	return ancestors
}

func relativesOf(m table.Metadata, s *table.Snapshot) Relatives {
	return func() (parent, child *Outline) {
		for _, other := range borrow.Snapshots(m) {
			if s.ParentSnapshotID != nil && other.SnapshotID == *s.ParentSnapshotID {
				parent = new(OutlineOf(&other))
			}
			if other.ParentSnapshotID != nil && *other.ParentSnapshotID == s.SnapshotID {
				child = new(OutlineOf(&other))
			}
		}
		return parent, child
	}
}
