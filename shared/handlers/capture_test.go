//go:build capture

package handlers_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/objects/anystore"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/queue/sqlitequeue"
	"sinter/shared/sqlitefile"
	"sinter/shared/state"
	"sinter/shared/state/sqlitestate"
	"sinter/shared/versioned"
)

// TestCapture writes the golden folder of the current format: go test -tags capture -run Capture ./shared/handlers
func TestCapture(t *testing.T) {
	folder := must(filepath.Abs(filepath.Join(goldens, fmt.Sprint(versioned.Format))))
	require.NoDirExists(t, folder)
	r := newRig(t)
	db := must(sqlitefile.OpenState(r.ctx, filepath.Join(folder, "state.db")))
	defer db.Close()
	r.Ledger, r.Work.Folder = ledger.New(must(sqlitestate.New(r.ctx, db))), filepath.Join(folder, "work")
	tables := r.stopMidway()
	write := func(name string, value any) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), append(must(json.MarshalIndent(value, "", " ")), '\n'), 0o644))
	}

	w := world{r.now, map[names.Table]string{}, map[names.Table]sample.Rows{}}
	for _, table := range tables {
		w.Pointers[table.Name], w.Rows[table.Name] = must(table.Load(r.ctx)).MetadataLocation(), must(table.Rows(r.ctx))
	}
	write("world.json", w)
	r.zipWarehouse(filepath.Join(folder, "warehouse.zip"))

	var bodies []string
	for _, s := range r.pending {
		bodies = append(bodies, must(queue.Addressed(s.to, s.m)))
		require.NoError(t, must(sqlitequeue.New(r.ctx, db, r.Now)).Send(r.ctx, s.to, s.m, 0))
	}
	write("messages.json", bodies)

	client, store := startDynamoDB(t)
	rows := must(db.QueryContext(r.ctx, "SELECT collection, id, value FROM records"))
	defer rows.Close()
	for rows.Next() {
		var item state.Item
		require.NoError(t, rows.Scan(&item.Collection, &item.ID, &item.Value))
		require.NoError(t, store.Put(r.ctx, item)) // without its expiry, which the mock would act on
	}
	require.NoError(t, rows.Err())
	var items []rawItem
	for _, item := range must(client.Scan(r.ctx, &dynamodb.ScanInput{TableName: new("state")})).Items {
		raw := rawItem{}
		for name, value := range item {
			raw[name] = map[string]string{"S": value.(*types.AttributeValueMemberS).Value}
		}
		items = append(items, raw)
	}
	write("dynamodb.json", items)
}

// stopMidway leaves a compaction half done, a purge in its grace period, and a submitted task under a pause.
func (r *rig) stopMidway() []*sample.Table {
	merging, purging, paused := r.create("db.merging", nil), r.create("db.purging", nil), r.create("db.paused", nil)
	r.sweep()
	for _, grace := range []time.Duration{0, time.Hour} {
		require.NoError(r.t, purging.Append(r.ctx, 1, 4))
		require.NoError(r.t, r.submit(purging, job.Expiry, job.Order{OlderThan: r.now.Add(time.Hour), RetainLast: 1, Grace: &grace}))
		r.drain()
	}
	r.set(policy.CompactInterval, "0")
	on := map[string]string{string(policy.WrittenEnable): "enable", string(policy.CowCompact): "enable", string(policy.DeleteEnable): "disable"}
	require.NoError(r.t, r.Ledger.ChangePolicy(r.ctx, policy.FromTable, string(merging.Name), on, nil, r.now))
	r.notify(merging)
	r.drainUntil(queue.Compact)
	for range 2 {
		i := slices.IndexFunc(r.pending, func(s sent) bool { return s.to == queue.Compact })
		next := r.pending[i]
		r.pending = slices.Delete(r.pending, i, i+1)
		require.NoError(r.t, r.handler(next.to)(r.ctx, next.m))
	}
	require.NoError(r.t, r.submit(paused, job.Compaction, job.Order{Where: "id >= 0"}))
	must(r.Ledger.SetPaused(r.ctx, string(paused.Name), true, r.now))
	return []*sample.Table{merging, purging, paused}
}

func (r *rig) zipWarehouse(path string) {
	file, store := must(os.Create(path)), anystore.New(r.s3.Properties())
	defer file.Close()
	archive := zip.NewWriter(file)
	for page, err := range store.List(r.ctx, "s3://lake/", "") {
		for _, object := range must(page, err) {
			must(must(archive.Create(strings.TrimPrefix(object.Location, "s3://lake/"))).Write(must(store.Get(r.ctx, object.Location))))
		}
	}
	require.NoError(r.t, archive.Close())
}
