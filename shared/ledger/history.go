package ledger

import (
	"context"
	"slices"
	"time"

	"sinter/shared/job"
	"sinter/shared/names"
	"sinter/shared/state"
)

// historyEntry lists a job among those of all tables, with what a filter needs.
type historyEntry struct {
	Table  names.Table `json:"table"`
	ID     string      `json:"id"`
	Kind   job.Kind    `json:"kind"`
	Status job.Status  `json:"status"`
}

func entryOf(j job.Job) historyEntry {
	return historyEntry{Table: j.Table, ID: j.ID, Kind: j.Kind, Status: j.Status}
}

// ListJob puts a job in the history of all tables, or brings its entry up to date.
func (l Ledger) ListJob(ctx context.Context, j job.Job) error {
	return record[historyEntry](l, "history", j.ID).until(expiryOf(&j)).Set(ctx, entryOf(j))
}

// JobFilter selects jobs. Its zero values select all.
type JobFilter struct {
	// Table is one table, and Tables a test for many.
	Table        names.Table
	Tables       func(names.Table) bool
	Kinds        []job.Kind
	Statuses     []job.Status
	Since, Until time.Time
}

// admits reports whether a job passes the filter.
func (f JobFilter) admits(e historyEntry) bool {
	inTables := f.Tables == nil || f.Tables(e.Table)
	ofKind := f.Kinds == nil || slices.Contains(f.Kinds, e.Kind)
	hasStatus := f.Statuses == nil || slices.Contains(f.Statuses, e.Status)
	return inTables && ofKind && hasStatus
}

// mayAdmit reports whether the job of an entry is worth reading. An entry
// that says running passes any status, because it may lag behind its job.
func (f JobFilter) mayAdmit(e historyEntry) bool {
	if e.Status == job.Running {
		f.Statuses = nil
	}
	return f.admits(e)
}

// JobPage bounds a search of the history.
type JobPage struct {
	// After is the Next of the page before.
	After string
	Limit int
	// Effort is the most entries to look at; 0 means any number.
	Effort int
}

// FindJobs returns the newest jobs that pass a filter and are within the retention.
func (l Ledger) FindJobs(ctx context.Context, f JobFilter, page JobPage, now time.Time) (found Page[job.Job], _ error) {
	if page.After == "" && !f.Until.IsZero() {
		page.After = job.IDAt(f.Until)
	}
	collection := "history"
	if f.Table != "" {
		collection = "jobs/" + string(f.Table)
	}
	var seen int
	var last string
	first := state.Page{After: page.After, Limit: min(2*page.Limit+1, pageSize), Descending: true}
	for item, err := range l.items(ctx, collection, first) {
		if err != nil || item.ID < job.IDAt(f.Since) {
			return found, err
		}
		seen++
		effortSpent := page.Effort > 0 && seen > page.Effort
		if len(found.Items) >= page.Limit || effortSpent {
			found.Next = last
			break
		}
		j, err := l.jobOf(ctx, item, f)
		if err != nil {
			return found, err
		}
		last = item.ID
		if j.ID != "" && f.admits(entryOf(j)) && expiryOf(&j).After(now) {
			found.Items = append(found.Items, j)
		}
	}
	return found, nil
}

// jobOf reads the job of an item, unless its entry rules it out.
func (l Ledger) jobOf(ctx context.Context, item state.Item, f JobFilter) (job.Job, error) {
	if f.Table != "" {
		return decode[job.Job](item)
	}
	entry, err := decode[historyEntry](item)
	if err != nil || !f.mayAdmit(entry) {
		return job.Job{}, err
	}
	return l.Job(entry.Table, entry.ID).Get(ctx)
}
