// Package snapshottest gives tests a real table, and the steps of a compaction one by one.
package snapshottest

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/binpack"
	"sinter/shared/catalog"
	"sinter/shared/catalog/icecatalog"
	"sinter/shared/manifests"
	"sinter/shared/merge"
	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
	"sinter/shared/planner"
	"sinter/shared/rewrite"
	"sinter/shared/snapshot"
	"sinter/shared/work"
)

// Options merge any two small files.
var Options = binpack.Options{
	Sizing: merge.Sizing{Target: 1 << 20, Max: 2 << 20}, MinFileSize: 3 << 18, MinInputFiles: 2, ChunkBytes: 1 << 30,
	DeleteFiles: 10, DeleteRatio: 0.3, PartitionDeleteFiles: 20, PartitionEqualityRows: 1000,
}

// Table is a table of orders whose methods fail the test on any error.
type Table struct {
	*sample.Table
	Lake    *sample.Lake
	Catalog catalog.Catalog
	// KeyBudget is that of the rounds that it runs.
	KeyBudget int
	t         *testing.T
}

// New makes an empty table. spec may be nil.
func New(t *testing.T, spec *iceberg.PartitionSpec, props map[string]string) *Table {
	lake, err := sample.OpenLake(t.TempDir(), nil)
	require.NoError(t, err)
	orders, err := lake.Create(t.Context(), "db.orders", spec, props)
	require.NoError(t, err)
	c, err := icecatalog.Open(t.Context(), lake.Config)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = c.Close(), lake.Close() })
	return &Table{Table: orders, Lake: lake, Catalog: c, t: t}
}

// Append commits this many new files, of eight rows in all, to every partition.
func (f *Table) Append(files int) { require.NoError(f.t, f.Table.Append(f.t.Context(), files, 8)) }

// Change commits a transaction as another writer.
func (f *Table) Change(change func(*table.Transaction) error) {
	require.NoError(f.t, f.Table.Change(f.t.Context(), change))
}

// Update commits changes to the metadata as another writer.
func (f *Table) Update(updates ...table.Update) {
	_, _, err := f.Lake.CommitTable(f.t.Context(), f.Name.Parts(), nil, updates)
	require.NoError(f.t, err)
}

// Delete removes one order, in the mode copy-on-write or merge-on-read.
func (f *Table) Delete(id int64, mode string) {
	// Without full metrics, the bounds of a delete file are too short to name its data file.
	f.Update(table.NewSetPropertiesUpdate(iceberg.Properties{"write.delete.mode": mode, "write.metadata.metrics.default": "full"}))
	f.Change(func(tx *table.Transaction) error {
		return tx.Delete(f.t.Context(), iceberg.EqualTo(iceberg.Reference("id"), id), nil)
	})
}

// DeleteWhere commits position deletes whose bounds do not name a data file.
func (f *Table) DeleteWhere(where iceberg.BooleanExpression) {
	f.Update(table.NewSetPropertiesUpdate(iceberg.Properties{"write.delete.mode": "merge-on-read", "write.metadata.metrics.default": "truncate(16)"}))
	f.Change(func(tx *table.Transaction) error { return tx.Delete(f.t.Context(), where, nil) })
}

// DeleteEqual commits an equality delete on a column of longs, in an unpartitioned table.
func (f *Table) DeleteEqual(column string, values ...int64) {
	field, _ := f.Load().Metadata.CurrentSchema().FindFieldByName(column)
	schema, err := table.SchemaToArrowSchema(iceberg.NewSchema(0, field), nil, true, false)
	require.NoError(f.t, err)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	f.Change(func(tx *table.Transaction) error {
		b.Field(0).(*array.Int64Builder).AppendValues(values, nil)
		once := func(yield func(arrow.RecordBatch, error) bool) { yield(b.NewRecordBatch(), nil) }
		return tx.CommitEqualityDeletes(f.t.Context(), []int{field.ID}, once, nil)
	})
}

// Count counts the live data and delete files by the manifest list.
func (f *Table) Count() (data, deletes int) {
	for _, m := range f.Manifests() {
		if live := int(m.AddedDataFiles() + m.ExistingDataFiles()); m.ManifestContent() == iceberg.ManifestContentData {
			data += live
		} else {
			deletes += live
		}
	}
	return data, deletes
}

// Rows reads the table with iceberg-go.
func (f *Table) Rows(options ...table.ScanOption) sample.Rows {
	rows, err := f.Table.Rows(f.t.Context(), options...)
	require.NoError(f.t, err)
	return rows
}

// Load returns the table as sinter sees it.
func (f *Table) Load() *catalog.Table {
	loaded, err := f.Catalog.Load(f.t.Context(), f.Name)
	require.NoError(f.t, err)
	return loaded
}

// Head returns the current snapshot.
func (f *Table) Head() *table.Snapshot { return f.Load().Metadata.CurrentSnapshot() }

// Manifests returns the manifests of the current snapshot.
func (f *Table) Manifests() []iceberg.ManifestFile {
	list, err := manifests.List(f.t.Context(), f.Load().Store, f.Head().ManifestList)
	require.NoError(f.t, err)
	return list
}

// SetManifests overwrites the current manifest list, to imitate another writer's dialect.
func (f *Table) SetManifests(list []iceberg.ManifestFile) {
	var data bytes.Buffer
	loaded, head := f.Load(), f.Head()
	require.NoError(f.t, iceberg.WriteManifestList(loaded.Metadata.Version(), &data, head.SnapshotID, head.ParentSnapshotID, &head.SequenceNumber, 0, list))
	require.NoError(f.t, objects.Put(f.t.Context(), loaded.Store, head.ManifestList, data.Bytes()))
}

// Entries returns the live entries of the current snapshot, by path.
func (f *Table) Entries() map[string]iceberg.ManifestEntry {
	entries := map[string]iceberg.ManifestEntry{}
	require.NoError(f.t, new(manifests.Reader).Each(f.t.Context(), f.Load().Store, f.Manifests(), manifests.Whole,
		func(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
			if manifests.Live(entry) {
				entries[entry.DataFile().FilePath()] = entry
			}
			return nil
		}))
	return entries
}

// Plan plans a round, with Options unless the request has its own.
func (f *Table) Plan(request planner.Request) planner.Round {
	if request.Options == (binpack.Options{}) {
		request.Options = Options
	}
	round, err := planner.Plan(f.t.Context(), f.Load(), request)
	require.NoError(f.t, err)
	return round
}

// Merge plans and runs a round, and returns it ready to commit.
func (f *Table) Merge(where string) snapshot.Replace {
	return f.Run(f.Plan(planner.Request{Where: where}))
}

// Run runs a round. Its plans and results pass through JSON, as they do between functions.
func (f *Table) Run(round planner.Round) snapshot.Replace {
	trails := map[int]work.Trail{}
	r := snapshot.Replace{
		ID: rand.Int64(), Table: f.Name, Job: "job", Rewrites: map[int]work.Rewrite{}, NotAfter: time.Now().Add(time.Hour),
		Trail: func(_ context.Context, n int) (work.Trail, error) { return trails[n], nil },
		Work:  filestore.Store{},
	}
	for n, plan := range round.Chunks {
		runner := rewrite.Runner{Store: f.Load().Store, Name: uuid.NewString(), KeyBudget: f.KeyBudget, Work: r.Work, Shuffle: f.t.TempDir() + "/shuffle"}
		outcome, err := runner.Run(f.t.Context(), stored(f.t, plan))
		require.NoError(f.t, err)
		require.Empty(f.t, outcome.Left)
		r.Base = plan.Base
		r.Rewrites[n] = stored(f.t, outcome.Result).Rewrite
		trails[n] = stored(f.t, outcome.Trail)
	}
	require.NotEmpty(f.t, r.Rewrites)
	return r
}

func stored[T any](t *testing.T, value T) (back T) {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &back))
	return back
}

// Commit commits a round, and returns why chunks were rejected.
func (f *Table) Commit(r snapshot.Replace) map[int]string {
	outcome, err := snapshot.Producer{Catalog: f.Catalog, Now: time.Now}.Commit(f.t.Context(), r)
	require.NoError(f.t, err)
	return outcome.Rejected
}

// Spy is a store that records which manifests and manifest lists are read, and what is deleted.
type Spy struct {
	objects.Store
	mu            sync.Mutex
	Read, Deleted []string
}

// Get implements objects.Store.
func (s *Spy) Get(ctx context.Context, location string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.HasSuffix(location, ".avro") {
		s.Read = append(s.Read, location)
	}
	return s.Store.Get(ctx, location)
}

// Delete implements objects.Store.
func (s *Spy) Delete(ctx context.Context, location string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Deleted = append(s.Deleted, location)
	return s.Store.Delete(ctx, location)
}

// Short is a store that sends only the Avro header of one file, which then reads as valid and empty.
type Short struct {
	objects.Store
	Location string
}

// Get implements objects.Store.
func (s Short) Get(ctx context.Context, location string) ([]byte, error) {
	data, err := s.Store.Get(ctx, location)
	if err != nil || location != s.Location {
		return data, err
	}
	const markerBytes = 16 // one ends the header, and each block
	return data[:bytes.Index(data, data[len(data)-markerBytes:])+markerBytes], nil
}
