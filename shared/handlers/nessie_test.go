package handlers_test

import (
	"errors"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/advice"
	"sinter/shared/checkup"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/policy"
	"sinter/shared/queue"
	"sinter/shared/snapshot/snapshottest"
)

func (r *rig) moveToNessie() { r.Catalog = snapshottest.Nessie{Catalog: r.Catalog} }

func TestNothingIsDeletedOnNessieWhateverGCEnabledSays(t *testing.T) {
	for _, props := range []map[string]string{nil, {"gc.enabled": "true"}, {"gc.enabled": "false"}} {
		d := newDirty(t, props)
		d.moveToNessie()
		require.Empty(t, d.clean())

		reasons := []string{d.record(d.Table).Expiry.Decision.Reason, d.record(d.Table).Orphans.Decision.Reason}
		for _, kind := range []job.Kind{job.Expiry, job.Orphans} {
			outcome := must(evaluate.Handler{Runner: d.Runner, Catalog: d.rig}.Evaluate(d.ctx, kind, evaluate.Request{Table: d.Name, Mode: due.Manual}))
			require.Equal(t, ledger.Blocked, outcome.Decision.Verdict)
			reasons = append(reasons, outcome.Decision.Reason)
		}
		for _, reason := range reasons {
			require.Contains(t, reason, "nessie-gc")
			require.NotContains(t, reason, "gc.enabled")
		}
	}
}

func TestAPendingPurgeDeletesNothingOnNessie(t *testing.T) {
	d := newDirty(t, nil)
	before := d.stored()
	d.sweep()
	d.moveToNessie()
	d.afterGrace()
	require.Empty(t, d.goneFrom(before))
	require.Contains(t, d.notes(job.Purge), "Nessie")
}

func TestACommitDeletesNoOldMetadataOnNessie(t *testing.T) {
	r := newRig(t)
	orders := r.create("db.orders", map[string]string{
		"nessie.commit.id": "2e1cfa82", table.MetadataDeleteAfterCommitEnabledKey: "true", table.MetadataPreviousVersionsMaxKey: "1",
	})
	r.sweep()
	r.requireCompactedOnce(orders)
	require.Empty(t, must(r.Ledger.PendingPurges(r.ctx)))
}

func TestAdviceOnNessieAsksForNoDeletionAndCostsNoPoints(t *testing.T) {
	r := newRig(t)
	orders := must(r.lake.Create(r.ctx, "db.orders", nil, map[string]string{"gc.enabled": "false", "write.metadata.metrics.default": "full"}))
	r.moveToNessie()
	report := must(checkup.Examiner{Catalog: r, Ledger: r.Ledger, Now: r.now}.Examine(r.ctx, orders.Name))
	require.Equal(t, []advice.Check(nil), report.Failed())
	require.Equal(t, 100, report.Score)
}

func TestCompactionOnNessieCommitsOnlyWhatTheHeadProvesSafe(t *testing.T) {
	addColumn := func(r *rig, orders *sample.Table, of iceberg.Type) {
		require.NoError(r.t, orders.Change(r.ctx, func(tx *table.Transaction) error {
			return tx.UpdateSchema(true, false).AddColumn([]string{"extra"}, of, "", false, nil).Commit()
		}))
	}
	appendTwice := func(r *rig, orders *sample.Table) {
		for range 2 {
			require.NoError(r.t, orders.Append(r.ctx, 1, 4))
		}
	}
	for name, c := range map[string]struct {
		// before comes after the point to which the branch can be reset.
		before, race func(*rig, *sample.Table)
		reset        bool
		rejected     string
	}{
		"appends": {race: appendTwice},
		"appends and a position delete": {race: func(r *rig, orders *sample.Table) {
			appendTwice(r, orders)
			require.NoError(r.t, orders.Change(r.ctx, func(tx *table.Transaction) error {
				return tx.Delete(r.ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(3)), nil)
			}))
		}},
		"a reset to an earlier sequence number": {before: appendTwice, reset: true, rejected: "rolled back"},
		"a reset that takes a column id back": {
			before: func(r *rig, orders *sample.Table) { addColumn(r, orders, iceberg.PrimitiveTypes.Int64) },
			reset:  true, rejected: "reset",
		},
		"a reset after which the column id is used again": {
			before: func(r *rig, orders *sample.Table) { addColumn(r, orders, iceberg.PrimitiveTypes.Int64) },
			race:   func(r *rig, orders *sample.Table) { addColumn(r, orders, iceberg.PrimitiveTypes.String) },
			reset:  true, rejected: "reset",
		},
		"a reset that takes a delete back, and appends that hide it": {
			before: func(r *rig, orders *sample.Table) {
				require.NoError(r.t, orders.Change(r.ctx, func(tx *table.Transaction) error {
					return tx.Delete(r.ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(3)), nil)
				}))
			},
			race: appendTwice, reset: true, rejected: "brought deleted rows",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.moveToNessie()
			orders := must(r.lake.Create(r.ctx, "db.orders", nil, map[string]string{"write.delete.mode": "merge-on-read", "write.metadata.metrics.default": "full"}))
			require.NoError(t, orders.Append(r.ctx, 5, 8))
			earlier := must(orders.Load(r.ctx)).MetadataLocation()
			if c.before != nil {
				c.before(r, orders)
			}
			r.notify(orders)
			r.drainUntil(queue.Commit)
			if c.reset {
				require.NoError(t, r.lake.Repoint(r.ctx, orders.Name, earlier))
			}
			if c.race != nil {
				c.race(r, orders)
			}
			want := must(orders.Rows(r.ctx))

			r.handleNext(queue.Commit)

			require.Equal(t, want, must(orders.Rows(r.ctx)))
			j := r.jobs(orders)[0]
			if c.rejected == "" {
				require.Equal(t, job.Succeeded, j.Status, j.Notes())
				return
			}
			require.Equal(t, job.Conflict, j.Status)
			require.Contains(t, j.Notes()[0], c.rejected)
		})
	}
}

func TestACommitWhoseReplyWasLostIsFoundOnNessieBehindALaterOne(t *testing.T) {
	for _, kind := range []job.Kind{job.Compaction, job.Manifests} {
		r := newRig(t)
		r.moveToNessie()
		r.set(policy.WrittenEnable, "disable")
		orders := r.create("db.orders", nil)
		require.NoError(t, orders.Append(r.ctx, 1, 4))
		r.afterCommit = func() error {
			r.afterCommit = nil
			return errors.Join(orders.Append(r.ctx, 1, 4), errors.New("connection reset"))
		}
		grace := time.Duration(0)
		must(evaluate.Handler{Runner: r.Runner, Catalog: r}.Evaluate(r.ctx, kind, evaluate.Request{Table: orders.Name, Mode: due.Manual, Order: job.Order{Grace: &grace}}))
		r.drain()

		j := r.jobs(orders)[0]
		require.Equal(t, job.Succeeded, j.Status, j.Notes())
		require.Len(t, j.Snapshots, 1)
		require.Len(t, must(orders.Load(r.ctx)).Metadata().Snapshots(), 4, kind)
		require.Equal(t, orders.Written, must(orders.Rows(r.ctx)).Count)
	}
}
