package manifests

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/health"
	"sinter/shared/objects"
)

// List returns the manifests of a manifest list. Before a commit builds on one, use WholeList.
func List(ctx context.Context, store objects.Store, location string) ([]iceberg.ManifestFile, error) {
	data, err := store.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	// iceberg-go holds all that a list inflates to, so it is measured first.
	if err = listProjection.each(data, func(listRecord) {}); err != nil {
		return nil, fmt.Errorf("manifest list %s is unreadable: %w", location, err)
	}
	list, err := iceberg.ReadManifestList(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("manifest list %s is unreadable: %w", location, err)
	}
	return list, nil
}

// WholeList returns the manifests of a snapshot. It refuses a list that was cut at a block boundary, which
// reads without error: a commit on top of it would make the loss of its last manifests permanent.
func WholeList(ctx context.Context, store objects.Store, m table.Metadata, s *table.Snapshot) ([]iceberg.ManifestFile, error) {
	list, err := List(ctx, store, s.ManifestList)
	short := shortfall(s, list)
	if err != nil || short == [2]int64{} {
		return list, err
	}
	// A summary that is wrong is inherited, and shows in the parent too.
	if s.ParentSnapshotID != nil && len(list) > 0 {
		if parent := m.SnapshotByID(*s.ParentSnapshotID); parent != nil {
			if before, err := List(ctx, store, parent.ManifestList); err == nil && shortfall(parent, before) == short {
				return list, nil
			}
		}
	}
	return nil, fmt.Errorf("manifest list %s may be cut short: it lacks %d of the files that the summary of snapshot %d counts; "+
		"restore it from a backup, or, if it is the summary that is wrong, the table's next commit clears this",
		s.ManifestList, short[0]+short[1], s.SnapshotID)
}

// shortfall is how many data and delete files the summary counts and the list lacks. A list without counts lacks none.
func shortfall(s *table.Snapshot, list []iceberg.ManifestFile) [2]int64 {
	data, _ := health.Count(s, "total-data-files")
	deletes, _ := health.Count(s, "total-delete-files")
	for _, m := range list {
		live := int64(m.AddedDataFiles()) + int64(m.ExistingDataFiles())
		switch {
		case min(m.AddedDataFiles(), m.ExistingDataFiles()) < 0 || live+int64(m.DeletedDataFiles()) <= 0:
			return [2]int64{}
		case m.ManifestContent() == iceberg.ManifestContentDeletes:
			deletes -= live
		default:
			data -= live
		}
	}
	return [2]int64{max(data, 0), max(deletes, 0)}
}
