package manifests

import (
	"bytes"
	"context"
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

// Writer streams entries into data manifests of the table's target size, one
// series for each spec. Each manifest is decoded again before it is stored.
type Writer struct {
	table       *catalog.Table
	specs       partition.Specs
	snapshotID  int64
	folder      string
	targetBytes int
	open        map[int]*openManifest
	finished    []iceberg.ManifestFile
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
		table: t, specs: specs, snapshotID: snapshotID, open: map[int]*openManifest{},
		folder:      layout.MetadataFolder(t.Metadata.Location(), props),
		targetBytes: props.GetInt("commit.manifest.target-size-bytes", 8<<20),
	}
}

// Add writes an ADDED or a DELETED entry of this snapshot.
func (w *Writer) Add(ctx context.Context, entry iceberg.ManifestEntry) error {
	if Live(entry) {
		return w.write(ctx, entry, (*iceberg.ManifestWriter).Add)
	}
	return w.write(ctx, entry, (*iceberg.ManifestWriter).Delete)
}

// Keep writes an entry, read Whole, as EXISTING with its own snapshot id and sequence numbers.
func (w *Writer) Keep(ctx context.Context, entry iceberg.ManifestEntry) error {
	return w.write(ctx, entry, (*iceberg.ManifestWriter).Existing)
}

func (w *Writer) write(ctx context.Context, entry iceberg.ManifestEntry, as func(*iceberg.ManifestWriter, iceberg.ManifestEntry) error) (err error) {
	id := int(entry.DataFile().SpecID())
	m := w.open[id]
	if m == nil {
		m = &openManifest{}
		metadata := w.table.Metadata
		m.ManifestWriter, err = iceberg.NewManifestWriter(metadata.Version(), &m.data, w.specs[id].ForManifest(), metadata.CurrentSchema(), w.snapshotID)
		if err != nil {
			return err
		}
		w.open[id] = m
	}
	if err := errors.Join(as(m.ManifestWriter, entry), w.fingerprint(&m.sum, entry)); err != nil {
		return fmt.Errorf("write the manifest entry of %s: %w", entry.DataFile().FilePath(), err)
	}
	if m.data.Len() >= w.targetBytes {
		return w.store(ctx, id)
	}
	return nil
}

// fingerprint takes in what decides which rows an entry contributes.
func (w *Writer) fingerprint(sum *xxh3.Hasher, entry iceberg.ManifestEntry) error {
	file := entry.DataFile()
	p, err := w.specs.Of(file)
	_, _ = fmt.Fprintln(sum, Live(entry), file.FilePath(), p.Key(), file.Count(), file.FileSizeBytes())
	if w.table.Metadata.Version() > 1 {
		_, _ = fmt.Fprintln(sum, entry.SequenceNum())
	}
	return err
}

func (w *Writer) store(ctx context.Context, spec int) error {
	m := w.open[spec]
	delete(w.open, spec)
	if err := m.Close(); err != nil {
		return err
	}
	manifest, err := m.ToManifestFile(objects.Join(w.folder, uuid.NewString()+"-m0.avro"), int64(m.data.Len()))
	if err != nil {
		return err
	}
	var sum xxh3.Hasher
	err = Decode(manifest, m.data.Bytes(), WithoutMetrics, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		return w.fingerprint(&sum, entry)
	})
	if err != nil {
		return err
	}
	if sum.Sum64() != m.sum.Sum64() {
		return fmt.Errorf("verification of the new manifest %s failed: its entries differ from those written", manifest.FilePath())
	}
	w.finished = append(w.finished, manifest)
	return objects.Put(ctx, w.table.Store, manifest.FilePath(), m.data.Bytes())
}

// Finish stores the open manifests, and returns all that were written.
func (w *Writer) Finish(ctx context.Context) ([]iceberg.ManifestFile, error) {
	for _, spec := range slices.Sorted(maps.Keys(w.open)) {
		if err := w.store(ctx, spec); err != nil {
			return nil, err
		}
	}
	return w.finished, nil
}
