package snapshot_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/catalog"
	"sinter/shared/manifests"
	"sinter/shared/partition"
	"sinter/shared/snapshot"
	"sinter/shared/snapshot/snapshottest"
)

// racing runs before ahead of the first commit, and replaces its answer with lost if that is set.
type racing struct {
	catalog.Catalog
	before func()
	lost   error
}

func (r *racing) Commit(ctx context.Context, base *catalog.Table, requirements []table.Requirement, updates []table.Update) error {
	if before := r.before; before != nil {
		r.before = nil
		before()
	}
	return errors.Join(r.Catalog.Commit(ctx, base, requirements, updates), r.lost)
}

func regroup(t *testing.T, f *snapshottest.Table, c catalog.Catalog) snapshot.Regrouped {
	outcome, err := snapshot.Producer{Catalog: c, Now: time.Now}.Regroup(t.Context(),
		snapshot.Regroup{ID: rand.Int64(), Table: f.Name, TableUUID: f.Load().Metadata.TableUUID().String()})
	require.NoError(t, err)
	return outcome
}

func describeEntries(f *snapshottest.Table) map[string]string {
	described := map[string]string{}
	for path, e := range f.Entries() {
		d := e.DataFile()
		described[path] = fmt.Sprint(e.SnapshotID(), e.SequenceNum(), d.ContentType(), d.Partition(), d.LowerBoundValues(), d.ValueCounts(), d.SplitOffsets())
		if d.FirstRowID() != nil {
			described[path] += fmt.Sprint(" row ", *d.FirstRowID())
		}
	}
	return described
}

func TestRegroupingKeepsEveryEntryAndConverges(t *testing.T) {
	for version, want := range map[string]int{"1": 1, "2": 2, "3": 2} {
		f := snapshottest.New(t, &sample.ByRegion, map[string]string{"format-version": version})
		for range 3 {
			f.Append(1)
		}
		if version != "1" {
			f.Delete(0, "merge-on-read")
			f.Delete(9, "merge-on-read")
		}
		entries, rows := describeEntries(f), f.Rows()

		outcome := regroup(t, f, &racing{Catalog: f.Catalog, lost: errors.New("timeout")})

		require.Equal(t, want, outcome.Created)
		require.Len(t, f.Manifests(), want)
		require.Equal(t, entries, describeEntries(f))
		require.Equal(t, rows, f.Rows())
		require.Contains(t, regroup(t, f, f.Catalog).Skipped, "nothing to rewrite")
	}
}

func TestRegroupingKeepsWhatLandsMeanwhile(t *testing.T) {
	for want, race := range map[int]func(*snapshottest.Table){
		2: func(f *snapshottest.Table) { f.Append(1) },
		1: func(f *snapshottest.Table) { f.Delete(0, "copy-on-write") },
	} {
		f := snapshottest.New(t, &sample.ByRegion, nil)
		for range 3 {
			f.Append(1)
		}
		var entries map[string]string
		regroup(t, f, &racing{Catalog: f.Catalog, before: func() {
			race(f)
			entries = describeEntries(f)
		}})
		require.Len(t, f.Manifests(), want)
		require.Equal(t, entries, describeEntries(f))
	}
}

func TestAManifestWhoseCountsAreWronglyZeroIsReadBeforeItIsDropped(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(1)
	f.Append(1)
	rows, list := f.Rows(), f.Manifests()
	m := list[0]
	list[0] = iceberg.NewManifestFile(2, m.FilePath(), m.Length(), 0, m.SnapshotID()).SequenceNum(m.SequenceNum(), m.MinSequenceNum()).Build()
	f.SetManifests(list)
	regroup(t, f, f.Catalog)
	require.Equal(t, rows, f.Rows())
}

// fill commits manifests of made-up files, each of which spans all partitions.
func fill(t *testing.T, f *snapshottest.Table, commits, files int, region func(i int) any) {
	spec := f.Load().Metadata.PartitionSpec()
	for c := range commits {
		var all []iceberg.DataFile
		for i := range files {
			b, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, fmt.Sprintf("file:///%d/%x.parquet", c, rand.Uint64()),
				iceberg.ParquetFile, map[int]any{1000: region(i)}, nil, nil, 1, 1)
			require.NoError(t, err)
			all = append(all, b.Build())
		}
		f.Change(func(tx *table.Transaction) error {
			return tx.AddDataFiles(t.Context(), all, nil, table.WithoutDuplicateCheck())
		})
	}
}

func TestMoreEntriesThanMemoryHoldsAreStillClustered(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, map[string]string{"commit.manifest.target-size-bytes": "40000"})
	// The window shrinks with the number of columns.
	f.Change(func(tx *table.Transaction) error {
		update := tx.UpdateSchema(true, false)
		for i := range 100 {
			update.AddColumn([]string{fmt.Sprint("c", i)}, iceberg.PrimitiveTypes.Int32, "", false, nil)
		}
		return update.Commit()
	})
	fill(t, f, 12, 1000, func(i int) any { return fmt.Sprintf("r%02d", max(i%80-30, 0)) })
	entries := describeEntries(f)

	require.Greater(t, regroup(t, f, f.Catalog).Created, 2)

	require.Equal(t, entries, describeEntries(f))
	loaded := f.Load()
	specs := partition.NewSpecs(loaded.Metadata.PartitionSpecs(), loaded.Metadata.CurrentSchema())
	var last partition.Value
	for _, m := range f.Manifests() {
		r := specs.Ranges(m)[0]
		require.GreaterOrEqual(t, string(r.Low), string(last))
		last = r.High
	}
	require.NotEmpty(t, manifests.PlanRewrite(loaded.Metadata, specs, f.Manifests()).Idle)
}

func TestAnEmptyPartitionValueIsABoundAndNotANull(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, nil)
	fill(t, f, 2, 2, func(i int) any { return []any{"", nil}[i] })
	regroup(t, f, f.Catalog)
	summary := f.Manifests()[0].Partitions()[0]
	require.Equal(t, iceberg.FieldSummary{ContainsNull: true, ContainsNaN: new(false), LowerBound: &[]byte{}, UpperBound: &[]byte{}}, summary)
}
