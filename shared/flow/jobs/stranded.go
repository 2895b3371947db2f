package jobs

import (
	"cmp"
	"context"

	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
)

// Forget ends the jobs of a dropped table, and removes its record.
func (r Runner) Forget(ctx context.Context, dropped ledger.Table) error {
	// Since it was read, the record may have gained jobs, or passed to a new table of the same name.
	t, err := r.Ledger.Table(dropped.Name).Get(ctx)
	if err != nil || t.Name == "" || t.UUID != dropped.UUID {
		return err
	}
	for _, kind := range t.Kinds() {
		id := t.Task(kind).Active
		if id == "" {
			continue
		}
		j, err := r.Abandon(ctx, t.Name, id, "the table was dropped or renamed")
		if err == nil && j.ID == "" {
			err = r.forestall(ctx, t, kind)
		}
		if err != nil {
			return err
		}
	}
	if err := r.Ledger.Forget(ctx, t); err != nil {
		return err
	}
	return r.EndStranded(ctx, t.Name)
}

// EndStranded ends the jobs that a table's record does not name, because no sweep would revive them.
// Removing a record can leave one, so it is called then, and again when a table gets a new record.
func (r Runner) EndStranded(ctx context.Context, table names.Table) error {
	for j, err := range r.Ledger.TableJobs(ctx, table) {
		if err != nil {
			return err
		}
		if j.Status != job.Running || j.Kind == job.Purge {
			continue
		}
		// A task names its job before that is stored, so the record is read second.
		t, err := r.Ledger.Table(table).Get(ctx)
		if err == nil && t.Task(j.Kind).Active != j.ID {
			_, err = r.Abandon(ctx, table, j.ID, "a table of this name was dropped or renamed")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forestall stores a failed job in the place of a task's active one, unless that is stored.
// Its maker may only be slow, and would then start a job that no task names and no sweep revives.
func (r Runner) forestall(ctx context.Context, t ledger.Table, kind job.Kind) error {
	task := t.Task(kind)
	now := r.Now()
	return r.Start(ctx, job.Job{
		ID: task.Active, Table: t.Name, TableUUID: t.UUID, Kind: kind, Status: job.Running, Started: cmp.Or(task.Started, now), Updated: now,
		Chunks: []job.Chunk{{Step: job.Step{State: job.Broken, Note: "the process that planned it did not start it in time"}}},
	})
}
