package planner

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/health"
	"sinter/shared/manifests"
	"sinter/shared/partition"
)

// narrow reads the deletes, and limits the scan to the partitions that can have come to
// need work after Since. It returns the manifests, or none if no partition can have.
func (s *scan) narrow(ctx context.Context) (list []iceberg.ManifestFile, err error) {
	var recent map[int64]bool
	if s.Since != nil {
		recent, _ = health.SnapshotsSince(s.table.Metadata, s.Branch, *s.Since)
	}
	deleteFiles, counted := health.Count(s.head, "total-delete-files")
	mayHaveDeletes := deleteFiles > 0 || !counted
	aging := mayHaveDeletes && s.AgedThrough > s.AgedSince
	if recent != nil && !aging && !slices.ContainsFunc(slices.Collect(maps.Keys(recent)), s.mayBringWork) {
		return nil, nil
	}
	list, err = manifests.WholeList(ctx, s.table.Store, s.table.Metadata, s.head)
	if err != nil {
		return nil, err
	}
	if s.isMoving() && !slices.ContainsFunc(list, s.mayHaveFilesToMove) {
		return nil, nil
	}
	if recent != nil {
		list = slices.DeleteFunc(list, func(m iceberg.ManifestFile) bool {
			// What a statement has removed shows which partitions it uses.
			return holdsOnlyRemovedData(m) && !slices.Contains(s.Thrift.Statements, m.SnapshotID())
		})
		s.only, err = s.changedPartitions(ctx, list, recent)
		if err != nil {
			return nil, err
		}
		if s.isEmpty() && !aging {
			return nil, nil
		}
	}
	if err := s.indexDeletes(ctx, list, aging); err != nil {
		return nil, err
	}
	for _, f := range s.deletes.Files {
		switch {
		case s.only == nil || s.agesFrom(f) <= s.AgedSince || s.agesFrom(f) > s.AgedThrough:
		case f.Global:
			s.only = nil
		default:
			s.only.Add(f.Partition)
		}
	}
	if s.isEmpty() {
		return nil, nil
	}
	return list, nil
}

// mayBringWork is false if a snapshot's summary shows that it added no file, or one that has the right size.
// A wrong summary only leaves the work to the next full scan.
func (s *scan) mayBringWork(id int64) bool {
	snapshot := s.table.Metadata.SnapshotByID(id)
	count := func(key string) int64 {
		n, _ := health.Count(snapshot, key) // writers leave out a zero
		return n
	}
	if _, counts := health.Count(snapshot, "total-data-files"); !counts || count("added-delete-files") > 0 {
		return true
	}
	files := count("added-data-files")
	if files != 1 {
		return files > 1
	}
	return s.Order != nil || s.Options.IsCandidate(count("added-files-size"), count("added-records"))
}

// holdsOnlyRemovedData is true of the manifest that names the inputs of a compaction, which is as long as they were many.
// Wrong counts only leave the work to the next full scan.
func holdsOnlyRemovedData(m iceberg.ManifestFile) bool {
	isEmpty := m.AddedDataFiles() == 0 && m.ExistingDataFiles() == 0
	return m.ManifestContent() == iceberg.ManifestContentData && isEmpty && m.DeletedDataFiles() > 0
}

func (s *scan) isEmpty() bool { return s.only != nil && len(s.only) == 0 }

// changedPartitions reads only the manifests that the recent snapshots wrote. It returns the
// partitions that gained a candidate or a delete file, or nil if a delete applies to all.
func (s *scan) changedPartitions(ctx context.Context, list []iceberg.ManifestFile, recent map[int64]bool) (partition.Set, error) {
	changed := partition.Set{}
	everywhere := false
	list = slices.DeleteFunc(slices.Clone(list), func(m iceberg.ManifestFile) bool { return !recent[m.SnapshotID()] })
	err := s.reader.Each(ctx, s.table.Store, list, manifests.WithoutMetrics, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		file := entry.DataFile()
		wellSized := file.ContentType() == iceberg.EntryContentData && s.Order == nil && !s.Options.IsCandidate(file.FileSizeBytes(), file.Count())
		if wellSized || !manifests.Live(entry) || !recent[entry.SnapshotID()] {
			return nil
		}
		p, err := s.specs.Of(file)
		if err != nil { // the full scan reports it
			everywhere = true
			return nil
		}
		changed.Add(p)
		if file.ContentType() == iceberg.EntryContentEqDeletes && s.specs[p.Spec].IsUnpartitioned() {
			everywhere = true
		}
		return nil
	})
	if everywhere {
		return nil, err
	}
	return changed, err
}

// indexDeletes reads the delete manifests that can matter to the scan or, if all is set, to any partition that the filter picks.
func (s *scan) indexDeletes(ctx context.Context, list []iceberg.ManifestFile, all bool) error {
	list = manifests.Select(list, iceberg.ManifestContentDeletes, func(m iceberg.ManifestFile) bool {
		spec := s.specs[int(m.PartitionSpecID())]
		switch {
		case spec == nil || spec.IsUnpartitioned():
			return true
		case all:
			return s.prune.MayMatchManifest(m)
		}
		return s.mayMatter(m)
	})
	return s.reader.Each(ctx, s.table.Store, list, manifests.WithBounds, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		if !manifests.Live(entry) {
			return nil
		}
		f, err := s.deletes.Parse(entry)
		if err == nil {
			s.deletes.Add(f)
		}
		return err
	})
}
