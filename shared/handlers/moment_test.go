package handlers_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/catalog"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/policy"
	"sinter/shared/queue"
)

// handleNext handles the first message for a queue, and no other.
func (r *rig) handleNext(of queue.Name) {
	i := slices.IndexFunc(r.pending, func(s sent) bool { return s.to == of })
	next := r.pending[i]
	r.pending = slices.Delete(r.pending, i, i+1)
	require.NoError(r.t, r.handler(of)(r.ctx, next.m))
}

func (r *rig) start(t *sample.Table, kind job.Kind, mode due.Mode) {
	must(evaluate.Handler{Runner: r.Runner, Catalog: r}.Evaluate(r.ctx, kind, evaluate.Request{Table: t.Name, Mode: mode}))
}

func (r *rig) pause(paused bool) { must(r.Ledger.SetPaused(r.ctx, "db", paused, r.now)) }

func (r *rig) pointer(t *sample.Table) string { return must(t.Load(r.ctx)).MetadataLocation() }

func TestAJobThatWasPausedObeysThePolicyThatItWakesTo(t *testing.T) {
	closed := time.Now().UTC().Add(5*time.Hour).Format("15:04-") + time.Now().UTC().Add(6*time.Hour).Format("15:04")
	for _, c := range []struct {
		kind  job.Kind
		mode  due.Mode
		key   policy.Key
		value string
		stops bool
	}{
		{job.Compaction, due.Automatic, policy.DryRun, "enable", true},
		{job.Compaction, due.Automatic, policy.CompactEnable, "disable", true},
		{job.Compaction, due.Automatic, policy.CowCompact, "disable", true},
		{job.Compaction, due.Automatic, policy.CompactWindow, closed, true},
		{job.Compaction, due.Automatic, policy.MinInputFiles, "3", false},
		{job.Compaction, due.Manual, policy.DryRun, "enable", true},
		{job.Compaction, due.Manual, policy.WrittenEnable, "disable", false},
		{job.Compaction, due.Manual, policy.CompactWindow, closed, false},
		{job.Manifests, due.Manual, policy.DryRun, "enable", true},
		{job.Manifests, due.Manual, policy.CompactEnable, "disable", false},
	} {
		t.Run(string(c.kind)+" "+string(c.key), func(t *testing.T) {
			r := newRig(t)
			orders := r.create("db.orders", nil)
			require.NoError(t, orders.Append(r.ctx, 1, 4))
			r.start(orders, c.kind, c.mode)
			r.drainUntil(queue.Commit)
			r.pause(true)
			r.drain()
			before := r.pointer(orders)

			r.set(c.key, c.value)
			r.pause(false)
			r.now = r.now.Add(6 * time.Minute)
			must(r.Revive(r.ctx, orders.Name, r.jobs(orders)[0].ID, false))
			r.handleNext(queue.Commit)

			j := r.jobs(orders)[0]
			if !c.stops {
				require.Equal(t, job.Succeeded, j.Status)
				return
			}
			require.Equal(t, before, r.pointer(orders))
			require.EqualValues(t, "stopped", j.Status)
			require.Contains(t, j.Notes()[0], string(c.key))
			require.Zero(t, r.record(orders).Task(c.kind).Failures)
			require.Zero(t, r.record(orders).Failed)
		})
	}
}

// losing is a catalog at which the first commit fails.
type losing struct {
	catalog.Catalog
	meanwhile func()
}

func (l *losing) Commit(ctx context.Context, base *catalog.Table, requirements []table.Requirement, updates []table.Update) error {
	if meanwhile := l.meanwhile; meanwhile != nil {
		l.meanwhile = nil
		meanwhile()
		return errors.New("another writer came first")
	}
	return l.Catalog.Commit(ctx, base, requirements, updates)
}

func TestAPauseHoldsACommitBetweenItsAttempts(t *testing.T) {
	for _, kind := range []job.Kind{job.Compaction, job.Manifests, job.Expiry} {
		t.Run(string(kind), func(t *testing.T) {
			d := newDirty(t, nil)
			for range 2 {
				require.NoError(t, d.Append(d.ctx, 3, 8))
			}
			before := d.pointer(d.Table)
			d.Catalog = &losing{d.Catalog, func() { d.pause(true) }}
			d.start(d.Table, kind, due.Manual)
			d.drain()
			require.Equal(t, before, d.pointer(d.Table))

			d.pause(false)
			d.now = d.now.Add(6 * time.Minute)
			d.sweep()
			require.NotEqual(t, before, d.pointer(d.Table))
			all := d.jobsOf(kind)
			require.Equal(t, job.Succeeded, all[len(all)-1].Status)
		})
	}
}

func TestARequestedExpiryFollowsTheRetentionThatItDoesNotOverride(t *testing.T) {
	for name, c := range map[string]struct {
		key       policy.Key
		order     job.Order
		snapshots int
	}{
		"a longer age":                 {policy.BeforeDays, job.Order{RetainLast: 1}, 2},
		"a higher count":               {policy.RetainLast, job.Order{OlderThan: time.Now().Add(day)}, 2},
		"a count that a flag replaces": {policy.RetainLast, job.Order{RetainLast: 1}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDirty(t, nil)
			must(evaluate.Handler{Runner: d.Runner, Catalog: d.rig}.Evaluate(d.ctx, job.Expiry, evaluate.Request{Table: d.Name, Mode: due.Manual, Order: c.order}))
			d.drainUntil(queue.Commit)
			d.set(c.key, "30")
			d.drain()
			require.Len(t, d.table().Metadata().Snapshots(), c.snapshots)
		})
	}
}

func TestALongerGracePeriodHoldsAPendingPurge(t *testing.T) {
	for _, stage := range []job.Stage{job.Survey, job.Delete} {
		d := newDirty(t, nil)
		before, freed := d.stored(), d.freed()
		d.sweep()
		d.now = d.now.Add(2 * time.Hour)
		d.untilStage(queue.Purge, stage)
		d.set(policy.DeleteGrace, "300")
		d.drain()
		d.afterGrace()
		d.runByHand(job.Orphans, 0)
		require.Empty(t, d.goneFrom(before))

		d.now = d.now.Add(2 * time.Hour)
		d.sweep()
		require.ElementsMatch(t, freed, d.goneFrom(before))
	}
}

func TestACommandsOwnGracePeriodBeatsThePolicys(t *testing.T) {
	d := newDirty(t, nil)
	before, freed := d.stored(), d.freed()
	d.runByHand(job.Expiry, time.Hour)
	d.set(policy.DeleteGrace, "3000")
	d.afterGrace()
	require.ElementsMatch(t, freed, d.goneFrom(before))
}

func TestALongerOrphanAgeStopsAPendingPurge(t *testing.T) {
	d := newLittered(t, nil)
	d.plant("/data/stray.parquet")
	before := d.stored()
	d.sweep()
	d.set(policy.OrphanMinAge, "720")
	d.afterGrace()
	require.Empty(t, d.goneFrom(before))
	require.Contains(t, d.notes(job.Purge), string(policy.OrphanMinAge))
	require.Zero(t, d.record(d.Table).Failed)
}

func TestAWithdrawnPrefixIsSparedByAPendingPurge(t *testing.T) {
	d := newLittered(t, nil)
	d.update(table.NewSetPropertiesUpdate(iceberg.Properties{string(policy.OwnedPrefixes): d.root + "/extra"}))
	planted := d.plant("/data/stray.parquet", "/extra/stray.parquet")
	before := d.stored()
	d.sweep()
	d.update(table.NewRemovePropertiesUpdate([]string{string(policy.OwnedPrefixes)}))
	d.afterGrace()
	require.Equal(t, planted[:1], d.goneFrom(before))
}

func TestOldMetadataStaysOnceTheTableNoLongerAsksForItsDeletion(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", map[string]string{table.MetadataDeleteAfterCommitEnabledKey: "true", table.MetadataPreviousVersionsMaxKey: "1"})
	r.sweep()
	require.NoError(t, orders.Change(r.ctx, func(tx *table.Transaction) error {
		return tx.SetProperties(iceberg.Properties{table.MetadataDeleteAfterCommitEnabledKey: "false"})
	}))
	r.now = r.now.Add(2 * time.Hour)
	r.sweep()
	purge := r.jobs(orders)[1]
	require.Zero(t, purge.Found().Total())
	require.Contains(t, strings.Join(purge.Notes(), ""), table.MetadataDeleteAfterCommitEnabledKey)
}
