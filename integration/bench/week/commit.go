package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/health"
	"sinter/shared/manifests"
	"sinter/shared/merge"
	"sinter/shared/objects"
	"sinter/shared/partition"
)

// mergeManifestsAt is Java's commit.manifest.min-count-to-merge.
const mergeManifestsAt = 100

func (w *writer) describe(content iceberg.ManifestEntryContent, f merge.Output, day int64) (*iceberg.DataFileBuilder, error) {
	t, _ := w.lake.Load(w.ctx, name)
	values := map[int]any{}
	if w.load.partitioned {
		values[dayField] = day
	}
	b, err := iceberg.NewDataFileBuilder(t.Metadata.PartitionSpec(), content, f.Path, iceberg.ParquetFile, values, nil, nil, f.Rows, f.Size)
	if err != nil {
		return nil, err
	}
	m := f.Metrics
	return b.ValueCounts(m.ValueCounts).NullValueCounts(m.NullCounts).LowerBoundValues(m.LowerBounds).UpperBoundValues(m.UpperBounds), nil
}

// commit adds a snapshot to the head.
func (w *writer) commit(c change) error {
	t, _ := w.lake.Load(w.ctx, name)
	m := t.Metadata
	s := &table.Snapshot{
		SnapshotID:     w.random.Int64(),
		SequenceNumber: m.LastSequenceNumber() + 1,
		TimestampMs:    w.lake.clock.now.UnixMilli(),
		Summary:        summarize(c, m.CurrentSnapshot()),
		SchemaID:       new(0),
	}
	s.ManifestList = fmt.Sprintf("%s/metadata/snap-%d.avro", location, s.SnapshotID)
	if parent := m.CurrentSnapshot(); parent != nil {
		s.ParentSnapshotID = &parent.SnapshotID
	}
	list, err := w.writeManifests(t, s.SnapshotID, c)
	if err != nil {
		return err
	}
	data, err := manifests.EncodeList(m, s, list)
	if err != nil {
		return err
	}
	if err := objects.Put(w.ctx, t.Store, s.ManifestList, data); err != nil {
		return err
	}
	w.rows += c.newRows
	return w.lake.Commit(w.ctx, t, nil, []table.Update{
		table.NewAddSnapshotUpdate(s),
		table.NewSetSnapshotRefUpdate(table.MainBranch, s.SnapshotID, table.BranchRef, 0, 0, 0),
	})
}

// writeManifests writes again those that lose a file, or all once they are many.
func (w *writer) writeManifests(t *catalog.Table, id int64, c change) (list []iceberg.ManifestFile, _ error) {
	out := manifests.NewWriter(t, partition.SpecsOf(t.Metadata), id)
	var err error
	for _, file := range c.added {
		err = cmp.Or(err, out.Add(w.ctx, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &id, nil, nil, file)))
	}
	goes := map[string]bool{}
	for _, entry := range c.removed {
		goes[entry.DataFile().FilePath()] = true
	}
	isRemoved := func(entry iceberg.ManifestEntry) bool { return goes[entry.DataFile().FilePath()] }
	h := w.lake.head
	for _, manifest := range h.list {
		entries := h.entries[manifest.FilePath()]
		if len(entries) > 0 && len(h.list) < mergeManifestsAt && !slices.ContainsFunc(entries, isRemoved) {
			list = append(list, manifest)
			continue
		}
		for _, entry := range entries {
			if !isRemoved(entry) {
				err = cmp.Or(err, out.Keep(w.ctx, entry))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	written, err := out.Finish(w.ctx)
	return append(written, list...), err
}

func summarize(c change, parent *table.Snapshot) *table.Summary {
	counts := map[string]int64{}
	count := func(file iceberg.DataFile, sign int64) {
		files, rows := "delete-files", "position-deletes"
		switch file.ContentType() {
		case iceberg.EntryContentData:
			files, rows = "data-files", "records"
		case iceberg.EntryContentEqDeletes:
			rows = "equality-deletes"
		}
		for what, n := range map[string]int64{files: 1, rows: file.Count(), "files-size": file.FileSizeBytes()} {
			counts["total-"+what] += sign * n
			counts["added-"+what] += max(sign, 0) * n
		}
	}
	for _, what := range []string{"data-files", "delete-files", "records", "position-deletes", "equality-deletes", "files-size"} {
		counts["total-"+what], _ = health.Count(parent, "total-"+what)
	}
	for _, file := range c.added {
		count(file, 1)
	}
	for _, entry := range c.removed {
		count(entry.DataFile(), -1)
	}
	props := iceberg.Properties{}
	for key, n := range counts {
		props[key] = strconv.FormatInt(n, 10)
	}
	return &table.Summary{Operation: c.operation, Properties: props}
}
