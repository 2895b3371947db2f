package handlers_test

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/catalog"
	"sinter/shared/checkup"
	"sinter/shared/due"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/manifests"
	"sinter/shared/names"
	"sinter/shared/objects"
	"sinter/shared/queue"
)

// dieAfterCommit has the worker of the next commit vanish once that has landed, and lets its lease run out.
func (r *rig) dieAfterCommit() {
	r.afterCommit = func() error {
		runtime.Goexit()
		return nil
	}
	var worker sync.WaitGroup
	var returned bool
	worker.Go(func() {
		_ = r.handler(queue.Commit)(r.ctx, r.pending[0].m)
		returned = true
	})
	worker.Wait()
	require.False(r.t, returned)
	r.afterCommit = nil
	r.now = r.now.Add(job.Lease)
}

func TestACommitThatLandsBeforeItsPanicIsFound(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.afterCommit = func() error { panic("index out of range") }
	r.sweep()
	r.requireCompactedOnce(orders)
}

// crashOn makes every read of a file whose location holds part panic.
func (r *rig) crashOn(part string) {
	r.wrap = func(s objects.Store) objects.Store {
		return faulty{Store: s, get: func(location string) {
			if strings.Contains(location, part) {
				panic("index out of range")
			}
		}}
	}
}

func TestAPanicFailsAStepAtOnceWithItsCause(t *testing.T) {
	for kind, at := range map[job.Kind]queue.Name{job.Compaction: queue.Commit, job.Manifests: queue.Commit, job.Expiry: queue.Expire, job.Orphans: queue.Orphans} {
		t.Run(string(kind), func(t *testing.T) {
			d := newDirty(t, nil)
			for range 2 {
				require.NoError(t, d.Append(d.ctx, 3, 8))
			}
			before := d.stored()
			d.start(d.Table, kind, due.Manual)
			d.drainUntil(at)
			d.crashOn("/snap-")
			d.drain()

			all := d.jobsOf(kind)
			j := all[len(all)-1]
			require.Equal(t, job.Failed, j.Status)
			require.Contains(t, strings.Join(j.Notes(), "\n"), "crashed (index out of range)")
			require.LessOrEqual(t, j.Chunks[len(j.Chunks)-1].Attempts, 1)
			require.Empty(t, d.goneFrom(before))
		})
	}
}

func TestAPanicInPlanningBlocksThatTableAlone(t *testing.T) {
	r := newRig(t)
	odd, orders := r.create("db.odd", nil), r.create("db.orders", nil)
	r.crashOn("/odd/")
	r.pending = append(r.pending, sent{to: queue.Sweep, due: r.now})
	r.drainUntil(queue.Commit)
	r.handleNext(queue.Commit)

	r.requireCompactedOnce(orders)
	require.Equal(t, ledger.Blocked, r.decision(odd).Verdict)
	require.Contains(t, r.decision(odd).Reason, "crashed (index out of range)")
}

// crashing is a catalog that panics when one table is loaded.
type crashing struct {
	catalog.Catalog
	on names.Table
}

func (c crashing) Load(ctx context.Context, name names.Table) (*catalog.Table, error) {
	if name == c.on {
		panic("index out of range")
	}
	return c.Catalog.Load(ctx, name)
}

func TestATableThatCannotBeLoadedWithoutAPanicStopsNoOther(t *testing.T) {
	d := newDirty(t, nil)
	odd := d.create("db.odd", nil)
	d.Catalog = crashing{d.Catalog, odd.Name}
	before, freed := d.stored(), d.freed()

	d.runByHand(job.Expiry, 0)
	require.ElementsMatch(t, freed, d.goneFrom(before))
	require.Contains(t, d.notes(job.Expiry), "db.odd")

	require.NoError(t, d.handler(queue.Evaluate)(d.ctx, queue.Message{Table: odd.Name}))
	require.Contains(t, d.decision(odd).Reason, "crashed")
	_, err := checkup.Examiner{Catalog: d.rig, Ledger: d.Ledger, Now: d.now}.Examine(d.ctx, odd.Name)
	require.ErrorContains(t, err, "db.odd: it crashed")
}

func TestAnUnreadableManifestEndsACommitAndAPlanAtOnceByName(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", nil)
	r.start(orders, job.Compaction, due.Manual)
	r.drainUntil(queue.Commit)
	loaded := must(r.Load(r.ctx, orders.Name))
	damaged := must(manifests.List(r.ctx, loaded.Store, loaded.Metadata.CurrentSnapshot().ManifestList))[0].FilePath()
	require.NoError(t, objects.Put(r.ctx, loaded.Store, damaged, []byte("junk")))

	r.handleNext(queue.Commit)
	require.Equal(t, job.Failed, r.jobs(orders)[0].Status)
	require.Contains(t, r.jobs(orders)[0].Notes()[0], damaged)

	r.now = r.now.Add(day)
	require.NoError(t, r.handler(queue.Evaluate)(r.ctx, queue.Message{Table: orders.Name}))
	require.Equal(t, ledger.Blocked, r.decision(orders).Verdict)
	require.Contains(t, r.decision(orders).Reason, damaged)
}
