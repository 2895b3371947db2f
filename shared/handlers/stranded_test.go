package handlers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/queue"
)

// claim gives the compaction task to a job that has not been stored, as an evaluation does just before it stores it.
func (r *rig) claim(name names.Table) job.Job {
	j := job.Job{
		ID: job.NewID(r.now), Table: name, Kind: job.Compaction, Status: job.Running, Started: r.now,
		Workers: queue.Compact, Concurrency: 1, Chunks: []job.Chunk{{Step: job.Step{State: job.Waiting}}},
	}
	require.NoError(r.t, r.Ledger.MarkDatabase(r.ctx, name.Database()))
	must(r.Ledger.Table(name).Update(r.ctx, func(t *ledger.Table) error {
		t.Name, t.Compaction.Active, t.Compaction.Started = name, j.ID, r.now
		return nil
	}))
	return j
}

func TestASlowEvaluationStartsNoJobThatTheSweepHasGivenUpOn(t *testing.T) {
	for name, dropped := range map[string]bool{"when its lease has run out": false, "when its table was dropped": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if !dropped {
				r.create("db.orders", nil)
			}
			late := r.claim("db.orders")
			r.now = r.now.Add(2 * job.Lease)
			r.sweep()

			require.NoError(t, r.Start(r.ctx, late))
			require.Equal(t, job.Failed, must(r.Ledger.Job(late.Table, late.ID).Get(r.ctx)).Status)
			require.Empty(t, r.pending)
		})
	}
}

func TestForgettingATableEndsAJobThatBeganAfterItsRecordWasRead(t *testing.T) {
	r := newRig(t)
	j := r.claim("db.orders")
	require.NoError(t, r.Start(r.ctx, j))

	require.NoError(t, r.Forget(r.ctx, ledger.Table{Name: j.Table}))
	require.Equal(t, job.Failed, must(r.Ledger.Job(j.Table, j.ID).Get(r.ctx)).Status)
}

func TestAJobWhoseRecordWasRemovedEndsAtTheNextEvaluation(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	j := r.claim(orders.Name)
	require.NoError(t, r.Start(r.ctx, j))
	r.pending = nil
	require.NoError(t, r.Ledger.Table(j.Table).Delete(r.ctx))

	r.sweep()
	require.Equal(t, job.Failed, must(r.Ledger.Job(j.Table, j.ID).Get(r.ctx)).Status)
	require.Equal(t, 4, r.files(orders))
}

func TestAPendingPurgeWaitsForItsSlowMaker(t *testing.T) {
	r := newRig(t)
	pending := ledger.PendingPurge{Table: "db.orders", ID: job.NewID(r.now), Due: r.now}
	require.NoError(t, r.Ledger.PendingPurge(pending.ID).Set(r.ctx, pending))
	for _, left := range []int{1, 0} {
		r.now = r.now.Add(7 * time.Hour)
		r.sweep()
		require.Len(t, must(r.Ledger.PendingPurges(r.ctx)), left)
	}
}
