package snapshot_test

import (
	"maps"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/snapshot"
	"sinter/shared/snapshot/snapshottest"
)

var v1 = map[string]string{"format-version": "1"}

func facts(entry iceberg.ManifestEntry) []any {
	f := entry.DataFile()
	return []any{
		entry.SnapshotID(), entry.SequenceNum(), entry.FileSequenceNum(), f.Partition(), f.Count(), f.FileSizeBytes(), f.SortOrderID(),
		f.ColumnSizes(), f.ValueCounts(), f.NullValueCounts(), f.NaNValueCounts(), f.LowerBoundValues(), f.UpperBoundValues(), f.SplitOffsets(),
	}
}

func TestSurvivorsKeepTheirEntriesAndOutputsTakeThePlannedSequenceNumber(t *testing.T) {
	for name, c := range map[string]struct {
		props    map[string]string
		upgrade  bool
		sequence int64
	}{
		"version 1": {v1, false, 0}, "version 2": {nil, false, 2}, "upgraded from version 1": {v1, true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := snapshottest.New(t, &sample.ByRegion, c.props)
			f.Append(1)
			f.Append(1)
			if c.upgrade {
				f.Update(table.NewUpgradeFormatVersionUpdate(2))
			}
			planned, r := f.Rows(), f.Merge("region = 'asia'")
			f.Append(1)
			asia := table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("region"), "asia"))
			want, wantAsia, before := f.Rows(), f.Rows(asia), f.Entries()
			require.Empty(t, f.Commit(r))

			after, output := f.Entries(), r.Rewrites[0].Outputs[0].Path
			require.Len(t, after, 11)
			require.Equal(t, c.sequence, after[output].SequenceNum())
			require.Equal(t, f.Head().SequenceNumber, *after[output].FileSequenceNum())
			delete(after, output)
			for path, entry := range after {
				require.Equal(t, facts(before[path]), facts(entry))
			}
			require.Equal(t, want, f.Rows())
			require.Equal(t, wantAsia, f.Rows(asia))
			require.Equal(t, planned, f.Rows(table.WithSnapshotID(r.Base.SnapshotID)))
		})
	}
}

func TestTheFirstDeleteAfterAnUpgradeReachesOutputsOfSequenceZero(t *testing.T) {
	f := snapshottest.New(t, nil, v1)
	f.Append(2)
	f.Update(table.NewUpgradeFormatVersionUpdate(2))
	r := f.Merge("")
	f.DeleteEqual("id", 3)
	require.Empty(t, f.Commit(r))
	require.EqualValues(t, 15, f.Rows().Count)
}

func TestTheSnapshotKeepsALargeIDAndMainsRetention(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(3)
	f.Update(table.NewSetSnapshotRefUpdate(table.MainBranch, f.Head().SnapshotID, table.BranchRef, 7000, 5000, 3))
	want, r := f.Load().Metadata.Ref(), f.Merge("")
	r.ID, want.SnapshotID = 1<<53+1, 1<<53+1
	require.Empty(t, f.Commit(r))
	require.Equal(t, want, f.Load().Metadata.Ref())
	require.Equal(t, r.ID, f.Entries()[r.Rewrites[0].Outputs[0].Path].SnapshotID())
	require.Equal(t, table.OpReplace, f.Head().Summary.Operation)
	require.Subset(t, maps.Clone(f.Head().Summary.Properties), iceberg.Properties{
		"deleted-data-files": "3", "added-data-files": "1", "total-data-files": "1", "total-records": "24", "sinter.job-id": "job",
	})
}

func TestASlowClockDoesNotDateTheSnapshotBeforeItsParent(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	parent, slow := f.Head(), func() time.Time { return time.Now().Add(-time.Hour) }
	_, err := snapshot.Producer{Catalog: f.Catalog, Now: slow}.Commit(t.Context(), f.Merge(""))
	require.NoError(t, err)
	require.Greater(t, f.Head().TimestampMs, parent.TimestampMs)
}

func TestTheNextCommitDropsAManifestOfRemovals(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, nil)
	f.Append(2)
	f.Commit(f.Merge("region = 'asia'"))
	f.Commit(f.Merge("region = 'europe'"))
	var removals int32
	for _, m := range f.Manifests() {
		removals += m.DeletedDataFiles()
	}
	require.EqualValues(t, 2, removals)
}

func TestAManifestListedWithoutFiguresGetsThem(t *testing.T) {
	for name, describe := range map[string]func(*iceberg.ManifestBuilder, iceberg.ManifestFile){
		"no counts": func(b *iceberg.ManifestBuilder, m iceberg.ManifestFile) {
			b.AddedFiles(-1).AddedRows(-1).Partitions(m.Partitions())
		},
		"no summaries": func(b *iceberg.ManifestBuilder, m iceberg.ManifestFile) { b.AddedFiles(4).AddedRows(8) },
	} {
		t.Run(name, func(t *testing.T) {
			f := snapshottest.New(t, &sample.ByRegion, v1)
			f.Append(2)
			f.Update(table.NewUpgradeFormatVersionUpdate(2))
			r := f.Merge("")
			f.Append(1)
			want, list := f.Rows(), f.Manifests()
			for i, m := range list {
				if m.SnapshotID() == f.Head().SnapshotID {
					b := iceberg.NewManifestFile(2, m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID())
					describe(b, m)
					list[i] = b.Build()
				}
			}
			f.SetManifests(list)
			require.Empty(t, f.Commit(r))
			for _, m := range f.Manifests() {
				require.GreaterOrEqual(t, m.AddedDataFiles(), int32(0))
				require.Len(t, m.Partitions(), 1)
			}
			require.Equal(t, want, f.Rows())
		})
	}
}
