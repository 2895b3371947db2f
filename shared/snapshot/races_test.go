package snapshot_test

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/snapshot/snapshottest"
)

type fixture = *snapshottest.Table

func addColumn(f fixture) {
	f.Change(func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).AddColumn([]string{"extra"}, iceberg.PrimitiveTypes.Int64, "", false, nil).Commit()
	})
}

func TestAChangeBetweenPlanAndCommitKeepsItsRows(t *testing.T) {
	for name, c := range map[string]struct {
		race     func(*testing.T, fixture)
		rows     int64
		rejected string
	}{
		"nothing happens":    {func(*testing.T, fixture) {}, 24, ""},
		"an append":          {func(_ *testing.T, f fixture) { f.Append(1) }, 32, ""},
		"a position delete":  {func(_ *testing.T, f fixture) { f.Delete(3, "merge-on-read") }, 23, ""},
		"an equality delete": {func(_ *testing.T, f fixture) { f.DeleteEqual("id", 3) }, 23, ""},
		"an overwrite":       {func(_ *testing.T, f fixture) { f.Delete(3, "copy-on-write") }, 23, "removed"},
		"another compaction": {func(_ *testing.T, f fixture) { f.Commit(f.Merge("")) }, 24, "removed"},
		"a new column":       {func(_ *testing.T, f fixture) { addColumn(f) }, 24, ""},
		"a position delete in a newer file": {func(_ *testing.T, f fixture) {
			f.Append(1)
			f.Delete(25, "merge-on-read")
		}, 31, ""},
		"an equality delete, then an append": {func(_ *testing.T, f fixture) {
			f.DeleteEqual("id", 3)
			f.Append(1)
		}, 31, ""},
		"a rollback": {func(_ *testing.T, f fixture) {
			f.Change(func(tx *table.Transaction) error { return tx.RollbackToSnapshot(*f.Head().ParentSnapshotID) })
		}, 16, "rolled back"},
		"expiry of the planned snapshot": {func(_ *testing.T, f fixture) {
			planned := f.Head().SnapshotID
			f.Append(1)
			f.Update(table.NewRemoveSnapshotsUpdate([]int64{planned}, false))
		}, 32, ""},
		"a renamed, a dropped and a promoted column": {func(_ *testing.T, f fixture) {
			f.Change(func(tx *table.Transaction) error {
				long := iceberg.Optional[iceberg.Type]{Val: iceberg.PrimitiveTypes.Int64, Valid: true}
				return tx.UpdateSchema(true, false).RenameColumn([]string{"note"}, "remark").DeleteColumn([]string{"gift"}).
					UpdateColumn([]string{"quantity"}, table.ColumnUpdate{FieldType: long}).Commit()
			})
		}, 24, ""},
		"a new partition spec": {func(_ *testing.T, f fixture) {
			f.Change(func(tx *table.Transaction) error { return tx.UpdateSpec(true).AddIdentity("region").Commit() })
			f.Append(1)
		}, 32, ""},
		"a format upgrade": {func(_ *testing.T, f fixture) { f.Update(table.NewUpgradeFormatVersionUpdate(3)) }, 24, "format version"},
		"a new tag": {func(_ *testing.T, f fixture) {
			f.Update(table.NewSetSnapshotRefUpdate("audit", f.Head().SnapshotID, table.TagRef, 0, 0, 0))
		}, 24, ""},
		"a drop and a new table of the same name": {func(t *testing.T, f fixture) {
			require.NoError(t, f.Lake.DropTable(t.Context(), f.Name.Parts()))
			_, err := f.Lake.Create(t.Context(), f.Name, nil, nil)
			require.NoError(t, err)
			f.Append(1)
		}, 8, "created again"},
	} {
		// The second time, the race is lost at the catalog, after a first validation has passed.
		for when, late := range map[string]bool{" before the commit": false, " during the commit": true} {
			t.Run(name+when, func(t *testing.T) {
				f := snapshottest.New(t, nil, nil)
				f.Append(2)
				f.Append(1)
				r := f.Merge("")
				var want sample.Rows
				var before table.Metadata
				race := func() {
					c.race(t, f)
					want, before = f.Rows(), f.Load().Metadata
				}
				w := watch(t, f)
				if late {
					w.beforeFirst = race
				} else {
					race()
				}
				outcome, err := w.commit(r)
				require.NoError(t, err)

				require.Equal(t, c.rows, want.Count)
				require.Equal(t, want, f.Rows())
				if c.rejected != "" {
					require.Contains(t, outcome.Rejected[0], c.rejected)
					require.True(t, before.Equals(f.Load().Metadata))
					return
				}
				require.Empty(t, outcome.Rejected)
				require.Equal(t, r.ID, f.Head().SnapshotID)
				require.Contains(t, f.Entries(), r.Rewrites[0].Outputs[0].Path)
				for ref, was := range before.Refs() {
					if ref != table.MainBranch {
						require.Equal(t, was.SnapshotID, f.Load().Metadata.SnapshotByName(ref).SnapshotID)
					}
				}
			})
		}
	}
}

func TestAnEqualityDeleteOnAColumnThatTheOutputsLackRejectsThem(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	r := f.Merge("")
	addColumn(f)
	f.DeleteEqual("extra", 3)
	require.Contains(t, f.Commit(r)[0], "deleted rows")
}

func TestADroppedTableRejectsEveryChunk(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(2)
	r := f.Merge("")
	require.NoError(t, f.Lake.DropTable(t.Context(), f.Name.Parts()))
	require.Contains(t, f.Commit(r)[0], "dropped")
}

func TestAConflictInOnePartition(t *testing.T) {
	for name, c := range map[string]struct {
		allOrNothing    bool
		rejected, files int
	}{"spares the others": {false, 1, 4}, "stops all if partial progress is off": {true, 4, 7}} {
		t.Run(name, func(t *testing.T) {
			f := snapshottest.New(t, &sample.ByRegion, nil)
			f.Append(2)
			want, r := f.Rows(), f.Merge("")
			r.AllOrNothing = c.allOrNothing
			require.Empty(t, f.Commit(f.Merge("region = 'asia'")))

			rejected := f.Commit(r)
			require.Len(t, rejected, c.rejected)
			require.Len(t, f.Entries(), c.files)
			require.Equal(t, want, f.Rows())

			again := f.Commit(r)
			require.Len(t, again, c.rejected)
			for n := range rejected {
				require.Contains(t, again, n)
			}
		})
	}
}
