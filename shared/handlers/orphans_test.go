package handlers_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/objects"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

// newLittered is a dirty table on which no snapshot expires.
func newLittered(t *testing.T, props map[string]string) *dirty {
	d := newDirty(t, props)
	d.set(policy.RetainLast, "100")
	return d
}

func TestOnlyOldUnreachableIcebergFilesInOwnFoldersAreOrphans(t *testing.T) {
	for name, turn := range map[string]time.Duration{"whole": 0, "cut short at every step": time.Nanosecond} {
		t.Run(name, func(t *testing.T) {
			d := newLittered(t, map[string]string{"write.metadata.previous-versions-max": "1"})
			d.turn = turn
			const flink = "0123456789abcdef0123456789abcdef"
			require.NoError(t, d.Change(d.ctx, func(tx *table.Transaction) error {
				return tx.AddFiles(d.ctx, d.replaced[:1], iceberg.Properties{"flink.job-id": flink}, false)
			}))
			d.rows = must(d.Rows(d.ctx))
			want := slices.DeleteFunc(d.stored(), func(l string) bool {
				return !strings.Contains(l, "/metadata/00000-") && !strings.Contains(l, "/metadata/00001-")
			})
			require.Len(t, want, 2, "they have left the metadata log")
			_, liveName := objects.Split(d.replaced[1])
			want = append(want, d.plant("/data/a.parquet", "/data/p=a%2Fb+ #é/b.orc", "/data//c.avro", "/metadata/snap-1-lost.avro",
				"/metadata/x.puffin", "/metadata/00099-torn.metadata.json")...)
			d.plant("/data/notes.txt", "/data/_temporary/a.parquet", "/data/.hidden.parquet", "/export/a.parquet", "/a.parquet", "_2/data/a.parquet",
				"/metadata/version-hint.text", "/metadata/"+flink+"-op-00000-0-7-00001.avro", "/data/elsewhere/"+liveName)
			d.s3.Clock.Set(d.now.Add(-71 * time.Hour))
			d.plant("/data/young.parquet")

			require.ElementsMatch(t, want, d.clean())
			d.requireRows()
		})
	}
}

func TestEachManifestIsReadOnce(t *testing.T) {
	d := newLittered(t, nil)
	for range 10 {
		require.NoError(t, d.Append(d.ctx, 1, 4))
	}
	orphan := d.plant("/data/a.parquet")
	var mu sync.Mutex
	reads := map[string]int{}
	d.wrap = func(s objects.Store) objects.Store {
		return faulty{Store: s, get: func(location string) {
			mu.Lock()
			defer mu.Unlock()
			reads[location]++
		}}
	}
	require.Equal(t, orphan, d.clean())
	require.Greater(t, len(reads), 24)
	for location, n := range reads {
		require.Equal(t, 1, n, location)
	}
}

func TestAnAbandonedUploadIsAborted(t *testing.T) {
	d := newLittered(t, nil)
	w := must(d.store.Create(d.ctx, d.root+"/data/half.parquet"))
	defer w.Abort()
	must(w.Write(make([]byte, 65<<20))) // more than one part
	uploads := func() (n int) {
		for page, err := range d.store.Uploads(d.ctx, d.root) {
			n += len(must(page, err))
		}
		return n
	}
	require.Equal(t, 1, uploads())
	d.clean()
	require.Zero(t, uploads())
	require.EqualValues(t, 1, d.jobsOf(job.Purge)[0].Found()[job.AbandonedUpload].Count)
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	_ = w.Close()
	return out.Bytes()
}

func TestASharedLocationIsRefused(t *testing.T) {
	tableAt := func(location func(root string) string) func(*dirty) string {
		return func(d *dirty) string {
			must(d.lake.CreateTable(d.ctx, []string{"db", "other"}, sample.Orders, icebergcatalog.WithLocation(location(d.root))))
			return "table db.other also uses"
		}
	}
	metadata := func(key string, foreign bool, encode func([]byte) []byte, want string) func(*dirty) string {
		return func(d *dirty) string {
			data := must(d.store.Get(d.ctx, d.table().MetadataLocation()))
			if foreign {
				data = bytes.ReplaceAll(data, []byte(d.table().Metadata().TableUUID().String()), []byte(uuid.NewString()))
			}
			require.NoError(d.t, objects.Put(d.ctx, d.store, d.root+key, encode(data)))
			return d.root + key + want
		}
	}
	padded := func(data []byte) []byte { return append(bytes.Repeat([]byte(" "), 9000), data...) }
	for name, share := range map[string]func(*dirty) string{
		"the same location": tableAt(func(root string) string { return strings.Replace(root, "s3:", "s3a:", 1) + "/" }),
		"a table inside":    tableAt(func(root string) string { return root + "/archive" }),
		"a table around":    tableAt(func(root string) string { return root[:strings.LastIndex(root, "/")] }),
		"another's data": func(d *dirty) string {
			must(d.lake.Create(d.ctx, "db.other", nil, map[string]string{"write.data.path": d.root + "/data"}))
			return "db.other"
		},
		"foreign metadata":   metadata("/metadata/00000-x.metadata.json", true, slices.Clone, " belongs to another table"),
		"gzipped":            metadata("/metadata/00000-x.gz.metadata.json", true, gzipped, " belongs to another table"),
		"with its UUID late": metadata("/metadata/v1.metadata.json", true, padded, " belongs to another table"),
		"a stale pointer":    metadata("/metadata/00009-x.metadata.json", false, slices.Clone, " continues a history"),
	} {
		t.Run(name, func(t *testing.T) {
			d := newDirty(t, nil)
			d.plant("/data/a.parquet")
			want := share(d)
			require.Empty(t, d.clean())
			require.Len(t, d.table().Metadata().Snapshots(), 2)
			require.Contains(t, d.notes(job.Expiry), want)
			require.Contains(t, d.notes(job.Orphans), want)
		})
	}
	t.Run("a table of another catalog under data", func(t *testing.T) {
		d := newLittered(t, nil)
		want := metadata("/data/t/metadata/00000-x.metadata.json", true, slices.Clone, " belongs to another table")(d)
		require.Empty(t, d.clean())
		require.Contains(t, d.notes(job.Orphans), want)
	})
}

func TestALostCommitAndASiblingTableAreNoReasonToRefuse(t *testing.T) {
	d := newLittered(t, nil)
	d.create("db.orders_2", nil)
	lost := d.root + "/metadata/00003-lost.metadata.json"
	require.NoError(t, objects.Put(d.ctx, d.store, lost, must(d.store.Get(d.ctx, d.table().MetadataLocation()))))
	require.Equal(t, []string{lost}, d.clean())
}

func TestCommitsDuringTheScanDoNotLookLikeDamage(t *testing.T) {
	d := newLittered(t, nil)
	orphan, before := d.plant("/data/a.parquet"), d.stored()
	d.untilStage(queue.Orphans, job.Scan)
	// The clock is four days ahead, so their files look old too.
	for range 3 {
		require.NoError(t, d.Append(d.ctx, 1, 4))
	}
	d.drain()
	d.afterGrace()
	require.Equal(t, orphan, d.goneFrom(before))
	require.Equal(t, d.Written, must(d.Rows(d.ctx)).Count)
}

func TestAMissingLiveFileStopsOrphanRemoval(t *testing.T) {
	d := newLittered(t, nil)
	missing := must(d.Files(d.ctx))[0].FilePath()
	require.NoError(t, objects.Put(d.ctx, d.store, d.root+"/data/renamed.parquet", must(d.store.Get(d.ctx, missing))))
	require.NoError(t, d.store.Delete(d.ctx, missing))
	require.Empty(t, d.clean())
	require.Contains(t, d.notes(job.Orphans), missing+", which is missing")
}

func (d *dirty) command(kind job.Kind, r evaluate.Request) evaluate.Outcome {
	r.Table, r.Mode, r.Grace = d.Name, due.Manual, new(time.Duration(0))
	outcome := must(evaluate.Handler{Runner: d.Runner, Catalog: d.rig}.Evaluate(d.ctx, kind, r))
	d.drain()
	return outcome
}

func TestAnAgeUnderADayIsRefused(t *testing.T) {
	d := newLittered(t, nil)
	decision := d.command(job.Orphans, evaluate.Request{Order: job.Order{OlderThan: d.now.Add(-23 * time.Hour)}}).Decision
	require.Equal(t, ledger.Blocked, decision.Verdict)
	require.Contains(t, decision.Reason, "24h or more")
}

func TestAnInventoryReportStandsInForTheListing(t *testing.T) {
	d := newLittered(t, nil)
	d.turn = time.Nanosecond
	want := d.plant("/data/p=a+b c%2F/x.parquet")
	var rows strings.Builder
	// The report lacks a live file, as it does any that is newer than it.
	for _, location := range slices.DeleteFunc(d.stored(), func(l string) bool { return l == must(d.Files(d.ctx))[0].FilePath() }) {
		fmt.Fprintf(&rows, "\"lake\",%q,\"4\",\"2020-01-01T00:00:00.000Z\"\n", url.QueryEscape(strings.TrimPrefix(location, "s3://lake/")))
	}
	d.plant("/data/not-in-the-report.parquet")
	part := gzipped([]byte(rows.String()))
	require.NoError(t, objects.Put(d.ctx, d.store, "s3://lake/report/1.csv.gz", part))
	require.NoError(t, objects.Put(d.ctx, d.store, "s3://lake/report/manifest.json", fmt.Appendf(nil, `{"sourceBucket": "lake",
		"destinationBucket": "arn:aws:s3:::lake", "fileFormat": "CSV", "fileSchema": "Bucket, Key, Size, LastModifiedDate",
		"files": [{"key": "report/1.csv.gz", "size": %d}]}`, len(part))))
	before := d.stored()

	d.command(job.Orphans, evaluate.Request{Order: job.Order{Inventory: "s3://lake/report/manifest.json"}})

	require.Equal(t, want, d.goneFrom(before))
}
