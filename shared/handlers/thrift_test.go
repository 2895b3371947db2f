package handlers_test

import (
	"maps"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/job"
	"sinter/shared/metrics"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

func TestSmallFilesWaitBesideALargeOneUntilThePartitionIsQuiet(t *testing.T) {
	r := newRig(t)
	measured := metrics.Values{}
	r.Metrics = func(_ metrics.About, values metrics.Values) { maps.Copy(measured, values) }
	orders := must(r.lake.Create(r.ctx, "db.orders", nil, nil))
	require.NoError(t, orders.Append(r.ctx, 1, 5000))
	require.NoError(t, orders.Append(r.ctx, 4, 1))
	r.sweep()
	require.Equal(t, 5, r.files(orders))
	require.Contains(t, r.decision(orders).Reason, "left 5 files until more of like size have come")
	require.Equal(t, 5.0, measured[metrics.FilesWaiting])

	r.now = r.decision(orders).Next // no commit comes to say so
	r.sweep()
	require.Equal(t, 1, r.files(orders))

	r.now = r.now.Add(2 * time.Hour)
	r.sweep()
	require.InDelta(t, 0.9, measured[metrics.Amplification], 0.15)
	require.Zero(t, measured[metrics.FilesWaiting])
}

func TestAQuietPartitionIsMergedFullyOnlyOnce(t *testing.T) {
	r := newRig(t)
	r.set(policy.QuietAfter, "0")
	orders := must(r.lake.Create(r.ctx, "db.orders", nil, nil))
	require.NoError(t, orders.Append(r.ctx, 2, 3000))
	r.now = time.Now()
	r.sweep()
	require.Equal(t, 1, r.files(orders))

	require.NoError(t, orders.Append(r.ctx, 2, 1))
	r.now = r.now.Add(3 * time.Hour)
	r.sweep()
	require.Equal(t, 2, r.files(orders))
	require.Contains(t, r.decision(orders).Reason, "left 2 files of quiet partitions that were merged fully")
	require.Equal(t, orders.Written, must(orders.Rows(r.ctx)).Count)
}

func TestASetNumberOfInputFilesKeepsItsMeaning(t *testing.T) {
	r := newRig(t)
	r.set(policy.MinInputFiles, "5")
	orders := must(r.lake.Create(r.ctx, "db.orders", nil, nil))
	require.NoError(t, orders.Append(r.ctx, 1, 5000))
	require.NoError(t, orders.Append(r.ctx, 4, 1))
	r.sweep()
	require.Equal(t, 1, r.files(orders))
}

// branchOff leaves the last commit on the branch audit, and main before it.
func (r *rig) branchOff(t *sample.Table) {
	require.NoError(r.t, t.Append(r.ctx, 1, 4))
	head := must(t.Load(r.ctx)).CurrentSnapshot()
	_, _, err := r.lake.CommitTable(r.ctx, t.Name.Parts(), nil, []table.Update{
		table.NewSetSnapshotRefUpdate("audit", head.SnapshotID, table.BranchRef, 0, 0, 0),
		table.NewSetSnapshotRefUpdate(table.MainBranch, *head.ParentSnapshotID, table.BranchRef, 0, 0, 0),
	})
	require.NoError(r.t, err)
}

func TestWorkThatIsBranchedDuringAJobStopsItForADayAtMost(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.notify(orders)
	r.drainUntil(queue.Commit)
	r.branchOff(orders)
	r.drain()

	require.Equal(t, job.Stopped, r.jobs(orders)[0].Status)
	require.Contains(t, r.decision(orders).Reason, `main stays as it is so that the branch "audit" can be published`)
	require.Equal(t, 20, r.files(orders))

	r.now = r.now.Add(24 * time.Hour)
	r.sweep()
	require.Equal(t, 4, r.files(orders))
}
