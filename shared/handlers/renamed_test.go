package handlers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/policy"
)

func TestARenamedTableKeepsItsPauseAndItsRetention(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	require.NoError(t, r.Ledger.ChangePolicy(r.ctx, policy.FromTable, "db.orders", map[string]string{string(policy.BeforeDays): "365"}, nil, r.now))
	must(r.Ledger.SetPaused(r.ctx, "db.orders", true, r.now))
	for key, value := range map[policy.Key]string{policy.DeleteEnable: "enable", policy.BeforeDays: "0", policy.RetainLast: "1"} {
		r.set(key, value)
	}
	r.sweep()

	must(r.lake.RenameTable(r.ctx, orders.Name.Parts(), []string{"db", "renamed"}))
	renamed := r.lake.Table("db.renamed")
	r.sweep()
	require.Empty(t, r.jobs(renamed))

	r.now = r.now.Add(time.Second)
	must(r.Ledger.SetPaused(r.ctx, "db.renamed", false, r.now))
	r.sweep()
	require.Equal(t, 4, r.files(renamed))
	require.Len(t, must(renamed.Load(r.ctx)).Metadata().Snapshots(), 2)
}
