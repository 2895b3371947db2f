package reach

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/objects/filestore"
	"sinter/shared/snapshot/snapshottest"
	"sinter/shared/work"
)

func newWorkFolder(t *testing.T) work.Shelf {
	return work.Area{Store: filestore.Store{}, Folder: t.TempDir()}.Shelf("job")
}

func TestASetSpansRunsAndNoticesADamagedOne(t *testing.T) {
	ctx, folder := t.Context(), newWorkFolder(t)
	var set Set
	for i := range uint64(runLength + 10) {
		require.NoError(t, set.Add(ctx, folder, 2*i))
	}
	require.Len(t, set.Runs, 1)
	held, err := Holds(ctx, folder, []uint64{2*runLength + 18, 3, 0, 2*runLength + 20, 0}, &set)
	require.NoError(t, err)
	require.Equal(t, []bool{true, false, true, false, true}, held)

	require.NoError(t, objects.Put(ctx, folder.Store, folder.Location(set.Runs[0].Name), make([]byte, 80)))
	_, err = Holds(ctx, folder, []uint64{4}, &set)
	require.ErrorContains(t, err, "damaged")
}

func TestManifestsListedInlineAreFollowed(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, map[string]string{"format-version": "1"})
	f.Append(2)
	var files []string
	roots := Roots{Snapshots: []Snapshot{{ID: 1, Manifests: []string{f.Manifests()[0].FilePath()}}}}
	complete, err := Walker{Store: f.Load().Store, Shelf: newWorkFolder(t)}.Walk(t.Context(), roots, &Visited{}, func(file File) error {
		if file.Reason == job.ExpiredContent {
			require.Contains(t, f.Entries(), file.Location)
			files = append(files, file.Location)
		}
		return nil
	})
	require.NoError(t, err)
	require.True(t, complete)
	require.Len(t, files, 8)
}

func TestAListWithWrongTotalsIsCheckedAgainstItsParent(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	for range 3 {
		f.Append(1)
	}
	loaded := f.Load()
	walk := func(roots Roots) error {
		head := *roots.Snapshots[0].outline
		head.DataFiles, head.Rows, head.Bytes = 9, -1, -1
		roots.Snapshots[0].outline = &head
		_, err := Walker{Store: loaded.Store, Shelf: newWorkFolder(t)}.Walk(t.Context(), roots, &Visited{}, func(File) error { return nil })
		return err
	}
	require.NoError(t, walk(Live(loaded, nil)))

	expired := Of(loaded.Metadata, loaded.Metadata.Snapshots()[:2])
	left := Live(loaded, expired.IDs())
	require.ErrorContains(t, walk(left), "no snapshot before or after it")
	left.Parents = expired.Parents
	require.NoError(t, walk(left))

	f.SetManifests(f.Manifests()[:2])
	require.ErrorContains(t, walk(left), "lacks 1 file of its parent snapshot")
}

func TestAShortReadOfAListStopsTheMarkingOfATableWithoutTotals(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(1)
	roots := Live(f.Load(), nil)
	roots.Snapshots[0].outline = nil
	walker := Walker{Store: snapshottest.Short{Store: f.Load().Store, Location: f.Head().ManifestList}, Shelf: newWorkFolder(t)}
	_, err := new(Marks).Extend(t.Context(), walker, roots, nil)
	require.ErrorContains(t, err, f.Head().ManifestList+": the store sent")
}

func TestOnlyAWalkThatMarksNothingPassesOverWhatIsMissing(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(1)
	f.Append(2)
	loaded := f.Load()
	require.NoError(t, loaded.Store.Delete(t.Context(), loaded.Metadata.Snapshots()[0].ManifestList))
	require.NoError(t, loaded.Store.Delete(t.Context(), f.Manifests()[1].FilePath()))
	walker := Walker{Store: loaded.Store, Shelf: newWorkFolder(t), SkipMissing: true}
	found := map[job.Reason]int{}
	complete, err := walker.Walk(t.Context(), Of(loaded.Metadata, loaded.Metadata.Snapshots()), &Visited{}, func(file File) error {
		found[file.Reason]++
		return nil
	})
	require.NoError(t, err)
	require.True(t, complete)
	require.Equal(t, map[job.Reason]int{job.ExpiredList: 1, job.ExpiredManifest: 1, job.ExpiredContent: 2}, found)

	_, err = new(Marks).Extend(t.Context(), walker, Live(loaded, nil), nil)
	require.ErrorIs(t, err, objects.ErrNotFound)
}
