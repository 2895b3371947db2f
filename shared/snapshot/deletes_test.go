package snapshot_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/deletes"
	"sinter/shared/health"
	"sinter/shared/job"
	"sinter/shared/manifests"
	"sinter/shared/objects"
	"sinter/shared/planner"
	"sinter/shared/rewrite"
	"sinter/shared/snapshot"
	"sinter/shared/snapshot/snapshottest"
)

const mor = "merge-on-read"

func ofVersion(t *testing.T, version int, spec *iceberg.PartitionSpec) fixture {
	return snapshottest.New(t, spec, map[string]string{"format-version": fmt.Sprint(version)})
}

// large makes every file well-sized, so that only deletes call for work.
func large() planner.Request {
	o := snapshottest.Options
	o.MinFileSize = 0
	return planner.Request{Options: o}
}

func aged() planner.Request {
	r := large()
	r.AgedThrough = 1 << 40
	return r
}

// commit requires that the rows stay the same, and that the summary's totals are true.
func commit(t *testing.T, f fixture, r snapshot.Replace) map[int]string {
	t.Helper()
	want := f.Rows()
	rejected := f.Commit(r)
	require.Equal(t, want, f.Rows())
	data, deleteFiles := f.Count()
	for key, n := range map[string]int{"total-data-files": data, "total-delete-files": deleteFiles} {
		total, _ := health.Count(f.Head(), key)
		require.EqualValues(t, n, total, key)
	}
	return rejected
}

func compact(t *testing.T, f fixture, request planner.Request, data, deleteFiles int) snapshot.Replace {
	t.Helper()
	r := f.Run(f.Plan(request))
	require.Empty(t, commit(t, f, r))
	gotData, gotDeletes := f.Count()
	require.Equal(t, [2]int{data, deleteFiles}, [2]int{gotData, gotDeletes}, "data and delete files")
	require.Empty(t, f.Plan(request).Chunks, "a second round")
	return r
}

func TestDeletesAreAppliedAndRemoved(t *testing.T) {
	for version, budget := range map[int]int{2: 0, 3: 1} {
		f := ofVersion(t, version, nil)
		f.KeyBudget = budget
		f.Append(3)
		f.Delete(3, mor)
		f.Delete(4, mor)
		f.DeleteEqual("id", 4, 9, 30)
		f.Append(1)
		f.DeleteEqual("id", 31)
		require.EqualValues(t, 4, compact(t, f, planner.Request{}, 1, 0).Rewrites[0].Dropped, "30 is newer than its delete")
	}
}

func TestAGroupWhoseRowsAreAllDeletedHasNoOutput(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(1)
	f.DeleteEqual("id", 0, 1, 2, 3, 4, 5, 6, 7)
	compact(t, f, large(), 0, 0)
}

func TestALargeFileWaitsForAThresholdOrForItsDeletesToAge(t *testing.T) {
	for name, request := range map[string]func() planner.Request{
		"age":   aged,
		"count": func() planner.Request { r := large(); r.Options.DeleteFiles = 1; return r },
		"ratio": func() planner.Request { r := large(); r.Options.DeleteRatio = 0.125; return r },
	} {
		t.Run(name, func(t *testing.T) {
			f := ofVersion(t, 2, nil)
			f.Append(2)
			f.Delete(3, mor)
			require.Empty(t, f.Plan(large()).Chunks)
			require.Len(t, compact(t, f, request(), 2, 0).Rewrites[0].Inputs, 1)
		})
	}
}

func TestPressureOnAPartitionMergesItsSmallFilesEarly(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(2)
	f.DeleteEqual("id", 1, 9)
	request := planner.Request{Options: snapshottest.Options}
	request.Options.MinInputFiles = 5
	require.Empty(t, f.Plan(request).Chunks)
	request.Options.PartitionEqualityRows = 2
	compact(t, f, request, 1, 0)
}

func TestFilesThatAnEqualityDeleteMissesAreNotRewritten(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(4)
	f.DeleteEqual("id", 9, 25)
	r := compact(t, f, aged(), 3, 0).Rewrites[0]
	require.Len(t, r.Inputs, 2)
	require.Len(t, r.Kept, 1, "the first is ruled out by its bounds, and the third by its keys")

	f.DeleteEqual("id", -1, 404)
	require.Empty(t, compact(t, f, aged(), 3, 0).Rewrites[0].Inputs)
}

func TestPositionDeletesOfALargeFileAreMergedAndKeepTheirAge(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(2)
	f.Delete(1, mor)
	first := f.Head().SequenceNumber
	f.Delete(2, mor)
	last := f.Head().SequenceNumber
	f.Delete(9, mor)

	merged := compact(t, f, large(), 2, 2).Rewrites[0].NewDeletes[0]

	require.Equal(t, last, f.Entries()[merged.Path].SequenceNum())
	request := large()
	request.AgedThrough = first
	compact(t, f, request, 2, 1)
}

func TestAPositionDeleteThatAlsoCoversAFileOutsideTheJobStays(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(3)
	f.DeleteWhere(iceberg.IsIn(iceberg.Reference("id"), int64(1), int64(9), int64(17)))
	require.Empty(t, commit(t, f, f.Merge("id < 16")))
	_, left := f.Count()
	require.Equal(t, 1, left)
	compact(t, f, planner.Request{}, 1, 0)
}

func TestAGlobalDeleteStaysUntilEveryPartitionIsFreeOfIt(t *testing.T) {
	f := ofVersion(t, 2, &sample.ByRegion)
	f.Append(2)
	f.Change(func(tx *table.Transaction) error { return tx.UpdateSpec(true).RemoveField("region").Commit() })
	since := f.Head().SnapshotID
	f.DeleteEqual("id", 0, 1, 2, 15)
	require.Len(t, f.Plan(planner.Request{Since: &since}).Chunks, 4)
	compact(t, f, planner.Request{Where: "region = 'asia'"}, 7, 1)
	compact(t, f, planner.Request{}, 4, 0)
}

// hide makes the list say that the table's first manifest is of another partition.
func hide(f fixture) {
	list, elsewhere := f.Manifests(), []byte("zz")
	i := slices.IndexFunc(list, func(m iceberg.ManifestFile) bool { return m.SequenceNum() == 1 })
	list[i] = iceberg.NewManifestFile(2, list[i].FilePath(), list[i].Length(), 0, list[i].SnapshotID()).SequenceNum(1, 1).AddedFiles(4).AddedRows(8).
		Partitions([]iceberg.FieldSummary{{LowerBound: &elsewhere, UpperBound: &elsewhere}}).Build()
	f.SetManifests(list)
}

func TestAWrongPartitionSummaryDoesNotKillADeleteThatIsNeeded(t *testing.T) {
	for _, where := range []string{"region = 'asia' AND id >= 8", "region = 'asia' OR id >= 8"} {
		f := ofVersion(t, 2, &sample.ByRegion)
		f.Append(1)
		f.Append(2)
		f.Delete(2, mor)
		f.DeleteWhere(iceberg.IsIn(iceberg.Reference("id"), int64(6), int64(10)))
		r := f.Merge(where)
		hide(f)
		require.Empty(t, commit(t, f, r), "it is no conflict either")
		require.EqualValues(t, 21, f.Rows().Count)
	}
}

func TestRowIDsThatAnotherCommitGivesBetweenAttemptsAreKept(t *testing.T) {
	firstRowIDs := func(f fixture) map[string]int64 {
		ids := map[string]int64{}
		for path, entry := range f.Entries() {
			ids[path] = *entry.DataFile().FirstRowID()
		}
		return ids
	}
	for _, compacts := range []bool{true, false} {
		f := ofVersion(t, 2, nil)
		for range 3 {
			f.Append(1)
		}
		f.Update(table.NewUpgradeFormatVersionUpdate(3))
		var want map[string]int64
		r, w := f.Merge(""), watch(t, f)
		w.beforeFirst = func() {
			f.Append(1)
			want = firstRowIDs(f)
		}
		if compacts {
			outcome, err := w.commit(r)
			require.NoError(t, err)
			require.Contains(t, outcome.Rejected[0], "gave row ids")
		} else {
			require.Empty(t, regroup(t, f, &racing{Catalog: f.Catalog, before: w.beforeFirst}).Skipped)
		}
		require.Equal(t, want, firstRowIDs(f))
	}
}

func TestAVersion2DeleteThatNamesItsFileCanBeCopiedAndRemoved(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(2)
	f.Delete(3, mor)
	f.Delete(9, mor)
	loaded, id := f.Load(), f.Head().SnapshotID
	// iceberg-go has the field only in version 3, so that is written and relabelled.
	var data bytes.Buffer
	w, err := iceberg.NewManifestWriter(3, &data, *iceberg.UnpartitionedSpec, sample.Orders, id, iceberg.WithManifestWriterContent(iceberg.ManifestContentDeletes))
	require.NoError(t, err)
	for path, e := range f.Entries() {
		if d := e.DataFile(); d.ContentType() != iceberg.EntryContentData {
			b, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, d.ContentType(), path, d.FileFormat(), nil, nil, nil, 1, d.FileSizeBytes())
			require.NoError(t, err)
			named := b.ReferencedDataFile(string(d.LowerBoundValues()[deletes.PathField])).Build()
			require.NoError(t, w.Existing(iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, &id, new(e.SequenceNum()), e.FileSequenceNum(), named)))
		}
	}
	require.NoError(t, w.Close())
	raw, path := bytes.Replace(data.Bytes(), []byte("format-version\x023"), []byte("format-version\x022"), 1), f.Head().ManifestList+"-deletes.avro"
	require.NoError(t, objects.Put(t.Context(), loaded.Store, path, raw))
	f.SetManifests(append(manifests.Select(f.Manifests(), iceberg.ManifestContentData, func(iceberg.ManifestFile) bool { return true }),
		iceberg.NewManifestFile(2, path, int64(len(raw)), 0, id).Content(iceberg.ManifestContentDeletes).SequenceNum(3, 2).ExistingFiles(2).ExistingRows(2).Build()))

	request := aged()
	request.Where = "id < 8"
	compact(t, f, request, 2, 1)
	require.Len(t, compact(t, f, aged(), 2, 0).Rewrites[0].Inputs, 1)
}

func TestADeleteThatReachesNothingIsWorthACommitOnlyWhenAsked(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.DeleteEqual("id", 3)
	f.Append(1)
	require.Empty(t, f.Plan(planner.Request{}).Chunks)
	r := compact(t, f, planner.Request{Eager: true}, 1, 0)
	r.ID++
	require.Equal(t, job.NoGain, f.Commit(r)[0])
}

func TestAnAppliedDeleteThatIsTakenBackRejectsTheChunk(t *testing.T) {
	for reason, remove := range map[string]func(fixture){
		"brought deleted rows":    func(f fixture) { f.Delete(3, mor) },
		"removed the delete file": func(f fixture) { f.DeleteEqual("id", 3) },
	} {
		f := ofVersion(t, 2, nil)
		f.Append(2)
		again := *f.Head()
		remove(f)
		r, head := f.Merge(""), f.Head()
		again.SnapshotID, again.ParentSnapshotID, again.SequenceNumber, again.TimestampMs = 1, &head.SnapshotID, head.SequenceNumber+1, head.TimestampMs
		f.Update(table.NewAddSnapshotUpdate(&again), table.NewSetSnapshotRefUpdate(table.MainBranch, again.SnapshotID, table.BranchRef, 0, 0, 0))
		require.Contains(t, f.Commit(r)[0], reason)
	}
}

func TestWithoutATrailANewPositionDeleteRejectsTheChunk(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(2)
	r := f.Merge("")
	r.Trail = nil
	f.Delete(3, mor)
	require.Contains(t, commit(t, f, r)[0], "deleted rows")
}

func TestADamagedDeleteFileIsNamedAndKeepsItsDataFile(t *testing.T) {
	for version, remove := range map[int]func(fixture){2: func(f fixture) { f.DeleteEqual("id", 3) }, 3: func(f fixture) { f.Delete(3, mor) }} {
		f := ofVersion(t, version, nil)
		f.Append(1)
		remove(f)
		f.Append(2)
		plan := f.Plan(planner.Request{}).Chunks[0]
		path, _ := objects.LocalPath(plan.Deletes[0].Path)
		require.NoError(t, os.WriteFile(path, make([]byte, plan.Deletes[0].Size), 0o600))
		outcome, err := rewrite.Runner{Store: f.Load().Store, Name: "new"}.Run(t.Context(), plan)
		require.NoError(t, err)
		require.Len(t, outcome.Inputs, 2)
		require.ErrorContains(t, outcome.Left[0], "delete file "+plan.Deletes[0].Path+" is corrupt")
	}
}

func TestABranchIsCompactedAlone(t *testing.T) {
	f := ofVersion(t, 2, nil)
	f.Append(2)
	f.Delete(3, mor)
	want, fork := f.Rows(), f.Head().SnapshotID
	f.Update(table.NewSetSnapshotRefUpdate("audit", fork, table.BranchRef, 0, 0, 7), table.NewSetSnapshotRefUpdate("v1", fork, table.TagRef, 0, 0, 0))
	r := f.Run(f.Plan(planner.Request{Branch: "audit"}))
	f.Delete(4, mor)
	main := f.Head().SnapshotID

	require.Empty(t, f.Commit(r))

	ref, _ := health.Ref(f.Load().Metadata, "audit")
	require.Equal(t, []any{r.ID, 7, main}, []any{ref.SnapshotID, *ref.MinSnapshotsToKeep, f.Head().SnapshotID})
	require.Equal(t, want, f.Rows(table.WithSnapshotID(r.ID)))
	for name, want := range map[string]string{"v1": "is a tag", "adit": "it has audit, main"} {
		_, err := planner.Plan(t.Context(), f.Load(), planner.Request{Options: snapshottest.Options, Branch: name})
		require.ErrorContains(t, err, want)
	}
}

func TestRandomWritesBetweenPlanAndCommitNeverCostARowOrAChunk(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, f := rand.New(rand.NewPCG(seed, 0)), ofVersion(t, 2+int(seed%2), nil)
			f.KeyBudget = int(seed / 2 % 2)
			gone := map[int64]bool{}
			pick := func() int64 {
				id := random.Int64N(f.Written)
				gone[id] = true
				return id
			}
			write := func() {
				for range random.IntN(4) {
					[]func(){
						func() { f.Append(1) },
						func() { f.Delete(pick(), mor) },
						func() { f.DeleteWhere(iceberg.IsIn(iceberg.Reference("id"), pick(), pick(), pick())) },
						func() { f.DeleteEqual("id", pick(), pick()) },
					}[random.IntN(4)]()
				}
			}
			f.Append(6)
			for range 10 {
				write()
				round := f.Plan([]planner.Request{{}, large(), large(), aged()}[random.IntN(4)])
				if len(round.Chunks) == 0 {
					continue
				}
				r := f.Run(round)
				write()
				for n, reason := range commit(t, f, r) {
					require.True(t, len(r.Rewrites[n].Inputs) == 0 || strings.Contains(reason, "another commit removed file"), reason)
				}
				require.EqualValues(t, f.Written-int64(len(gone)), f.Rows().Count)
			}
		})
	}
}
