package manifests

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"sinter/shared/catalog"
	"sinter/shared/layout"
	"sinter/shared/objects"
	"sinter/shared/partition"
)

// Writer streams entries into manifests of the table's target size, one series
// for each spec and content. Each manifest is decoded again before it is stored.
type Writer struct {
	table       *catalog.Table
	specs       partition.Specs
	snapshotID  int64
	folder      string
	targetBytes int
	open        map[series]*openManifest
	finished    []iceberg.ManifestFile
}

type series struct {
	content iceberg.ManifestContent
	spec    int
}

func (s series) compare(other series) int {
	return cmp.Or(cmp.Compare(s.content, other.content), s.spec-other.spec)
}

type openManifest struct {
	*iceberg.ManifestWriter
	data bytes.Buffer
	sum  xxh3.Hasher
}

// NewWriter returns a writer for the manifests of one snapshot.
func NewWriter(t *catalog.Table, specs partition.Specs, snapshotID int64) *Writer {
	props := t.Metadata.Properties()
	return &Writer{
		table: t, specs: specs, snapshotID: snapshotID, open: map[series]*openManifest{},
		folder:      layout.MetadataFolder(t.Metadata.Location(), props),
		targetBytes: int(TargetSize(props)),
	}
}

// Add writes an ADDED or a DELETED entry of this snapshot.
func (w *Writer) Add(ctx context.Context, entry iceberg.ManifestEntry) error {
	if Live(entry) {
		return w.write(ctx, entry, false, (*iceberg.ManifestWriter).Add)
	}
	return w.write(ctx, entry, false, (*iceberg.ManifestWriter).Delete)
}

// Keep writes an entry, read Whole, as EXISTING with its own snapshot id and sequence numbers.
func (w *Writer) Keep(ctx context.Context, entry iceberg.ManifestEntry) error {
	return w.write(ctx, entry, true, (*iceberg.ManifestWriter).Existing)
}

func (w *Writer) write(ctx context.Context, entry iceberg.ManifestEntry, existing bool, as func(*iceberg.ManifestWriter, iceberg.ManifestEntry) error) (err error) {
	id := series{iceberg.ManifestContentData, int(entry.DataFile().SpecID())}
	if entry.DataFile().ContentType() != iceberg.EntryContentData {
		id.content = iceberg.ManifestContentDeletes
	}
	if w.table.Metadata.Version() < 3 && entry.DataFile().ReferencedDataFile() != nil {
		if entry, err = referenceAsBounds(entry, w.specs[id.spec]); err != nil {
			return err
		}
	}
	m := w.open[id]
	if m == nil {
		m = &openManifest{}
		metadata := w.table.Metadata
		m.ManifestWriter, err = iceberg.NewManifestWriter(metadata.Version(), &m.data, w.specs[id.spec].ForManifest(), metadata.CurrentSchema(), w.snapshotID,
			iceberg.WithManifestWriterContent(id.content))
		if err != nil {
			return err
		}
		w.open[id] = m
	}
	if err := errors.Join(as(m.ManifestWriter, entry), w.fingerprint(&m.sum, entry, existing)); err != nil {
		return fmt.Errorf("write the manifest entry of %s: %w", entry.DataFile().FilePath(), err)
	}
	if m.data.Len() >= w.targetBytes {
		return w.store(ctx, id)
	}
	return nil
}

// fingerprint takes in every field of an entry, but the ids that a new one takes from its snapshot.
func (w *Writer) fingerprint(sum *xxh3.Hasher, entry iceberg.ManifestEntry, existing bool) error {
	f := entry.DataFile()
	p, err := w.specs.Of(f)
	_, _ = fmt.Fprintln(sum, Live(entry), f.ContentType(), f.FilePath(), f.FileFormat(), p.Key(), f.Count(), f.FileSizeBytes(),
		string(f.KeyMetadata()), f.SplitOffsets(), f.EqualityFieldIDs(),
		optional(f.SortOrderID()), optional(f.FirstRowID()), optional(f.ReferencedDataFile()), optional(f.ContentOffset()), optional(f.ContentSizeInBytes()))
	// A sum does not depend on the order of a map.
	var metrics uint64
	for kind, counts := range []map[int]int64{f.ColumnSizes(), f.ValueCounts(), f.NullValueCounts(), f.NaNValueCounts()} {
		for id, n := range counts {
			metrics += xxh3.HashSeed(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(n)), uint64(id<<3|kind))
		}
	}
	for kind, bounds := range []map[int][]byte{f.LowerBoundValues(), f.UpperBoundValues()} {
		for id, bound := range bounds {
			metrics += xxh3.HashSeed(bound, uint64(id<<3|4|kind))
		}
	}
	_, _ = fmt.Fprintln(sum, metrics)
	if existing {
		_, _ = fmt.Fprintln(sum, entry.SnapshotID())
	}
	if w.table.Metadata.Version() > 1 {
		_, _ = fmt.Fprintln(sum, entry.SequenceNum())
		if existing {
			_, _ = fmt.Fprintln(sum, optional(entry.FileSequenceNum()))
		}
	}
	return err
}

func optional[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func (w *Writer) store(ctx context.Context, id series) error {
	m := w.open[id]
	delete(w.open, id)
	if err := m.Close(); err != nil {
		return err
	}
	manifest, err := m.ToManifestFile(objects.Join(w.folder, uuid.NewString()+"-m0.avro"), int64(m.data.Len()))
	if err != nil {
		return err
	}
	var sum xxh3.Hasher
	err = Decode(manifest, m.data.Bytes(), Whole, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		return w.fingerprint(&sum, entry, entry.Status() == iceberg.EntryStatusEXISTING)
	})
	if err != nil {
		return err
	}
	if sum.Sum64() != m.sum.Sum64() {
		return fmt.Errorf("verification of the new manifest %s failed: its entries differ from those written", manifest.FilePath())
	}
	w.finished = append(w.finished, withEmptyBounds(manifest))
	return objects.Put(ctx, w.table.Store, manifest.FilePath(), m.data.Bytes())
}

// withEmptyBounds mends the bound of an empty string. iceberg-go makes it a nil
// slice, which Avro writes as null, and Java then skips the manifest in filtered queries.
func withEmptyBounds(m iceberg.ManifestFile) iceberg.ManifestFile {
	summaries := m.Partitions()
	for _, s := range summaries {
		for _, bound := range []*[]byte{s.LowerBound, s.UpperBound} {
			if bound != nil && *bound == nil {
				*bound = []byte{}
			}
		}
	}
	return iceberg.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).
		Content(m.ManifestContent()).SequenceNum(m.SequenceNum(), m.MinSequenceNum()).Partitions(summaries).
		AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles()).
		AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows()).Build()
}

// Finish stores the open manifests, and returns all that were written.
func (w *Writer) Finish(ctx context.Context) ([]iceberg.ManifestFile, error) {
	for _, id := range slices.SortedFunc(maps.Keys(w.open), series.compare) {
		if err := w.store(ctx, id); err != nil {
			return nil, err
		}
	}
	return w.finished, nil
}
