package planner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"sinter/shared/binpack"
	"sinter/shared/catalog"
	"sinter/shared/deletes"
	"sinter/shared/filter"
	"sinter/shared/health"
	"sinter/shared/manifests"
	"sinter/shared/merge"
	"sinter/shared/partition"
)

// oversizedChunks is how many chunks' worth of bytes one file may have and still be split in one invocation.
const oversizedChunks = 8

// scan finds the candidate files of a snapshot, holding at most MaxFiles of them.
type scan struct {
	Request
	table  *catalog.Table
	specs  partition.Specs
	where  *filter.Filter
	reader manifests.Reader

	// only limits the scan to some partitions; nil is all.
	only    partition.Set
	deletes *deletes.Index

	partitions map[partition.Key]*candidates
	kept       map[string]bool
	overflowed bool
	skipped    map[string]int
}

// candidates are the files of a partition. The totals include those that were not kept.
type candidates struct {
	partition      partition.Partition
	path           string
	files          []binpack.File
	count          int
	bytes, largest int64
}

func (s *scan) run(ctx context.Context) error {
	var recent map[int64]bool
	if s.Since != nil {
		var connected bool
		if recent, connected = health.SnapshotsSince(s.table.Metadata, *s.Since); connected && len(recent) == 0 {
			return nil
		}
	}
	list, err := manifests.List(ctx, s.table.Store, s.table.Metadata.CurrentSnapshot().ManifestList)
	if err != nil {
		return err
	}
	if recent != nil && !s.removedDeletes(recent) {
		if s.only, err = s.changedPartitions(ctx, list, recent); err != nil || len(s.only) == 0 {
			return err
		}
	}
	if err := s.indexDeletes(ctx, list); err != nil {
		return err
	}
	if err := s.collect(ctx, list); err != nil || !s.overflowed {
		return err
	}
	// The files that fitted may all be in partitions not worth a round. Look again at the best.
	skipped := s.skipped
	s.only = s.bestPartitions()
	err = s.collect(ctx, list)
	s.skipped, s.overflowed = skipped, true
	return err
}

// removedDeletes reports whether a recent snapshot removed delete files. That can free
// files of any partition, and the next commit drops the entries that tell which.
func (s *scan) removedDeletes(recent map[int64]bool) bool {
	for id := range recent {
		if removed, _ := health.Count(s.table.Metadata.SnapshotByID(id), "removed-delete-files"); removed > 0 {
			return true
		}
	}
	return false
}

// changedPartitions reads only the manifests that the recent snapshots wrote.
// A partition can need work if it gained a candidate or lost a delete file.
func (s *scan) changedPartitions(ctx context.Context, list []iceberg.ManifestFile, recent map[int64]bool) (partition.Set, error) {
	changed := partition.Set{}
	list = slices.DeleteFunc(slices.Clone(list), func(m iceberg.ManifestFile) bool { return !recent[m.SnapshotID()] })
	return changed, s.reader.Each(ctx, s.table.Store, list, manifests.WithoutMetrics, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		file := entry.DataFile()
		matters := !manifests.Live(entry)
		if file.ContentType() == iceberg.EntryContentData {
			matters = manifests.Live(entry) && s.Options.IsCandidate(file.FileSizeBytes(), file.Count())
		}
		if !matters || !recent[entry.SnapshotID()] {
			return nil
		}
		p, err := s.specs.Of(file)
		changed.Add(p)
		return err
	})
}

func (s *scan) mayMatter(m iceberg.ManifestFile) bool {
	return (s.only == nil || s.only.MayBeIn(s.specs, m)) && s.where.MayMatchManifest(m)
}

func (s *scan) indexDeletes(ctx context.Context, list []iceberg.ManifestFile) error {
	s.deletes = deletes.NewIndex(s.specs)
	list = manifests.Select(list, iceberg.ManifestContentDeletes, func(m iceberg.ManifestFile) bool {
		spec := s.specs[int(m.PartitionSpecID())]
		return spec == nil || spec.IsUnpartitioned() || s.mayMatter(m)
	})
	return s.reader.Each(ctx, s.table.Store, list, manifests.WithBounds, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		if !manifests.Live(entry) {
			return nil
		}
		return s.deletes.Add(entry)
	})
}

func (s *scan) collect(ctx context.Context, list []iceberg.ManifestFile) error {
	s.partitions, s.kept, s.skipped = map[partition.Key]*candidates{}, map[string]bool{}, map[string]int{}
	detail := manifests.WithoutMetrics
	if s.where != nil {
		detail = manifests.WithBounds
	}
	return s.reader.Each(ctx, s.table.Store, manifests.Select(list, iceberg.ManifestContentData, s.mayMatter), detail, s.consider)
}

func (s *scan) consider(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
	file := entry.DataFile()
	if !manifests.Live(entry) || !s.Options.IsCandidate(file.FileSizeBytes(), file.Count()) {
		return nil
	}
	p, err := s.specs.Of(file)
	if err != nil {
		return err
	}
	key := p.Key()
	if _, wanted := s.only[key]; s.only != nil && !wanted || !s.where.MayMatchFile(file, p) {
		return nil
	}
	if s.kept[file.FilePath()] {
		return fmt.Errorf("%s is in the current snapshot twice; remove one entry with the engine that added it", file.FilePath())
	}
	if reason := s.skipReason(entry, key); reason != "" {
		s.skipped[reason]++
		return nil
	}
	c := s.partitions[key]
	if c == nil {
		c = &candidates{partition: p}
		s.partitions[key] = c
	}
	c.count, c.bytes, c.largest = c.count+1, c.bytes+file.FileSizeBytes(), max(c.largest, file.FileSizeBytes())
	if len(s.kept) == s.MaxFiles {
		s.overflowed = true
		return nil
	}
	if len(c.files) == 0 {
		c.path = s.specs[p.Spec].Path(file)
	}
	input := merge.Input{Path: strings.Clone(file.FilePath()), Size: file.FileSizeBytes(), Rows: file.Count()}
	c.files, s.kept[input.Path] = append(c.files, binpack.File{Input: input, Sequence: entry.SequenceNum()}), true
	return nil
}

func (s *scan) skipReason(entry iceberg.ManifestEntry, in partition.Key) string {
	file := entry.DataFile()
	switch format := strings.ToUpper(string(file.FileFormat())); {
	case format != string(iceberg.ParquetFile):
		return "in the format " + format + "; only Parquet is merged"
	case len(file.KeyMetadata()) > 0:
		return "encrypted"
	case s.deletes.MayApply(file.FilePath(), in, entry.SequenceNum()):
		return "with deletes, which this version does not apply"
	case file.FileSizeBytes() > oversizedChunks*max(s.Options.ChunkBytes, 1<<30):
		return "too large for one worker; set sinter.worker-size=large, or raise max-file-group-size-bytes"
	}
	if reason := s.specs[int(file.SpecID())].Unwritable(); reason != "" {
		return "because " + reason
	}
	if s.SetAside != nil {
		return s.SetAside(file.FilePath())
	}
	return ""
}

// bestPartitions returns the most rewarding partitions whose files together fill a round.
func (s *scan) bestPartitions() partition.Set {
	ranked := slices.SortedFunc(maps.Values(s.partitions), func(a, b *candidates) int {
		return cmp.Compare(s.Options.Benefit(b.count, b.bytes), s.Options.Benefit(a.count, a.bytes))
	})
	best, files := partition.Set{}, 0
	for _, c := range ranked {
		if s.Options.Worthwhile(c.count, c.bytes, c.largest) && (files == 0 || files+c.count <= s.MaxFiles) {
			best.Add(c.partition)
			files += c.count
		}
	}
	return best
}
