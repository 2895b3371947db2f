package snapshot_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/planner"
	"sinter/shared/snapshot"
	"sinter/shared/snapshot/snapshottest"
	"sinter/shared/sortkey"
)

var conversion = planner.Request{Convert: true}

func onVersions(t *testing.T, test func(t *testing.T, f fixture)) {
	for _, version := range []int{2, 3} {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) { test(t, ofVersion(t, version, nil)) })
	}
}

func equalityRows(s *table.Snapshot) int64 {
	rows, _ := health.Count(s, "total-equality-deletes")
	return rows
}

func TestEqualityDeletesBecomePositionsInAnOverwrite(t *testing.T) {
	onVersions(t, func(t *testing.T, f fixture) {
		f.Append(3) // ids 0-7, 8-15 and 16-23
		f.Delete(1, mor)
		f.Delete(17, mor)
		f.DeleteEqual("id", 2, 9, 1000)
		f.DeleteEqual("id", 3, 17) // the third file gains nothing, and keeps its own deletes
		newest := f.Head().SequenceNumber
		f.Append(1)

		r := compact(t, f, conversion, 4, 3)

		require.Equal(t, table.OpOverwrite, f.Head().Summary.Operation)
		require.Zero(t, equalityRows(f.Head()))
		added := r.Rewrites[0].NewDeletes
		require.Len(t, added, 2)
		require.ElementsMatch(t, []int64{3, 1}, []int64{added[0].Rows, added[1].Rows})
		// Any higher, it would fail a rewrite that has applied the deletes.
		require.Equal(t, newest, f.Entries()[added[0].Path].SequenceNum())
	})
}

func TestKeysThatDoNotFitInMemoryAreConvertedAllTheSame(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.KeyBudget = 1
	f.Append(3)
	f.DeleteEqual("id", 0, 5, 8, 23)
	compact(t, f, conversion, 3, 3)
}

func TestAnEqualityDeleteThatReachesNothingIsRetired(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(1)
	f.DeleteEqual("id", 1000)
	compact(t, f, conversion, 1, 0)
}

func TestDeletesThatLandDuringAConversionStay(t *testing.T) {
	onVersions(t, func(t *testing.T, f fixture) {
		f.Append(2)
		f.Delete(1, mor)
		f.DeleteEqual("id", 2, 9)
		r := f.Run(f.Plan(conversion))
		f.Delete(3, mor)
		f.Delete(10, mor)
		f.DeleteEqual("id", 4)

		require.Empty(t, commit(t, f, r))

		require.EqualValues(t, 1, equalityRows(f.Head()))
		require.EqualValues(t, 10, f.Rows().Count)
		if _, deleteFiles := f.Count(); r.Base.FormatVersion == 3 {
			require.Equal(t, 3, deleteFiles, "one vector for each data file, and the new equality delete")
		}
	})
}

func TestADeleteStaysIfARewriteHasMadeAFileThatItReaches(t *testing.T) {
	onVersions(t, func(t *testing.T, f fixture) {
		f.Append(2)
		rewrite := f.Merge("")
		f.DeleteEqual("id", 2)
		r := f.Run(f.Plan(conversion))
		require.Empty(t, commit(t, f, rewrite))

		require.Equal(t, map[int]string{0: job.NoGain}, commit(t, f, r))
		compact(t, f, conversion, 1, 1)
	})
}

func TestACompactionFollowsAConversionThatOvertakesIt(t *testing.T) {
	onVersions(t, func(t *testing.T, f fixture) {
		f.Append(2)
		rewrite := f.Merge("")
		f.DeleteEqual("id", 2)
		compact(t, f, conversion, 2, 1)
		require.Empty(t, commit(t, f, rewrite))
		require.EqualValues(t, 15, f.Rows().Count)
	})
}

func TestAConversionIsRejectedIfADeleteThatItAppliedIsTakenBack(t *testing.T) {
	byPosition := func(f fixture) { f.Delete(3, mor) }
	byEquality := func(f fixture) { f.DeleteEqual("id", 3, 4) }
	for reason, steps := range map[string][2]func(fixture){
		"brought deleted rows":    {func(f fixture) { f.DeleteEqual("id", 4) }, byPosition},
		"removed the delete file": {byPosition, byEquality},
	} {
		f := ofVersion(t, 2, nil)
		f.Append(1)
		steps[0](f)
		again := *f.Head()
		steps[1](f)
		r, head := f.Run(f.Plan(conversion)), f.Head()
		again.SnapshotID, again.ParentSnapshotID, again.SequenceNumber, again.TimestampMs = 1, &head.SnapshotID, head.SequenceNumber+1, head.TimestampMs
		f.Update(table.NewAddSnapshotUpdate(&again), table.NewSetSnapshotRefUpdate(table.MainBranch, again.SnapshotID, table.BranchRef, 0, 0, 0))
		require.Contains(t, f.Commit(r)[0], reason)
	}
}

func TestADeleteThatReachesASkippedFileIsLeftAndTheOthersAreConverted(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(1)
	first := f.Entries()
	f.Append(1)
	f.DeleteEqual("id", 2, 9)
	f.DeleteEqual("id", 10)
	request := conversion
	request.SetAside = func(path string) string { return map[bool]string{true: "for the test"}[first[path] != nil] }

	round := f.Plan(request)

	require.Equal(t, [2]int{1, 1}, [2]int{round.Converted, round.Unconverted})
	compact(t, f, request, 2, 2)
}

// commitAndTag returns the tag's snapshot, and why that was not moved.
func commitAndTag(t *testing.T, f fixture, r snapshot.Replace) (*table.Snapshot, string) {
	r.Tag = "converted"
	rows := f.Rows()
	outcome, err := snapshot.Producer{Catalog: f.Catalog, Now: time.Now}.Commit(t.Context(), r)
	require.NoError(t, err)
	require.Empty(t, outcome.Rejected)
	require.Equal(t, rows, f.Rows())
	return f.Load().Metadata.SnapshotByName(r.Tag), outcome.Untagged
}

func TestTheTagGoesOnTheConversionIfNoDeleteHasComeSince(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(1)
	f.DeleteEqual("id", 2)
	tagged, _ := commitAndTag(t, f, f.Run(f.Plan(conversion)))
	require.Equal(t, f.Head().SnapshotID, tagged.SnapshotID)
}

func TestTheTagGetsASnapshotOfItsOwnIfWritersHaveGoneOn(t *testing.T) {
	onVersions(t, func(t *testing.T, f fixture) {
		f.Append(2)
		f.Delete(1, mor)
		f.DeleteEqual("id", 2, 9)
		planned := f.Rows()
		r := f.Run(f.Plan(conversion))
		f.DeleteEqual("id", 3)
		f.Delete(4, mor)

		tagged, _ := commitAndTag(t, f, r)

		require.Equal(t, r.ID, f.Head().SnapshotID)
		require.Equal(t, tagged.SequenceNumber+1, f.Head().SequenceNumber)
		require.Equal(t, r.Base.SnapshotID, *tagged.ParentSnapshotID)
		require.Zero(t, equalityRows(tagged))
		require.Equal(t, planned, f.Rows(table.WithSnapshotID(tagged.SnapshotID)))
		list, err := tagged.Manifests(iceio.LocalFS{})
		require.NoError(t, err)
		for _, m := range list {
			own := m.SnapshotID() == tagged.SnapshotID
			require.False(t, own && m.AddedDataFiles()+m.DeletedDataFiles() > 0, "Java's expiry might delete those files")
		}
		before := f.Load().MetadataLocation
		commitAndTag(t, f, r)
		require.Equal(t, before, f.Load().MetadataLocation, "a second call")
	})
}

func TestABranchIsNeverMovedAsTheTag(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(1)
	first := f.Head().SnapshotID
	f.Update(table.NewSetSnapshotRefUpdate("converted", first, table.BranchRef, 0, 0, 0))
	f.DeleteEqual("id", 2)
	tagged, skipped := commitAndTag(t, f, f.Run(f.Plan(conversion)))
	require.Equal(t, first, tagged.SnapshotID)
	require.Contains(t, skipped, "is a branch")
}

func TestAnIdleAuditBranchMovesWithMainUnlessRowsAreRemoved(t *testing.T) {
	for _, c := range []struct{ audited, removesRows, moves bool }{{true, false, true}, {true, true, false}, {false, false, false}} {
		f := snapshottest.New(t, nil, map[string]string{"write.wap.enabled": fmt.Sprint(c.audited)})
		f.Append(2)
		f.Update(table.NewSetSnapshotRefUpdate("audit", f.Head().SnapshotID, table.BranchRef, 0, 0, 7))
		r := f.Merge("")
		r.RemovesRows = c.removesRows
		require.Empty(t, commit(t, f, r))
		ref, _ := health.Ref(f.Load().Metadata, "audit")
		require.Equal(t, c.moves, ref.SnapshotID == r.ID, "%+v", c)
		require.Equal(t, 7, *ref.MinSnapshotsToKeep)
	}
}

func sorted(t *testing.T, f fixture) snapshot.Replace {
	order, err := sortkey.Choose(f.Load().Metadata, "customer", false, true)
	require.NoError(t, err)
	options := snapshottest.Options
	options.Target, options.Max = 1024, 2048 // several outputs
	return f.Run(f.Plan(planner.Request{Options: options, Order: order, Eager: true, Traced: true}))
}

func TestPositionDeletesAreCarriedThroughASort(t *testing.T) {
	onVersions(t, func(t *testing.T, f fixture) {
		f.Append(6)
		f.Delete(9, mor)
		r := sorted(t, f)
		require.Greater(t, len(r.Rewrites[0].Outputs), 1)
		f.DeleteWhere(iceberg.IsIn(iceberg.Reference("id"), int64(0), 10, 15, 23, 24, 47))

		require.Empty(t, commit(t, f, r))
		require.EqualValues(t, 41, f.Rows().Count)
	})
}

func TestADamagedRecordOfASortCommitsNothing(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(3)
	r := sorted(t, f)
	f.Delete(3, mor)
	trail, err := r.Trail(t.Context(), 0)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(trail.Shuffle.Location, make([]byte, trail.Shuffle.Size), 0o600))

	_, err = snapshot.Producer{Catalog: f.Catalog, Now: time.Now}.Commit(t.Context(), r)

	require.ErrorContains(t, err, "differs from what was written")
}
