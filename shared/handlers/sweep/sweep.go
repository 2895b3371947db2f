// Package sweep walks the catalog: it registers new tables, forgets dropped
// ones, queues what is due, starts purges whose grace period is over, and
// revives stuck jobs. It makes lost events harmless.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/flow"
	"sinter/shared/flow/jobs"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/metrics"
	"sinter/shared/names"
	"sinter/shared/queue"
)

const (
	// continueBefore the deadline, the sweep hands over to a new invocation.
	continueBefore = 20 * time.Second
	// lostAfter its due time, a queued evaluation is taken for lost.
	lostAfter = 10 * time.Minute
)

// Handler sweeps.
type Handler struct {
	jobs.Runner
	Catalog catalog.Catalog
	// Recheck is how long a table may go unevaluated when no event comes.
	Recheck time.Duration
	// Deployment is stored for commands and consoles elsewhere.
	Deployment ledger.Deployment
}

// Handle sweeps from the cursor in m. The cursor moves forward in every
// invocation, so a chain of them ends.
func (h Handler) Handle(ctx context.Context, m queue.Message) error {
	if m.Database == "" {
		_, err := h.RevivePurges(ctx, false, func(names.Table) bool { return true })
		err = errors.Join(err, h.Ledger.Deployment().Set(ctx, h.Deployment))
		if err != nil {
			h.Log.Error("cannot start the purges that are due", "error", err)
		}
	}
	databases, err := h.Catalog.Databases(ctx)
	if err != nil {
		return err
	}
	known, err := h.Ledger.Databases(ctx)
	if err != nil {
		return err
	}
	for _, db := range known {
		databases = append(databases, db.Name)
	}
	policyChanged, err := h.Ledger.PolicyChanged().Get(ctx)
	if err != nil {
		return err
	}
	trigger := cmp.Or(m.Trigger, flow.OnSchedule)
	for _, db := range slices.Compact(slices.Sorted(slices.Values(databases))) {
		if db < m.Database {
			continue
		}
		var tables []ledger.Table
		err := job.Catch(func() (err error) {
			tables, err = h.reconcile(ctx, db)
			return err
		})
		if err != nil { // one database that we may not list must not hide the others
			h.Log.Error("cannot sweep a database", "database", db, "error", err)
		}
		for _, t := range tables {
			if db == m.Database && t.Name <= m.Table {
				continue
			}
			if err := h.Guard(t.Name, func() error { return h.visit(ctx, t, trigger, policyChanged) }); err != nil {
				h.Log.Error("cannot sweep a table", "table", t.Name, "error", err)
			}
			if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < continueBefore {
				return h.Queue.Send(ctx, queue.Sweep, queue.Message{Database: db, Table: t.Name, Trigger: m.Trigger}, 0)
			}
		}
	}
	return cmp.Or(ctx.Err(), h.takeCensus(ctx))
}

func (h Handler) takeCensus(ctx context.Context) error {
	databases, err := h.Ledger.Databases(ctx)
	if err != nil {
		return err
	}
	census := ledger.Census{At: h.Now()}
	for _, db := range databases {
		census.Totals = census.Plus(db.Totals)
	}
	h.Metrics.Record(nil, metrics.Values{
		metrics.Sweeps:          1,
		metrics.Tables:          float64(census.Tables),
		metrics.TablesUnhealthy: float64(census.Unhealthy),
		metrics.TablesFailing:   float64(census.Failing),
	})
	return h.Ledger.Census().Set(ctx, census)
}

// reconcile forgets a database's dropped tables, and returns a record for each present one, sorted.
func (h Handler) reconcile(ctx context.Context, db names.Database) ([]ledger.Table, error) {
	// Records first: a table registered after the listing must not look dropped.
	records, err := h.Ledger.Tables(ctx, db)
	if err != nil {
		return nil, err
	}
	present, err := h.Catalog.Tables(ctx, db)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return nil, err
	}
	tables := make([]ledger.Table, len(present))
	for i, name := range present {
		tables[i].Name = name
	}
	for _, record := range records {
		if i, found := slices.BinarySearch(present, record.Name); found {
			tables[i] = record
		} else if err := h.Forget(ctx, record); err != nil {
			return nil, err
		}
	}
	if len(present) == 0 {
		return nil, h.Ledger.Database(db).Delete(ctx)
	}
	return tables, h.Ledger.Database(db).Set(ctx, ledger.Database{Name: db, Totals: ledger.Sum(tables, h.Now())})
}

func (h Handler) visit(ctx context.Context, t ledger.Table, trigger string, policyChanged time.Time) error {
	for _, kind := range t.Kinds() {
		if _, err := h.ReviveTask(ctx, t, kind, false); err != nil {
			return err
		}
	}
	if now := h.Now(); isDue(t, now, now.Add(-h.Recheck), policyChanged) {
		return h.EvaluateAt(ctx, t.Name, trigger, now)
	}
	return nil
}

// isDue reports whether a table needs an evaluation that nothing else will ask for.
func isDue(t ledger.Table, now, stale, policyChanged time.Time) bool {
	if t.Queued.After(t.Evaluated) && !t.Queued.After(now) {
		return now.Sub(t.Queued) > lostAfter
	}
	if t.Evaluated.Before(policyChanged) || t.Asked() {
		return true
	}
	if t.Queued.After(now) {
		return false
	}
	next := t.Next()
	taskIsDue := !next.IsZero() && !next.After(now)
	return taskIsDue || t.Evaluated.Before(stale)
}
