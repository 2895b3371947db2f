package manifests

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/objects/filestore"
	"sinter/shared/partition"
)

// history writes the snapshots of an unpartitioned table. Every file has one row and one byte.
type history struct {
	t     *testing.T
	table *catalog.Table
	specs partition.Specs
}

func newHistory(t *testing.T) history {
	tbl, specs := tableOf(t, *iceberg.UnpartitionedSpec, nil, nil)
	return history{t, tbl, specs}
}

// manifest has an entry for each of "+added", "=existing" and "-deleted". A name that starts with d is a delete file.
func (h history) manifest(snapshot int64, entries ...string) iceberg.ManifestFile {
	w := NewWriter(h.table, h.specs, snapshot)
	for _, text := range entries {
		content := iceberg.EntryContentData
		if text[1] == 'd' {
			content = iceberg.EntryContentPosDeletes
		}
		b, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, content, text[1:], iceberg.ParquetFile, nil, nil, nil, 1, 1)
		require.NoError(h.t, err)
		write, status := w.Add, iceberg.EntryStatusADDED
		switch text[0] {
		case '=':
			write = w.Keep
		case '-':
			status = iceberg.EntryStatusDELETED
		}
		require.NoError(h.t, write(h.t.Context(), iceberg.NewManifestEntry(status, new(int64(1)), new(int64(1)), new(int64(1)), b.Build())))
	}
	list, err := w.Finish(h.t.Context())
	require.NoError(h.t, err)
	return list[0]
}

func (h history) snapshot(id int64, operation table.Operation, summary map[string]int, list ...iceberg.ManifestFile) *table.Snapshot {
	s := &table.Snapshot{SnapshotID: id, SequenceNumber: id, ManifestList: filepath.Join(h.t.TempDir(), "list.avro")}
	s.Summary = &table.Summary{Operation: operation, Properties: iceberg.Properties{}}
	for key, n := range summary {
		s.Summary.Properties[key] = strconv.Itoa(n)
	}
	data, err := EncodeList(h.table.Metadata, s, list)
	require.NoError(h.t, err)
	require.NoError(h.t, os.WriteFile(s.ManifestList, data, 0o600))
	return s
}

func (h history) check(s, parent, child *table.Snapshot) error {
	list, err := List(h.t.Context(), filestore.Store{}, s.ManifestList)
	require.NoError(h.t, err)
	outline := func(s *table.Snapshot) *Outline {
		if s == nil {
			return nil
		}
		return new(OutlineOf(s))
	}
	return OutlineOf(s).Check(h.t.Context(), filestore.Store{}, listedOfAll(list), func() (_, _ *Outline) { return outline(parent), outline(child) })
}

const (
	dataFiles, deleteFiles  = "total-data-files", "total-delete-files"
	addedData, addedDeletes = "added-data-files", "added-delete-files"
	deletedData, totalRows  = "deleted-data-files", "total-records"
	appended, overwritten   = table.OpAppend, table.OpOverwrite
)

func TestAListThatHasLostAnyEndIsRefusedAndAWholeOneBelieved(t *testing.T) {
	h := newHistory(t)
	ab, c := h.manifest(1, "+a", "+b"), h.manifest(1, "+c")
	e, d, merged := h.manifest(2, "+e"), h.manifest(2, "+d"), h.manifest(2, "-a", "=b")
	for name, commit := range map[string]struct {
		operation     table.Operation
		before, after map[string]int
		list          []iceberg.ManifestFile
	}{
		"right totals":                  {appended, map[string]int{dataFiles: 3}, map[string]int{dataFiles: 4, addedData: 1}, []iceberg.ManifestFile{e, ab, c}},
		"the new manifest comes last":   {appended, map[string]int{dataFiles: 3}, map[string]int{dataFiles: 4, addedData: 1}, []iceberg.ManifestFile{ab, c, e}},
		"totals that were wrong before": {appended, map[string]int{dataFiles: 8}, map[string]int{dataFiles: 9}, []iceberg.ManifestFile{e, ab, c}},
		"totals that go wrong now":      {appended, map[string]int{dataFiles: 3}, map[string]int{dataFiles: 40, addedData: 1}, []iceberg.ManifestFile{ab, c, e}},
		"totals that are too low":       {appended, map[string]int{dataFiles: 0}, map[string]int{dataFiles: 0, addedData: 1}, []iceberg.ManifestFile{e, ab, c}},
		"no totals":                     {appended, nil, map[string]int{addedData: 1}, []iceberg.ManifestFile{ab, c, e}},
		"no totals on an overwrite":     {overwritten, nil, map[string]int{addedData: 1}, []iceberg.ManifestFile{e, c, merged}},
		"deletes counted as data":       {overwritten, map[string]int{dataFiles: 3}, map[string]int{dataFiles: 5}, []iceberg.ManifestFile{e, ab, c, d}},
		"deletes counted twice":         {overwritten, map[string]int{dataFiles: 3}, map[string]int{dataFiles: 5, deleteFiles: 1, addedData: 1, addedDeletes: 1}, []iceberg.ManifestFile{e, ab, c, d}},
		"a removal is not subtracted":   {overwritten, map[string]int{dataFiles: 3}, map[string]int{dataFiles: 4, addedData: 1, deletedData: 1}, []iceberg.ManifestFile{e, c, merged}},
		"a removal has no entry":        {overwritten, map[string]int{dataFiles: 3}, map[string]int{dataFiles: 4, addedData: 1, deletedData: 1}, []iceberg.ManifestFile{e, ab}},
	} {
		t.Run(name, func(t *testing.T) {
			parent := h.snapshot(1, appended, commit.before, ab, c)
			require.NoError(t, h.check(h.snapshot(2, commit.operation, commit.after, commit.list...), parent, nil))
			for kept := range commit.list {
				cut := h.snapshot(2, commit.operation, commit.after, commit.list[:kept]...)
				err := h.check(cut, parent, nil)
				require.ErrorContains(t, err, cut.ManifestList+" of snapshot 2 may be cut short", "with %d manifests", kept)
				require.ErrorAs(t, err, new(job.Refusal))
			}
		})
	}
}

func TestAListWithoutAParentIsCheckedAgainstItsChildOrItsOtherTotals(t *testing.T) {
	h := newHistory(t)
	ab, c, e := h.manifest(1, "+a", "+b"), h.manifest(1, "+c"), h.manifest(2, "+e")
	wrong := map[string]int{dataFiles: 7}
	for _, child := range []*table.Snapshot{
		h.snapshot(2, appended, nil, e, ab, c),
		h.snapshot(2, appended, nil, ab, h.manifest(2, "=c", "+e")),
		h.snapshot(2, overwritten, nil, ab, h.manifest(2, "-c")),
		h.snapshot(2, overwritten, map[string]int{deletedData: 1}, ab),
	} {
		require.NoError(t, h.check(h.snapshot(1, appended, wrong, ab, c), nil, child))
		require.ErrorContains(t, h.check(h.snapshot(1, appended, wrong, ab), nil, child), "the next snapshot found files that it lacks")
	}
	require.ErrorContains(t, h.check(h.snapshot(1, appended, wrong, ab, c), nil, nil), "its summary counts 7 files and its manifests hold 3")
	for _, summary := range []map[string]int{{dataFiles: 7, "total-files-size": 3}, {dataFiles: 7, deleteFiles: 0, totalRows: 3}} {
		require.NoError(t, h.check(h.snapshot(1, appended, summary, ab, c), nil, nil))
		require.Error(t, h.check(h.snapshot(1, appended, summary, ab), nil, nil))
	}
	require.Error(t, h.check(h.snapshot(1, appended, map[string]int{dataFiles: 4, totalRows: 3}, ab, c), nil, nil), "a delete manifest may be lost")
}

func TestCountsThatAreTooLowAreNotTakenForACut(t *testing.T) {
	h := newHistory(t)
	ab := h.manifest(1, "+a", "+b")
	for _, count := range []int32{0, 1} {
		low := iceberg.NewManifestFile(2, ab.FilePath(), ab.Length(), 0, 1).SequenceNum(1, 1).AddedFiles(count).Build()
		require.NoError(t, h.check(h.snapshot(1, appended, map[string]int{dataFiles: 2}, low), nil, nil))
		require.Error(t, h.check(h.snapshot(1, appended, map[string]int{dataFiles: 3}, low), nil, nil))
	}
}

// chain is the metadata of a table with these snapshots, each the parent of the next.
type chain struct {
	table.Metadata
	snapshots []table.Snapshot
}

func chainOf(snapshots ...*table.Snapshot) (c chain) {
	for i, s := range snapshots {
		if i > 0 {
			s.ParentSnapshotID = &snapshots[i-1].SnapshotID
		}
		c.snapshots = append(c.snapshots, *s)
	}
	return c
}

func (c chain) Snapshots() []table.Snapshot { return c.snapshots }

func TestTotalsThatAreTooHighAreTracedToWhereTheyBegan(t *testing.T) {
	h := newHistory(t)
	ab, c, e := h.manifest(1, "+a", "+b"), h.manifest(2, "+c"), h.manifest(3, "+e")
	for name, test := range map[string]struct {
		second []iceberg.ManifestFile
		total  int
		lost   bool
	}{
		"a summary went wrong": {[]iceberg.ManifestFile{c, ab}, 5, false},
		"a list lost its end":  {[]iceberg.ManifestFile{c}, 3, true},
	} {
		t.Run(name, func(t *testing.T) {
			history := []*table.Snapshot{
				h.snapshot(1, appended, map[string]int{dataFiles: 2}, ab),
				h.snapshot(2, appended, map[string]int{dataFiles: test.total, addedData: 1}, test.second...),
			}
			list := append(test.second, e)
			for id := range int64(5) {
				history = append(history, h.snapshot(3+id, appended, map[string]int{dataFiles: test.total + 1}, list...))
			}
			m, head := chainOf(history...), history[len(history)-1]
			next := h.snapshot(9, table.OpReplace, map[string]int{dataFiles: test.total + 1}, list...)
			next.ParentSnapshotID = &head.SnapshotID
			require.NoError(t, CorrectTotals(t.Context(), filestore.Store{}, m, next, list))
			err := CheckHistory(t.Context(), filestore.Store{}, m, head)
			if test.lost {
				require.ErrorContains(t, err, history[1].ManifestList)
				require.Equal(t, "4", next.Summary.Properties[dataFiles], "the evidence stays")
			} else {
				require.NoError(t, err)
				require.Equal(t, "4", next.Summary.Properties[dataFiles], "it was 6")
			}
		})
	}
}

func TestManifestsWithOddEntriesAreFound(t *testing.T) {
	manifest, file := deleteManifest(t)
	odd := iceberg.NewManifestFile(2, manifest.FilePath()+".odd", 0, 0, 7).Content(iceberg.ManifestContentDeletes).SequenceNum(5, 5).Build()
	file.field("code")["field-id"] = 3
	require.NoError(t, os.WriteFile(odd.FilePath(), file.bytes(t), 0o600))
	specs := partition.NewSpecs([]iceberg.PartitionSpec{regionSpec}, regionCols)
	both := []iceberg.ManifestFile{manifest, odd}

	_, err := Rewrite{Groups: [][]iceberg.ManifestFile{both}, window: 100}.Copy(t.Context(), filestore.Store{}, specs, NewWriter(newHistory(t).table, specs, 8))
	require.ErrorIs(t, err, ErrOddEntry)
	sound, err := WithoutOddEntries(t.Context(), filestore.Store{}, specs, both)
	require.NoError(t, err)
	require.Equal(t, both[:1], sound)
}

func TestAListCutAtAnyBlockBoundaryIsRefused(t *testing.T) {
	h := newHistory(t)
	var all []iceberg.ManifestFile
	for i := range 5 {
		all = append(all, h.manifest(int64(1+i/4), "+f"+strconv.Itoa(i)))
	}
	head := h.snapshot(2, appended, map[string]int{dataFiles: 5}, all...)
	m := chainOf(h.snapshot(1, appended, map[string]int{dataFiles: 4}, all[:4]...), head)
	data := openAvro(t, head.ManifestList).bytes(t)
	blocks := bytes.SplitAfter(data, data[len(data)-16:])
	for kept := 1; kept < len(blocks); kept++ {
		require.NoError(t, os.WriteFile(head.ManifestList, slices.Concat(blocks[:kept]...), 0o600))
		list, err := WholeList(t.Context(), filestore.Store{}, m, head)
		if kept <= len(all) {
			require.ErrorContains(t, err, "may be cut short")
		} else {
			require.NoError(t, err)
			require.Len(t, list, 5)
		}
	}
}

func TestInlineManifestsAreListedWithTheirFigures(t *testing.T) {
	tbl, specs := tableOf(t, *iceberg.UnpartitionedSpec, nil, iceberg.Properties{"format-version": "1"})
	written := history{t, tbl, specs}.manifest(3, "+a", "=b", "-c")
	list, err := WholeList(t.Context(), filestore.Store{}, tbl.Metadata, &table.Snapshot{SnapshotID: 4, ManifestLocations: []string{written.FilePath()}})
	require.NoError(t, err)
	require.Len(t, list, 1)
	require.Equal(t, Listed{Path: written.FilePath(), Length: written.Length(), Live: 2, Entries: 3}, listedOf(list[0]))
	require.EqualValues(t, 3, list[0].SnapshotID())

	inline := []string{written.FilePath()}
	require.NoError(t, Outline{DataFiles: 9, Rows: 2}.CheckInline(t.Context(), filestore.Store{}, inline))
	require.ErrorContains(t, Outline{DataFiles: 3, Rows: 3}.CheckInline(t.Context(), filestore.Store{}, inline), "may be cut short")
}
