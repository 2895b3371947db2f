package manifests

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/twmb/avro/ocf"
	"github.com/zeebo/xxh3"

	"sinter/shared/catalog"
	"sinter/shared/layout"
	"sinter/shared/objects"
	"sinter/shared/partition"
	"sinter/shared/prefetch"
)

// Writer streams entries into manifests of the table's target size, one series
// for each spec and content. Each manifest is decoded again before it is stored.
type Writer struct {
	table       *catalog.Table
	version     int
	specs       partition.Specs
	snapshotID  int64
	folder      string
	targetBytes int
	open        map[series]*openManifest
	finished    []iceberg.ManifestFile
}

// series is the entries that may share a manifest.
type series struct {
	content iceberg.ManifestContent
	spec    int
	// signs are those of uuidSigns.
	signs string
}

func (s series) compare(other series) int {
	return cmp.Or(cmp.Compare(s.content, other.content), cmp.Compare(s.spec, other.spec), cmp.Compare(s.signs, other.signs))
}

type openManifest struct {
	container *ocf.Writer
	data      bytes.Buffer
	tuple     []object
	figures   figures
	sum       xxh3.Hasher
}

// NewWriter returns a writer for the manifests of one snapshot.
func NewWriter(t *catalog.Table, specs partition.Specs, snapshotID int64) *Writer {
	props := t.Metadata.Properties()
	return &Writer{
		table: t, version: t.Metadata.Version(), specs: specs, snapshotID: snapshotID, open: map[series]*openManifest{},
		folder:      layout.MetadataFolder(t.Metadata.Location(), props),
		targetBytes: int(TargetSize(props)),
	}
}

// Add writes an ADDED or a DELETED entry of this snapshot.
func (w *Writer) Add(ctx context.Context, entry iceberg.ManifestEntry) error {
	if Live(entry) {
		return w.write(ctx, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &w.snapshotID, known(entry.SequenceNum()), nil, entry.DataFile()))
	}
	return w.write(ctx, iceberg.NewManifestEntry(iceberg.EntryStatusDELETED, &w.snapshotID, known(entry.SequenceNum()), entry.FileSequenceNum(), entry.DataFile()))
}

// Keep writes an entry, read Whole, as EXISTING with its own snapshot id and sequence numbers.
func (w *Writer) Keep(ctx context.Context, entry iceberg.ManifestEntry) error {
	if w.version > 1 && entry.SequenceNum() < 0 {
		return oddEntry(fmt.Errorf("%s has no sequence number", entry.DataFile().FilePath()))
	}
	return w.write(ctx, iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, new(entry.SnapshotID()), known(entry.SequenceNum()), entry.FileSequenceNum(), entry.DataFile()))
}

func (w *Writer) write(ctx context.Context, entry iceberg.ManifestEntry) error {
	file := entry.DataFile()
	in, err := w.specs.Of(file)
	if err != nil {
		return oddEntry(err)
	}
	spec := w.specs[in.Spec]
	id := series{content: iceberg.ManifestContentData, spec: in.Spec, signs: uuidSigns(spec, in)}
	if file.ContentType() != iceberg.EntryContentData {
		id.content = iceberg.ManifestContentDeletes
	}
	m := w.open[id]
	if m == nil {
		m, err = w.start(spec, id.content)
		if err != nil {
			return fmt.Errorf("start a manifest for %s: %w", file.FilePath(), err)
		}
		w.open[id] = m
	}
	record := recordOf(entry)
	for i, value := range in.Values {
		record.File.Tuple[m.tuple[i]["name"].(string)] = avroValue(spec.Columns[i].Type, value)
	}
	if err := m.container.Encode(record); err != nil {
		return fmt.Errorf("write the manifest entry of %s: %w", file.FilePath(), err)
	}
	m.figures.add(entry, in)
	record.fingerprint(&m.sum, in, w.version)
	if m.data.Len() >= w.targetBytes {
		return w.store(ctx, id)
	}
	return nil
}

func (w *Writer) start(spec *partition.Spec, content iceberg.ManifestContent) (*openManifest, error) {
	if reason := spec.Unwritable(); reason != "" {
		return nil, lasting{fmt.Errorf("its partition spec cannot be written: %s", reason)}
	}
	schema, err := w.table.SchemaJSON(spec.Schema())
	if err != nil {
		return nil, err
	}
	fields := []object{}
	for _, f := range spec.Fields() {
		fields = append(fields, object{"name": f.Name, "transform": f.Transform.String(), "source-id": f.SourceID(), "field-id": f.FieldID})
	}
	specJSON, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	keys := map[string]string{
		"format-version":    strconv.Itoa(w.version),
		"schema":            string(schema),
		"schema-id":         strconv.Itoa(spec.Schema().ID),
		"partition-spec":    string(specJSON),
		"partition-spec-id": strconv.Itoa(spec.ID()),
	}
	if w.version > 1 {
		keys["content"] = content.String()
	}
	m := &openManifest{tuple: tupleFields(spec), figures: newFigures(spec)}
	m.container, err = newContainer(&m.data, entrySchema(w.version, m.tuple), keys)
	return m, err
}

func (w *Writer) store(ctx context.Context, id series) error {
	upload, err := w.seal(ctx, id)
	if err != nil {
		return err
	}
	return upload()
}

// seal ends a manifest and verifies it, and returns the call that stores it.
func (w *Writer) seal(ctx context.Context, id series) (upload func() error, _ error) {
	m := w.open[id]
	delete(w.open, id)
	if err := m.container.Close(); err != nil {
		return nil, err
	}
	location := objects.Join(w.folder, uuid.NewString()+"-m0.avro")
	b := iceberg.NewManifestFile(w.version, location, int64(m.data.Len()), int32(id.spec), w.snapshotID).Content(id.content)
	manifest := m.figures.describe(b, unassigned)
	var sum xxh3.Hasher
	err := Decode(manifest, m.data.Bytes(), Whole, func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
		in, err := w.specs.Of(entry.DataFile())
		recordOf(entry).fingerprint(&sum, in, w.version)
		return err
	})
	if err != nil {
		return nil, err
	}
	if sum.Sum64() != m.sum.Sum64() {
		return nil, fmt.Errorf("verification of the new manifest %s failed: its entries differ from those written", location)
	}
	w.finished = append(w.finished, manifest)
	return func() error { return objects.Put(ctx, w.table.Store, location, m.data.Bytes()) }, nil
}

// Finish stores the open manifests, and returns all that were written.
func (w *Writer) Finish(ctx context.Context) ([]iceberg.ManifestFile, error) {
	return FinishAll(ctx, w)
}

// FinishAll is Finish for several writers, whose manifests it stores at the same time.
func FinishAll(ctx context.Context, writers ...*Writer) (written []iceberg.ManifestFile, _ error) {
	var uploads []func() error
	for _, w := range writers {
		for _, id := range slices.SortedFunc(maps.Keys(w.open), series.compare) {
			upload, err := w.seal(ctx, id)
			if err != nil {
				return nil, err
			}
			uploads = append(uploads, upload)
		}
		written = append(written, w.finished...)
	}
	if err := prefetch.Together(uploads...); err != nil {
		return nil, err
	}
	return written, nil
}
