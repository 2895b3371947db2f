package ledger

import (
	"context"
	"time"

	"sinter/shared/job"
	"sinter/shared/names"
)

// PendingPurge marks a purge job that has not ended.
type PendingPurge struct {
	Table names.Table `json:"table"`
	ID    string      `json:"id"`
	Due   time.Time   `json:"due"`
}

// PendingPurge returns the mark of one purge job.
func (l Ledger) PendingPurge(id string) Record[PendingPurge] {
	return record[PendingPurge](l, "purges", id)
}

// PendingPurges returns the marks of all tables, oldest first.
func (l Ledger) PendingPurges(ctx context.Context) ([]PendingPurge, error) {
	return collect(list[PendingPurge](ctx, l, "purges", false))
}

// DueForDeletion sums what a table's purges whose grace period is over were given to delete.
func (l Ledger) DueForDeletion(ctx context.Context, table names.Table, now time.Time) (sum job.Amount, _ error) {
	pending, err := l.PendingPurges(ctx)
	if err != nil {
		return sum, err
	}
	for _, p := range pending {
		if p.Table != table || p.Due.After(now) {
			continue
		}
		j, err := l.Job(table, p.ID).Get(ctx)
		if err != nil {
			return sum, err
		}
		if j.Status == job.Running {
			sum.Count += j.Cleanup.Planned.Count
			sum.Bytes += j.Cleanup.Planned.Bytes
		}
	}
	return sum, nil
}

// Pace is how fast all workers together may list and delete.
type Pace struct {
	// Free is the start of the first turn that nobody has taken.
	Free time.Time `json:"free,omitzero"`
	// Pause is the current back-off, which ends at Resume.
	Pause  time.Duration `json:"pause,omitempty"`
	Resume time.Time     `json:"resume,omitzero"`
}

// Pace returns the one such record.
func (l Ledger) Pace() Record[Pace] { return record[Pace](l.Real(), "catalog", "pace") }
