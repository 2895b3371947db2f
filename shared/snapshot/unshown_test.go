package snapshot_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog"
	"sinter/shared/planner"
	"sinter/shared/snapshot"
	"sinter/shared/snapshot/snapshottest"
	"sinter/shared/work"
)

// mergeWithPlan is Merge, for a commit that can load its plan.
func mergeWithPlan(f fixture) snapshot.Replace {
	round := f.Plan(planner.Request{})
	r := f.Run(round)
	r.Plan = func(context.Context) (work.Plan, error) { return round.Chunks[0], nil }
	return r
}

// expireHistory leaves the table its current snapshot alone.
func expireHistory(f fixture) {
	var old []int64
	head := f.Head().SnapshotID
	for _, s := range f.Load().Metadata.Snapshots() {
		if s.SnapshotID != head {
			old = append(old, s.SnapshotID)
		}
	}
	f.Update(table.NewRemoveSnapshotsUpdate(old, false))
}

func TestAGapInTheHistoryIsJudgedByTheHeadsFiles(t *testing.T) {
	for name, c := range map[string]struct {
		race     func(fixture)
		rejected string
	}{
		"an append":          {func(f fixture) { f.Append(1) }, ""},
		"an equality delete": {func(f fixture) { f.DeleteEqual("id", 3) }, ""},
		"a position delete":  {func(f fixture) { f.Delete(3, "merge-on-read") }, ""},
		"an overwrite":       {func(f fixture) { f.Delete(3, "copy-on-write") }, "removed"},
	} {
		t.Run(name, func(t *testing.T) {
			f := snapshottest.New(t, nil, nil)
			f.Append(2)
			r := mergeWithPlan(f)
			c.race(f)
			f.Append(1)
			expireHistory(f)
			want := f.Rows()

			rejected := f.Commit(r)

			require.Equal(t, want, f.Rows())
			if c.rejected == "" {
				require.Empty(t, rejected)
				require.Equal(t, r.ID, f.Head().SnapshotID)
			} else {
				require.Contains(t, rejected[0], c.rejected)
			}
		})
	}
}

func TestAVisibleRollbackRejectsAChunkWhoseFilesAreAllLive(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		f := snapshottest.New(t, nil, map[string]string{"format-version": version})
		f.Append(2)
		f.Change(func(tx *table.Transaction) error { return tx.AddFiles(t.Context(), nil, nil, false) })
		r := mergeWithPlan(f)
		f.Change(func(tx *table.Transaction) error { return tx.RollbackToSnapshot(*f.Head().ParentSnapshotID) })
		f.Append(1)
		require.Contains(t, f.Commit(r)[0], "rolled back")
	}
}

func TestAnEqualityDeleteThatReusesThePlannedSequenceNumberRejectsAChunk(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Catalog = snapshottest.Nessie{Catalog: f.Catalog}
	f.Append(2)
	earlier := f.Load().MetadataLocation
	f.Change(func(tx *table.Transaction) error { return tx.AddFiles(t.Context(), nil, nil, false) })
	r := mergeWithPlan(f)
	require.NoError(t, f.Lake.Repoint(t.Context(), f.Name, earlier))
	f.DeleteEqual("id", 3)
	f.Append(1)
	want := f.Rows()

	require.Contains(t, f.Commit(r)[0], "deleted rows")
	require.Equal(t, want, f.Rows())
}

func TestACommitIsFoundAfterItsSnapshotHasExpiredAndItsManifestsWereMerged(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	r := mergeWithPlan(f)
	require.Empty(t, f.Commit(r))
	f.Append(1)
	producer := snapshot.Producer{Catalog: f.Catalog, Now: time.Now}
	merged, err := producer.Regroup(t.Context(), snapshot.Regroup{ID: 7, Table: f.Name, TableUUID: r.Base.TableUUID})
	require.NoError(t, err)
	require.Empty(t, merged.Skipped)
	expireHistory(f)
	r.Admit = func(context.Context, *catalog.Table) (string, error) { return "it is a dry run now", nil }

	outcome, err := producer.Commit(t.Context(), r)

	require.NoError(t, err)
	require.Equal(t, snapshot.Outcome{Rejected: map[int]string{}}, outcome)
	require.EqualValues(t, 7, f.Head().SnapshotID)
}

func TestEachAttemptIsAdmittedAfresh(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	r, w := f.Merge(""), watch(t, f)
	var refusal string
	w.refusal = errors.New("another writer came first")
	w.beforeFirst = func() { refusal = "it is a dry run now" }
	r.Admit = func(context.Context, *catalog.Table) (string, error) { return refusal, nil }

	outcome, err := w.commit(r)

	require.NoError(t, err)
	require.Equal(t, refusal, outcome.Forbidden)
	require.Equal(t, 1, w.commits)
}
