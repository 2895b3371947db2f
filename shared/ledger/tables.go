package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/names"
	"sinter/shared/usage"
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
	// Submitted has the latest request that a person made for each task.
	Submitted map[job.Kind]Submission `json:"submitted,omitempty"`

	// Figures are from the last evaluation, and Sampled the last that went on the chart.
	Figures Figures `json:"figures,omitzero"`
	Sampled Figures `json:"sampled,omitzero"`
	// Failed is when a job last failed.
	Failed time.Time `json:"failed,omitzero"`
	// Usage is that of the jobs that ended in Month.
	Month string      `json:"month,omitempty"`
	Usage usage.Usage `json:"usage,omitzero"`
}

// Submission is a one-off task that the service does.
type Submission struct {
	ID      string `json:"id"`
	Trigger string `json:"trigger"`
	// TableUUID keeps it from a later table of the same name.
	TableUUID string    `json:"table_uuid"`
	Order     job.Order `json:"order"`
	// Decision is that of its first round, or of the one that failed.
	Decision Decision `json:"decision,omitzero"`
	// Effect is what the person was told that it would do. It does not start if policy has changed that.
	Effect string `json:"effect,omitempty"`
	// Cutoff is lifecycle's.
	Cutoff time.Time `json:"cutoff,omitzero"`
	Jobs   []string  `json:"jobs,omitempty"`
	Done   bool      `json:"done,omitempty"`
}

// Open reports whether there is a submission that has not ended.
func (s Submission) Open() bool { return s.ID != "" && !s.Done }

// Same reports whether both are one submission, at the same step.
func (s Submission) Same(other Submission) bool {
	return s.ID == other.ID && len(s.Jobs) == len(other.Jobs) && s.Done == other.Done
}

// Submit sets the submission of a task.
func (t *Table) Submit(kind job.Kind, s Submission) {
	if t.Submitted == nil {
		t.Submitted = map[job.Kind]Submission{}
	}
	t.Submitted[kind] = s
}

// Asked reports whether any submission is open.
func (t *Table) Asked() bool {
	return slices.ContainsFunc(job.Tasks, func(kind job.Kind) bool { return t.Submitted[kind].Open() })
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
	Last    Ran       `json:"last,omitzero"`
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

// Ran is a job that has ended.
type Ran struct {
	Job    string     `json:"job"`
	At     time.Time  `json:"at"`
	Status job.Status `json:"status"`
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

// Tables returns the known tables directly in a database, sorted.
func (l Ledger) Tables(ctx context.Context, db names.Database) ([]Table, error) {
	return collect(list[Table](ctx, l, "tables/"+string(db), false))
}

// TablePage returns a page of them.
func (l Ledger) TablePage(ctx context.Context, db names.Database, after string, limit int) (Page[Table], error) {
	return pageOf[Table](ctx, l, "tables/"+string(db), "", after, limit)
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
	if err := errors.Join(l.Resident(t.Folder, t.Name).Delete(ctx), l.dropEntries(ctx, t)); err != nil {
		return err
	}
	return l.Table(t.Name).Delete(ctx)
}

// NameOf returns the record of what the table with a UUID was last called.
func (l Ledger) NameOf(uuid string) Record[names.Table] { return record[names.Table](l, "names", uuid) }
