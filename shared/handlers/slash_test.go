package handlers_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/due"
	"sinter/shared/job"
	"sinter/shared/objects"
	"sinter/shared/policy"
)

// newSlashed makes a table at root plus a slash, whose one snapshot has five files under root//data.
func newSlashed(t *testing.T, root string, props map[string]string) *dirty {
	r := newRig(t)
	r.set(policy.RetainLast, "1")
	require.NoError(t, r.lake.CreateNamespace(r.ctx, []string{"db"}, nil))
	must(r.lake.CreateTable(r.ctx, []string{"db", "orders"}, sample.Orders, icebergcatalog.WithLocation(root), icebergcatalog.WithProperties(props)))
	d := &dirty{rig: r, Table: r.lake.Table("db.orders"), root: root}
	d.store = must(r.Storage(r.ctx, d.Name))
	d.update(table.NewSetLocationUpdate(root + "/"))
	require.NoError(t, d.Append(r.ctx, 5, 8))
	// iceberg-go cleans the paths that it makes up, so the files are moved and added again.
	written := must(d.Files(r.ctx))
	for _, file := range written {
		_, name := objects.Split(file.FilePath())
		data := must(d.store.Get(r.ctx, file.FilePath()))
		d.replaced = append(d.replaced, root+"//data/moved-"+name)
		require.NoError(t, objects.Put(r.ctx, d.store, root+"//data/moved-"+name, data))
	}
	require.NoError(t, d.Change(r.ctx, func(tx *table.Transaction) error { return tx.Delete(r.ctx, iceberg.AlwaysTrue{}, nil) }))
	require.NoError(t, d.Change(r.ctx, func(tx *table.Transaction) error { return tx.AddFiles(r.ctx, d.replaced, nil, false) }))
	d.rows = must(d.Rows(r.ctx))
	return d
}

func (d *dirty) exists(location string) bool { return must(objects.Exists(d.ctx, d.store, location)) }

func TestALocationThatEndsInASlashIsMaintained(t *testing.T) {
	for name, root := range map[string]string{"on S3": "s3://lake/db/orders", "on a file system": "file://" + t.TempDir() + "/orders"} {
		for _, paths := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				props := map[string]string{}
				if paths {
					root += "2"
					props = map[string]string{"write.data.path": root + "//data/", "write.metadata.path": root + "/metadata/"}
				}
				d := newSlashed(t, root, props)
				d.start(d.Table, job.Compaction, due.Manual)
				d.drain()
				require.Equal(t, 1, d.files(d.Table))
				d.now = d.now.Add(4 * day)
				strays := d.plant("//data/stray.parquet", "//metadata/stray.avro", "/data/other.parquet")
				others := d.plant("//elsewhere/own.parquet", "//database/own.parquet", "_2//data/own.parquet")

				d.runByHand(job.Orphans, 0)
				require.False(t, slices.ContainsFunc(strays, d.exists))
				require.Equal(t, job.Succeeded, d.jobsOf(job.Purge)[0].Status)
				require.EqualValues(t, len(strays), d.jobsOf(job.Purge)[0].Found().Total().Count)
				require.True(t, d.exists(d.replaced[0]))
				d.requireRows()

				d.runByHand(job.Expiry, 0)
				require.False(t, slices.ContainsFunc(d.replaced, d.exists))
				require.Equal(t, others, slices.DeleteFunc(slices.Clone(others), func(l string) bool { return !d.exists(l) }))
				d.requireRows()
			})
		}
	}
}

func TestAnotherTablesMetadataBehindTwoSlashesStopsAllDeletion(t *testing.T) {
	for _, kind := range []job.Kind{job.Expiry, job.Orphans} {
		d := newSlashed(t, "s3://lake/db/orders", nil)
		uuid := []byte(d.table().Metadata().TableUUID().String())
		foreign := bytes.ReplaceAll(must(d.store.Get(d.ctx, d.pointer(d.Table))), uuid, []byte("00000000-0000-4000-8000-000000000000"))
		require.NoError(t, objects.Put(d.ctx, d.store, d.root+"//metadata/00001-other.metadata.json", foreign))
		d.plant("/data/theirs.parquet")
		d.now = d.now.Add(4 * day)
		before := d.stored()
		d.runByHand(kind, 0)
		require.Empty(t, d.goneFrom(before))
		require.Contains(t, d.notes(kind), "belongs to another table")
	}
}
