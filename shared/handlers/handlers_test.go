package handlers_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/objects"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/snapshot/snapshottest"
)

func TestAnEventFromAnUnknownTableLeadsToOneSnapshotAndThenQuiet(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.notify(orders)
	r.drain()
	r.notify(orders) // our own commit
	r.drain()

	r.requireCompactedOnce(orders)
	require.Contains(t, r.decision(orders).Reason, "nothing to merge")
	require.Empty(t, must(os.ReadDir(r.Work.Folder)))
}

func TestAnEventWithoutNewFilesReadsNoManifest(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.sweep()
	r.notify(orders) // our own commit
	r.drain()
	spy := &snapshottest.Spy{}
	r.wrap = func(store objects.Store) objects.Store {
		spy.Store = store
		return spy
	}

	for range 2 {
		r.now = r.now.Add(time.Hour)
		r.notify(orders)
		r.drain()
		require.Equal(t, r.now.Unix(), r.decision(orders).At.Unix(), "it was evaluated")
		require.Contains(t, r.decision(orders).Reason, "nothing to merge")
		require.NoError(t, orders.Change(r.ctx, func(tx *table.Transaction) error { return tx.SetProperties(map[string]string{"at": r.now.String()}) }))
	}

	require.Empty(t, spy.Read)
}

func TestABurstOfCommitsBecomesOneEvaluation(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.sweep()
	for range 50 {
		r.notify(orders)
		r.now = r.now.Add(100 * time.Millisecond)
	}
	require.Len(t, r.pending, 1)

	r.now = r.pending[0].due.Add(-time.Millisecond)
	r.notify(orders)
	require.Len(t, r.pending, 2, "an evaluation about to start may load the table before this commit shows")
}

func TestEventsFromAForeignTableStartEverFewerSweeps(t *testing.T) {
	r := newRig(t)
	foreign := r.create("db.foreign", nil)
	for range 600 {
		r.notify(foreign)
		r.now = r.now.Add(time.Second)
	}
	require.Len(t, r.pending, 7, "after 10, 20, 40, 80, 160, 300 and 300 seconds")
}

func TestTheIntervalDelaysARoundAndDoesNotLoseIt(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.notify(orders)
	r.drainUntil(queue.Commit)
	require.NoError(t, orders.Append(r.ctx, 4, 40)) // its event is lost
	r.drain()

	all := r.jobs(orders)
	require.Len(t, all, 2)
	require.GreaterOrEqual(t, all[1].Started.Sub(all[0].Started), 5*time.Minute)
	require.Equal(t, 4, r.files(orders))
	require.Equal(t, orders.Written, must(orders.Rows(r.ctx)).Count)
}

func TestEveryMessageMayArriveTwice(t *testing.T) {
	r := newRig(t)
	r.copies = func(queue.Name) int { return 2 }
	orders := r.create("db.orders", nil)
	r.sweep()
	r.requireCompactedOnce(orders)
}

func TestTheSweepMakesUpForAnyLostMessage(t *testing.T) {
	for _, lost := range []queue.Name{queue.Evaluate, queue.Compact, queue.Commit} {
		r := newRig(t)
		r.copies = func(to queue.Name) int { return map[bool]int{true: 0, false: 1}[to == lost] }
		orders := r.create("db.orders", nil)
		r.sweep()
		require.Equal(t, 20, r.files(orders))
		r.copies, r.now = nil, r.now.Add(15*time.Minute)
		r.sweep()
		r.requireCompactedOnce(orders)
	}
}

func TestAWorkerThatDiesRightAfterItsCommitLandsIsNotRepeated(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.notify(orders)
	r.drainUntil(queue.Commit)
	r.dieAfterCommit()
	r.sweep()

	r.requireCompactedOnce(orders)
	require.Equal(t, []string{fmt.Sprint(must(orders.Load(r.ctx)).CurrentSnapshot().SnapshotID)}, r.jobs(orders)[0].Snapshots)
}

func TestACommitWhoseAnswerIsLostCountsOnce(t *testing.T) {
	r := newRig(t)
	r.afterCommit = func() error { return errors.New("connection reset") }
	orders := r.create("db.orders", nil)
	r.sweep()
	r.requireCompactedOnce(orders)
}

func TestAConflictCostsOnlyItsChunkAndIsPlannedAgain(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.notify(orders)
	r.drainUntil(queue.Commit)
	require.NoError(t, orders.Change(r.ctx, func(tx *table.Transaction) error {
		return tx.Delete(r.ctx, iceberg.NewAnd(iceberg.EqualTo(iceberg.Reference("id"), int64(8)), iceberg.EqualTo(iceberg.Reference("region"), "africa")), nil)
	}))
	rows := must(orders.Rows(r.ctx))
	r.drain()

	all := r.jobs(orders)
	require.Equal(t, []job.Status{job.Partial, job.Succeeded}, []job.Status{all[0].Status, all[1].Status})
	require.Equal(t, 1, all[0].Count(job.Rejected))
	require.Equal(t, 4, r.files(orders))
	require.Equal(t, rows, must(orders.Rows(r.ctx)))
}

func TestBrokenTablesAreNamedAndHoldUpNoOther(t *testing.T) {
	r := newRig(t)
	mistyped := r.create("db.a_mistyped", map[string]string{string(policy.TargetFileSize): "12 parsecs"})
	damaged, sound := r.create("db.b_damaged", nil), r.create("db.c_sound", nil)
	missing := must(damaged.Files(r.ctx))[0].FilePath()
	require.NoError(t, must(r.Storage(r.ctx, damaged.Name)).Delete(r.ctx, missing))
	require.NoError(t, r.Send(r.ctx, queue.Evaluate, queue.Message{Table: "db.absent"}, 0))

	r.sweep()

	r.requireCompactedOnce(sound)
	require.Equal(t, ledger.Blocked, r.decision(mistyped).Verdict)
	require.Contains(t, r.decision(mistyped).Reason, `"12 parsecs"`)
	require.Len(t, r.jobs(damaged), 1)
	require.Contains(t, r.jobs(damaged)[0].Notes()[0], missing+" is missing")
	require.Equal(t, 5, r.files(damaged))
	require.Contains(t, r.decision(damaged).Reason, "skipped 1 file that an earlier job could not merge")
}

func TestAnUnreadableManifestBacksOffVisibly(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	list := must(orders.Load(r.ctx)).CurrentSnapshot().ManifestList
	require.NoError(t, must(r.Storage(r.ctx, orders.Name)).Delete(r.ctx, list))
	r.sweep()

	decision := r.decision(orders)
	require.Contains(t, decision.Reason, list)
	require.Equal(t, 16*time.Minute, decision.Next.Sub(decision.At))
}

func TestAPolicyChangeReachesAnIdleTableAtTheNextSweep(t *testing.T) {
	r := newRig(t)
	r.set(policy.DryRun, "enable")
	r.set(policy.WorkerSize, "large")
	orders := r.create("db.orders", nil)
	r.sweep()
	require.Contains(t, r.decision(orders).Reason, "would rewrite 20 files")
	evaluations := r.handled[queue.Evaluate]
	r.sweep()
	require.Equal(t, evaluations, r.handled[queue.Evaluate])

	r.set(policy.DryRun, "disable")
	r.sweep()
	r.requireCompactedOnce(orders)
	require.Equal(t, 4, r.handled[queue.CompactLarge])
}

func TestTheDailyCapLeavesChunksForTomorrow(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.now = r.now.UTC().Truncate(24 * time.Hour)
	twelveFiles := 12 * must(orders.Files(r.ctx))[0].FileSizeBytes()
	r.set(policy.MaxGBPerDay, fmt.Sprint(float64(twelveFiles)/(1<<30)))
	r.sweep()
	require.Equal(t, 12, r.files(orders))
	require.Contains(t, r.decision(orders).Reason, "daily cap")

	r.now = r.decision(orders).Next
	r.sweep()
	require.Equal(t, 4, r.files(orders))
}

func TestDroppedTablesAreForgottenAndARecreatedOneIsNew(t *testing.T) {
	r := newRig(t)
	dropped, recreated := r.create("gone.orders", nil), r.create("db.orders", nil)
	r.sweep()
	for _, name := range []names.Table{dropped.Name, recreated.Name} {
		require.NoError(t, r.lake.DropTable(r.ctx, name.Parts()))
	}
	require.NoError(t, r.lake.DropNamespace(r.ctx, []string{"gone"}))
	recreated = r.create("db.orders", nil)
	r.notify(recreated)
	r.sweep()

	databases := must(r.Ledger.Databases(r.ctx))
	require.Len(t, databases, 1)
	require.Equal(t, names.Database("db"), databases[0].Name)
	require.Empty(t, must(r.Ledger.Tables(r.ctx, "gone")))
	require.Equal(t, 4, r.files(recreated))
}

func TestASweepCutShortContinuesWhereItStopped(t *testing.T) {
	r := newRig(t)
	for _, name := range []names.Table{"a.x", "a.y", "b.x"} {
		must(r.lake.Create(r.ctx, name, nil, nil))
	}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(r.ctx, 19*time.Second)
	defer cancel()
	r.sweep()

	require.Equal(t, 4, r.handled[queue.Sweep])
	require.Len(t, append(must(r.Ledger.Tables(r.ctx, "a")), must(r.Ledger.Tables(r.ctx, "b"))...), 3)
}

func TestNothingIsCommittedOnceTheWindowHasClosed(t *testing.T) {
	for _, late := range []queue.Name{queue.Compact, queue.Commit} {
		r := newRig(t)
		orders := r.create("db.orders", nil)
		r.set(policy.CompactWindow, r.now.UTC().Add(-time.Hour).Format("15:04-")+r.now.UTC().Add(time.Hour).Format("15:04"))
		r.notify(orders)
		r.drainUntil(late)
		r.now = r.now.Add(time.Hour)
		for r.jobs(orders)[0].Status == job.Running {
			next := r.pending[0]
			r.pending = r.pending[1:]
			require.NoError(t, r.handler(next.to)(r.ctx, next.m))
		}
		require.Equal(t, []string{job.WindowClosed}, r.jobs(orders)[0].Notes())
		require.Equal(t, 20, r.files(orders))
	}
}

func TestADeleteDuringARoundIsCarriedOverAndAppliedOnceItHasAged(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", map[string]string{"write.delete.mode": "merge-on-read"})
	r.notify(orders)
	r.drainUntil(queue.Commit)
	require.NoError(t, orders.Change(r.ctx, func(tx *table.Transaction) error {
		return tx.Delete(r.ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(3)), nil)
	}))
	want := must(orders.Rows(r.ctx))

	for _, c := range []struct {
		wait    time.Duration
		jobs    int
		deletes job.DeleteFiles
	}{{0, 1, job.DeleteFiles{Removed: 1, Added: 1}}, {22 * time.Hour, 1, job.DeleteFiles{Removed: 1, Added: 1}}, {3 * time.Hour, 2, job.DeleteFiles{Removed: 1}}} {
		r.now = r.now.Add(c.wait)
		r.sweep()
		require.Len(t, r.jobs(orders), c.jobs)
		require.Equal(t, c.deletes, r.jobs(orders)[c.jobs-1].DeleteFiles)
		require.Equal(t, want, must(orders.Rows(r.ctx)))
	}
}
