package handlers_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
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

func TestWhatChangesDuringTheGracePeriodStopsThePurge(t *testing.T) {
	for want, change := range map[string]func(*dirty){
		"gc.enabled":      func(d *dirty) { d.update(table.NewSetPropertiesUpdate(iceberg.Properties{"gc.enabled": "false"})) },
		"clean-up is off": func(d *dirty) { d.set(policy.DeleteEnable, "disable") },
		"dry run":         func(d *dirty) { d.set(policy.DryRun, "enable") },
		"dropped or":      func(d *dirty) { require.NoError(d.t, d.lake.DropTable(d.ctx, d.Name.Parts())) },
		"created again": func(d *dirty) {
			require.NoError(d.t, d.lake.DropTable(d.ctx, d.Name.Parts()))
			d.create(d.Name, nil)
		},
		"db.rescued also uses": func(d *dirty) {
			must(d.lake.CreateTable(d.ctx, []string{"db", "rescued"}, sample.Orders, icebergcatalog.WithLocation(d.root)))
		},
	} {
		t.Run(want, func(t *testing.T) {
			d := newDirty(t, nil)
			before := d.stored()
			d.sweep()
			change(d)
			d.afterGrace()
			require.Empty(t, d.goneFrom(before))
			require.Contains(t, d.notes(job.Purge), want)
		})
	}
}

func TestAFileCommittedAtTheLastMomentIsSpared(t *testing.T) {
	d := newDirty(t, nil)
	before, freed := d.stored(), d.freed()
	d.sweep()
	d.now = d.now.Add(2 * time.Hour)
	d.untilStage(queue.Purge, job.Delete)
	d.readd(d.replaced[0])
	d.drain()

	require.Len(t, d.goneFrom(before), len(freed)-1)
	require.Contains(t, d.notes(job.Purge), d.replaced[0])
	d.requireRows()
}

func TestKeysFailAloneAndAnOverloadedStoreIsGivenTime(t *testing.T) {
	d := newLittered(t, nil)
	planted := d.plant("/data/denied.parquet", "/data/slow.parquet", "/data/fine.parquet")
	var calls []time.Time
	d.wrap = func(s objects.Store) objects.Store {
		return faulty{Store: s, deleteMany: func([]string) (map[string]error, error) {
			switch calls = append(calls, d.now); len(calls) {
			case 1, 2:
				return nil, objects.ErrBusy
			case 3:
				return map[string]error{planted[0]: errors.New(planted[0] + ": AccessDenied"), planted[1]: objects.ErrBusy}, nil
			}
			return nil, nil
		}}
	}
	require.ElementsMatch(t, planted[1:], d.clean())

	purge := d.jobsOf(job.Purge)[0]
	require.Equal(t, job.Partial, purge.Status)
	require.EqualValues(t, 2, purge.Found().Total().Count)
	require.Contains(t, d.notes(job.Purge), planted[0]+": AccessDenied")
	for i, least := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		require.GreaterOrEqual(t, calls[i+1].Sub(calls[i]), least)
	}
}

func TestManyBatchesFanOutWithinTheCapWhateverTheQueueDoes(t *testing.T) {
	d := newLittered(t, nil)
	var keys []string
	for i := range 2500 {
		keys = append(keys, fmt.Sprintf("/data/%04d.parquet", i))
	}
	d.plant(keys...)
	d.set(policy.MaxRequestsPerSec, "2")
	d.copies = func(queue.Name) int { return 2 }
	var calls []time.Time
	var deleted int
	d.wrap = func(s objects.Store) objects.Store {
		return faulty{Store: s, deleteMany: func(locations []string) (map[string]error, error) {
			calls, deleted = append(calls, d.now), deleted+len(locations)
			require.LessOrEqual(t, len(locations), 1000)
			return nil, nil
		}}
	}
	d.sweep()
	d.afterGrace()

	require.Equal(t, 2500, deleted)
	require.Len(t, d.jobsOf(job.Purge)[0].Cursors(job.Delete), 3)
	require.GreaterOrEqual(t, calls[2].Sub(calls[0]), time.Second)
	d.requireRows()
}

func TestTheSweepFinishesTheJobOfAKilledCommand(t *testing.T) {
	d := newDirty(t, nil)
	before, want := d.stored(), d.freed()
	must(evaluate.Handler{Runner: d.Runner, Catalog: d.rig}.Evaluate(d.ctx, job.Expiry, evaluate.Request{Table: d.Name, Mode: due.Manual}))
	d.pending = nil // its queue was in its memory
	d.sweep()
	d.afterGrace()
	require.ElementsMatch(t, want, d.goneFrom(before))
	require.Len(t, d.jobsOf(job.Expiry), 1)
}

func TestACommandTakesOverASilentJobInsteadOfEndingIt(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.notify(orders)
	r.drainUntil(queue.Commit)
	r.pending, r.now = nil, r.now.Add(2*job.Lease)
	_, err := evaluate.Handler{Runner: r.Runner, Catalog: r}.Evaluate(r.ctx, job.Compaction, evaluate.Request{Table: orders.Name, Mode: due.Manual})
	require.ErrorIs(t, err, evaluate.ErrBusy)
	r.drain()
	r.requireCompactedOnce(orders)
}

func TestAnEventDuringACommandIsNotLost(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	must(evaluate.Handler{Runner: r.Runner, Catalog: r}.Evaluate(r.ctx, job.Compaction, evaluate.Request{Table: orders.Name, Mode: due.Manual}))
	r.drainUntil(queue.Commit)
	require.NoError(t, orders.Append(r.ctx, 4, 40))
	require.NoError(t, r.handler(queue.Evaluate)(r.ctx, queue.Message{Table: orders.Name}))
	r.drain()
	require.Equal(t, 4, r.files(orders))
}

func TestAJobThatOnlyConflictsBacksOff(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.notify(orders)
	r.drainUntil(queue.Commit)
	require.NoError(t, orders.Change(r.ctx, func(tx *table.Transaction) error { return tx.Delete(r.ctx, iceberg.AlwaysTrue{}, nil) }))
	r.pending = append(r.pending[:0:0], r.pending[0])
	r.drainUntil(queue.Evaluate)
	require.Equal(t, job.Conflict, r.jobs(orders)[0].Status)
	require.Equal(t, 1, must(r.Ledger.Table(orders.Name).Get(r.ctx)).Compaction.Failures)
}

func TestAPurgeThatWaitedLongForTheNextRunStillHappens(t *testing.T) {
	d := newDirty(t, nil)
	before, freed := d.stored(), d.freed()
	d.pass()
	d.now = d.now.Add(8 * day)
	d.pass()
	require.ElementsMatch(t, freed, d.goneFrom(before))
}

func TestOrphanRemovalDoesNotCutAnExpirysGracePeriodShort(t *testing.T) {
	d := newDirty(t, nil)
	before := d.stored()
	d.runByHand(job.Expiry, 3*day)
	neverStored := ledger.PendingPurge{Table: d.Name, ID: "0-first", Due: d.now.Add(3 * day)}
	require.NoError(t, d.Ledger.PendingPurge(neverStored.ID).Set(d.ctx, neverStored))
	d.runByHand(job.Orphans, 0)
	require.Empty(t, d.goneFrom(before))
}

func TestAPurgeCatchesUpWithATableThatCommitsBeforeEveryTurn(t *testing.T) {
	d := newDirty(t, nil)
	before, freed := d.stored(), d.freed()
	d.sweep()
	d.now = d.now.Add(2 * time.Hour)
	d.untilStage(queue.Purge, job.Delete)
	d.turn = time.Nanosecond
	for range 2 {
		require.NoError(t, d.Append(d.ctx, 1, 1))
	}
	require.NoError(t, d.handler(queue.Purge)(d.ctx, d.pending[0].m))
	require.ElementsMatch(t, freed, d.goneFrom(before))
}

func TestAPauseHoldsPendingDeletionsUntilItEnds(t *testing.T) {
	for _, stage := range []job.Stage{job.Survey, job.Delete} {
		d := newDirty(t, nil)
		before, freed := d.stored(), d.freed()
		d.sweep()
		d.now = d.now.Add(2 * time.Hour)
		d.untilStage(queue.Purge, stage)

		must(d.Ledger.SetPaused(d.ctx, "db", true, d.now))
		d.afterGrace()
		require.Empty(t, d.goneFrom(before))
		require.Contains(t, d.decision(d.Table).Reason, "'sinter resume db'")

		must(d.Ledger.SetPaused(d.ctx, "db", false, d.now))
		d.afterGrace()
		require.Len(t, d.goneFrom(before), len(freed))
	}
}
