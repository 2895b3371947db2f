package cancel

import (
	"context"
	"errors"
	"time"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/flow/tasks"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/job"
	"sinter/shared/reach"
	"sinter/shared/snapshot"
	"sinter/shared/work"
)

const (
	poll = 100 * time.Millisecond
	// catalogWait keeps a catalog that hangs from holding up the answer.
	catalogWait = 10 * time.Second
)

// await returns a cancelled job once its steps in flight have ended, or as it is at the deadline.
func (r Runner) await(ctx context.Context, j job.Job, deadline time.Time) (job.Job, error) {
	for r.Process.Awaits(&j, r.Now()) && r.Now().Before(deadline) {
		if err := r.Sleep(ctx, poll); err != nil {
			return j, err
		}
		latest, err := r.Ledger.Job(j.Table, j.ID).Get(ctx)
		if err != nil {
			return j, err
		}
		j = latest
	}
	return r.Settle(ctx, j)
}

// Settle looks in the table for a cancelled job's commit, if no worker is left to report on it.
// If the table does not tell, the job stays in doubt.
func (r Runner) Settle(ctx context.Context, j job.Job) (job.Job, error) {
	if !j.InDoubt() || r.Process.Awaits(&j, r.Now()) || r.Catalog == nil || r.Work.Store == nil {
		return j, nil
	}
	if j.Reversal != nil { // its own preview tells
		return j, nil
	}
	record, err := r.lookUp(ctx, j)
	if err != nil { // the worker may have reported at last, and the work files are then gone
		r.Log.Warn("cannot tell whether a cancelled job's commit has landed", "table", j.Table, "job", j.ID, "error", err)
		return r.Ledger.Job(j.Table, j.ID).Get(ctx)
	}
	return r.Amend(ctx, j.Table, j.ID, func(j *job.Job) {
		if j.InDoubt() {
			j.Cancellation.InFlight = nil
			j.Resolve(record)
		}
	})
}

// lookUp returns how to record what the commit did, or nil if it has not landed.
func (r Runner) lookUp(ctx context.Context, j job.Job) (func(*job.Job), error) {
	ctx, cancel := context.WithTimeout(ctx, catalogWait)
	defer cancel()
	if j.Commit == nil {
		return r.lookUpRemoval(ctx, j)
	}
	t, err := tasks.Find(j.Kind)
	if err != nil {
		return nil, err
	}
	// A commit first looks for its own earlier attempts. With every new one refused, that is all it does.
	committed, err := t.Commit(ctx, task.Commit{
		Job:      j,
		Producer: snapshot.Producer{Catalog: readOnly{r.Catalog}, Now: r.Now},
		Admit:    func(context.Context, *catalog.Table) (string, error) { return j.Cancellation.Reason(), nil },
		Jobs:     r.Runner,
	})
	if err != nil || committed.Forbidden != "" {
		return nil, err
	}
	return committed.Record, nil
}

func (r Runner) lookUpRemoval(ctx context.Context, j job.Job) (func(*job.Job), error) {
	expired, err := work.Open[reach.Roots](r.Work.Shelf(j.Cleanup.Shelf), j.Cleanup.Doomed).Read(ctx)
	if err != nil {
		return nil, err
	}
	t, err := r.Catalog.Load(ctx, j.Table)
	if err != nil {
		return nil, err
	}
	gone := expired.IDs()
	for _, s := range borrow.Snapshots(t.Metadata) {
		delete(gone, s.SnapshotID)
	}
	return func(j *job.Job) { j.Cleanup.Expired = len(gone) }, nil
}

// deletedBy says what a purge has deleted. Its own count lacks the batches of a turn that failed, or whose process was killed.
func (r Runner) deletedBy(ctx context.Context, j job.Job) (job.Amount, error) {
	if j.Kind != job.Purge || j.Cleanup == nil || !j.MayHaveDeleted() {
		return job.Amount{}, nil
	}
	recorded, err := r.Ledger.TotalDeletedBy(ctx, j)
	if counted := j.Found().Total(); counted.Count > recorded.Count {
		return counted, err
	}
	return recorded, err
}

// readOnly is a catalog that takes no commit.
type readOnly struct{ catalog.Catalog }

func (readOnly) Commit(context.Context, *catalog.Table, []table.Requirement, []table.Update) error {
	return errors.New("a cancelled job may not commit")
}
