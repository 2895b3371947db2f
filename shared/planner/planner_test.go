package planner_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/binpack"
	"sinter/shared/objects"
	"sinter/shared/planner"
	"sinter/shared/snapshot/snapshottest"
	"sinter/shared/sortkey"
)

const kib, mib = 1 << 10, 1 << 20

// files are entries with no data behind them, which planning never opens.
type files struct {
	region string
	count  int
	size   int64
	format iceberg.FileFormat
	key    []byte
}

func small(region string, count int) files { return files{region: region, count: count, size: kib} }

func add(t *testing.T, f *snapshottest.Table, groups ...files) {
	var all []iceberg.DataFile
	for _, g := range groups {
		if g.format == "" {
			g.format = iceberg.ParquetFile
		}
		for range g.count {
			b, err := iceberg.NewDataFileBuilder(sample.ByRegion, iceberg.EntryContentData, "file:///absent/"+uuid.NewString(),
				g.format, map[int]any{1000: g.region}, nil, nil, 10, g.size)
			require.NoError(t, err)
			if g.key != nil {
				b.KeyMetadata(g.key)
			}
			all = append(all, b.Build())
		}
	}
	f.Change(func(tx *table.Transaction) error {
		return tx.AddDataFiles(t.Context(), all, nil, table.WithoutDuplicateCheck())
	})
}

func chunks(round planner.Round) (described []string) {
	for _, chunk := range round.Chunks {
		described = append(described, fmt.Sprint(strings.TrimPrefix(chunk.PartitionPath, "region="), ":", len(chunk.Inputs)))
	}
	return described
}

func TestWhatARoundHolds(t *testing.T) {
	for name, c := range map[string]struct {
		files   []files
		request planner.Request
		want    []string
		more    bool
		skipped string
	}{
		"partitions are packed apart, best first": {files: []files{{region: "a", count: 4, size: 100 * kib}, small("b", 2), small("c", 5)}, want: []string{"c:5", "b:2", "a:4"}},
		"a lone or well-sized file stays":         {files: []files{small("a", 1), {region: "b", count: 3, size: mib}}},
		"an oversized file is split last":         {files: []files{{region: "a", count: 1, size: 5 * mib}, small("b", 2)}, want: []string{"b:2", "a:1"}},
		"a filter picks partitions":               {files: []files{small("a", 2), small("b", 2)}, request: planner.Request{Where: "region = 'b'"}, want: []string{"b:2"}},
		"lone files do not crowd out the best":    {files: []files{small("a", 1), small("b", 1), small("c", 2), small("d", 3)}, request: planner.Request{MaxFiles: 3}, want: []string{"d:3"}, more: true},
		"a large partition is taken in part":      {files: []files{small("a", 9)}, request: planner.Request{MaxFiles: 4}, want: []string{"a:4"}, more: true},
		"too many lone files are no more work":    {files: []files{small("a", 1), small("b", 1), small("c", 1)}, request: planner.Request{MaxFiles: 2}},
		"Avro is merged with Parquet":             {files: []files{{region: "a", count: 2, size: kib, format: iceberg.AvroFile}, small("a", 2)}, want: []string{"a:4"}},
		"ORC is skipped":                          {files: []files{{region: "a", count: 2, size: kib, format: iceberg.OrcFile}, small("a", 2)}, want: []string{"a:2"}, skipped: "ORC"},
		"encrypted files are skipped":             {files: []files{{region: "a", count: 2, size: kib, key: []byte("k")}}, skipped: "encrypted"},
		"huge files are skipped":                  {files: []files{{region: "a", count: 2, size: 1 << 40}}, skipped: "too large"},
		"files set aside are skipped":             {files: []files{small("a", 2)}, request: planner.Request{SetAside: func(string) string { return "damaged" }}, skipped: "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			f := snapshottest.New(t, &sample.ByRegion, nil)
			add(t, f, c.files...)
			round := f.Plan(c.request)
			require.Equal(t, c.want, chunks(round))
			require.Equal(t, c.more, round.More)
			require.Len(t, round.Skipped, min(len(c.skipped), 1))
			for reason, count := range round.Skipped {
				require.Contains(t, reason, c.skipped)
				require.Equal(t, 2, count)
			}
		})
	}
}

func TestLimitKeepsTheBestChunksThatFit(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, nil)
	add(t, f, small("a", 5), small("b", 4), small("c", 2))
	round := f.Plan(planner.Request{})
	round.Limit(7 * kib)
	require.Equal(t, []string{"a:5", "c:2"}, chunks(round))
	require.True(t, round.More)
}

func TestASecondPlanAfterCompactionIsEmpty(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, nil)
	require.Empty(t, f.Plan(planner.Request{}).Chunks)
	f.Append(3)
	require.Empty(t, f.Commit(f.Merge("")))
	require.Empty(t, f.Plan(planner.Request{}).Chunks)
}

func TestAnUnsupportedTableSaysWhy(t *testing.T) {
	for reason, update := range map[string]table.Update{
		"encrypted":         table.NewSetPropertiesUpdate(iceberg.Properties{"encryption.key-id": "k"}),
		"com.example.Paths": table.NewSetPropertiesUpdate(iceberg.Properties{"write.location-provider.impl": "com.example.Paths"}),
	} {
		f := snapshottest.New(t, &sample.ByRegion, nil)
		add(t, f, small("a", 2))
		f.Update(update)
		round := f.Plan(planner.Request{})
		require.Contains(t, round.Unsupported, reason)
		require.Empty(t, round.Chunks)
	}
}

func TestSinceReadsOnlyWhatChanged(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, nil)
	add(t, f, small("a", 2))
	add(t, f, small("b", 1))
	since := f.Head().SnapshotID
	expect := func(reads int, want ...string) {
		t.Helper()
		loaded := f.Load()
		spy := &snapshottest.Spy{Store: loaded.Store}
		loaded.Store = spy
		round, err := planner.Plan(t.Context(), loaded, planner.Request{Options: snapshottest.Options, Since: &since})
		require.NoError(t, err)
		require.ElementsMatch(t, want, chunks(round))
		require.Len(t, spy.Read, reads)
	}
	expect(0)
	add(t, f, files{region: "c", count: 1, size: mib})
	expect(0) // the summary gives that file's size
	add(t, f, files{region: "c", count: 2, size: mib})
	expect(3) // the list and the new manifests
	add(t, f, small("b", 1))
	expect(5, "b:2")
	since = 404 // not an ancestor, as after a rollback
	expect(6, "a:2", "b:2")
}

func TestSinceLeavesTheInputsOfACompactionUnread(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(3)
	since := f.Head().SnapshotID
	require.Empty(t, f.Commit(f.Merge("")))
	f.Append(1)
	loaded := f.Load()
	spy := &snapshottest.Spy{Store: loaded.Store}
	loaded.Store = spy

	round, err := planner.Plan(t.Context(), loaded, planner.Request{Options: snapshottest.Options, Since: &since})
	require.NoError(t, err)
	require.Equal(t, 2, round.Total().Count)
	require.Len(t, f.Manifests(), 3)
	require.Len(t, spy.Read, 3, "the list, and the manifests of the output and the append")
}

func TestSinceSeesAStatementThatOnlyRemovedFiles(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(1)
	since := f.Head().SnapshotID
	f.Append(3)
	f.DeleteWhere(iceberg.LessThan(iceberg.Reference("id"), int64(8)))
	thrift := planner.Thrift{Statements: []int64{f.Head().SnapshotID}}

	round, err := planner.Plan(t.Context(), f.Load(), planner.Request{Options: snapshottest.Options, Since: &since, Thrift: thrift})
	require.NoError(t, err)
	require.Zero(t, round.Total().Count)
	require.Equal(t, 3, round.Waiting.Files[binpack.ForWriters])
}

func TestDeletesThatAgeAreFoundWithoutACommit(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, nil)
	f.Append(1)
	f.Delete(2, "merge-on-read")
	o, head := snapshottest.Options, f.Head()
	o.DeleteRatio = 1
	request := planner.Request{Options: o, Since: &head.SnapshotID, AgedThrough: head.SequenceNumber - 1}
	require.Empty(t, f.Plan(request).Chunks)
	request.AgedSince, request.AgedThrough = request.AgedThrough, head.SequenceNumber
	require.Equal(t, []string{"asia:1"}, chunks(f.Plan(request)))
}

func TestAManifestThatIsCutShortStopsThePlan(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, nil)
	add(t, f, small("a", 2000))
	path, _ := objects.LocalPath(f.Manifests()[0].FilePath())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	// The header and every block end with the same 16 bytes.
	body, marker := data[:len(data)-16], data[len(data)-16:]
	require.NoError(t, os.Truncate(path, int64(bytes.LastIndex(body, marker)+16)))
	_, err = planner.Plan(t.Context(), f.Load(), planner.Request{Options: snapshottest.Options})
	require.ErrorContains(t, err, "cut short")
}

func TestAFileThatIsLiveTwiceStaysWithItsDeletesAndTheRestIsMerged(t *testing.T) {
	f := snapshottest.New(t, nil, nil)
	f.Append(1)
	twice := f.Manifests()
	f.Append(3)
	f.DeleteWhere(iceberg.IsIn(iceberg.Reference("id"), int64(2), int64(10)))
	f.SetManifests(slices.Concat(f.Manifests(), twice))
	want := f.Rows()
	require.EqualValues(t, 5*8-3, want.Count)

	round := f.Plan(planner.Request{Eager: true})
	require.Equal(t, map[string]int{"listed twice in the current snapshot; remove one entry with the engine that added it": 1}, round.Skipped)
	require.Empty(t, f.Commit(f.Run(round)))
	require.Len(t, f.Entries(), 3, "the file, its deletes, and the others in one")
	require.Equal(t, want, f.Rows())
	require.Empty(t, f.Plan(planner.Request{Eager: true}).Chunks)
}

func TestATableOfMoreFilesThanARoundIsStillSorted(t *testing.T) {
	f := snapshottest.New(t, &sample.ByRegion, nil)
	f.Append(2)
	request := planner.Request{Options: snapshottest.Options, Eager: true, MaxFiles: 3, Order: &sortkey.Order{Fields: []sortkey.Field{{ID: 4, Transform: "identity"}}}}
	request.Options.MinInputFiles = 5
	for range 4 {
		require.Empty(t, f.Commit(f.Run(f.Plan(request))))
	}
	require.Len(t, f.Entries(), 4)
	require.Empty(t, f.Plan(request).Chunks)
}
