package ledger

import (
	"context"
	"time"

	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/names"
)

// Table is what is known of a table between evaluations.
type Table struct {
	Name names.Table `json:"name"`
	UUID string      `json:"uuid,omitempty"`
	// Folder is where its metadata files appear.
	Folder string `json:"folder,omitempty"`
	// Site is where all its files go.
	Site           layout.Site `json:"site,omitzero"`
	HadDeleteFiles bool        `json:"had_delete_files,omitempty"`
	// Queued is when the latest evaluation that was asked for is due.
	Queued     time.Time `json:"queued,omitzero"`
	Evaluated  time.Time `json:"evaluated,omitzero"`
	Compaction Task      `json:"compaction,omitzero"`
	Lifecycle  Task      `json:"lifecycle,omitzero"`
	Manifests  Task      `json:"manifests,omitzero"`
	Expiry     Task      `json:"expiry,omitzero"`
	Orphans    Task      `json:"orphans,omitzero"`
}

// Task returns the task of one of job.Tasks.
func (t *Table) Task(kind job.Kind) *Task {
	return map[job.Kind]*Task{job.Compaction: &t.Compaction, job.Lifecycle: &t.Lifecycle, job.Manifests: &t.Manifests, job.Expiry: &t.Expiry, job.Orphans: &t.Orphans}[kind]
}

// Next is the earliest time at which a task wants another look, or zero.
func (t *Table) Next() (next time.Time) {
	for _, kind := range job.Tasks {
		if at := t.Task(kind).Decision.Next; !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next
}

// Task is how one kind of maintenance stands on a table.
type Task struct {
	// Active is the id of its unfinished job.
	Active  string    `json:"active,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Failures counts consecutive failures, the last at Failed.
	Failures int       `json:"failures,omitempty"`
	Failed   time.Time `json:"failed,omitzero"`
	// Rehearsed is set if the job that began at Started was a dry run.
	Rehearsed bool     `json:"rehearsed,omitempty"`
	Decision  Decision `json:"decision,omitzero"`
	// Settled is nil unless a snapshot is known to have needed no more work.
	Settled *Settled `json:"settled,omitempty"`
	// DayBytes is what was planned on Day, for the daily cap.
	Day      string `json:"day,omitempty"`
	DayBytes int64  `json:"day_bytes,omitempty"`
}

// Settled lets planning read only what changed after a snapshot.
type Settled struct {
	SnapshotID int64 `json:"snapshot_id,string"`
	// AgedThrough is the sequence number up to which deletes were past their age.
	AgedThrough int64 `json:"aged_through,omitempty"`
	// More is set if lifecycle has further rounds to run. Scanned is then when the first began.
	More bool `json:"more,omitempty"`
	// Options describes the options under which it was planned.
	Options string `json:"options"`
	// Scanned is when the whole table was last read, and Skipped what that left alone.
	Scanned time.Time      `json:"scanned"`
	Skipped map[string]int `json:"skipped,omitempty"`
}

// Verdict is what an evaluation decided.
type Verdict string

// The verdicts.
const (
	Run     Verdict = "run"
	Wait    Verdict = "wait"
	Skip    Verdict = "skip"
	DryRun  Verdict = "dry-run"
	Blocked Verdict = "error"
)

// Decision records why a task ran or did not.
type Decision struct {
	At      time.Time `json:"at"`
	Verdict Verdict   `json:"verdict"`
	Reason  string    `json:"reason"`
	// Next is when to look again even without a commit; zero means no set time.
	Next time.Time `json:"next,omitzero"`
	// Quiet is the time before which a commit is not worth an evaluation.
	Quiet time.Time `json:"quiet,omitzero"`
}

// Table returns the record of a table.
func (l Ledger) Table(name names.Table) Record[Table] {
	return record[Table](l, "tables/"+string(name.Database()), string(name))
}

// Tables returns the known tables directly in a database.
func (l Ledger) Tables(ctx context.Context, db names.Database) ([]Table, error) {
	return collect(list[Table](ctx, l, "tables/"+string(db), false))
}

// Database returns the mark that a database has known tables.
func (l Ledger) Database(db names.Database) Record[names.Database] {
	return record[names.Database](l, "databases", string(db))
}

// Databases returns the marked databases.
func (l Ledger) Databases(ctx context.Context) ([]names.Database, error) {
	return collect(list[names.Database](ctx, l, "databases", false))
}

// Resident returns the mark that a table keeps its metadata in a folder.
func (l Ledger) Resident(folder string, name names.Table) Record[names.Table] {
	return record[names.Table](l, "folder/"+folder, string(name))
}

// Residents returns the tables that keep their metadata in a folder.
func (l Ledger) Residents(ctx context.Context, folder string) ([]names.Table, error) {
	return collect(list[names.Table](ctx, l, "folder/"+folder, false))
}

// Forget removes what is known of a dropped table. Its stored policy and its history stay.
func (l Ledger) Forget(ctx context.Context, t Table) error {
	if err := l.Resident(t.Folder, t.Name).Delete(ctx); err != nil {
		return err
	}
	return l.Table(t.Name).Delete(ctx)
}

// Discovery is the latest sweep that an event from an unknown folder asked for.
type Discovery struct {
	Due   time.Time     `json:"due"`
	Delay time.Duration `json:"delay"`
}

// Discovery returns the one such record.
func (l Ledger) Discovery() Record[Discovery] { return record[Discovery](l, "catalog", "discovery") }
