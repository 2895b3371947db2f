package ledger

import (
	"context"
	"slices"
	"time"

	"sinter/shared/job"
	"sinter/shared/names"
	"sinter/shared/state"
	"sinter/shared/usage"
)

const (
	// Healthy is the least score of a table that needs nothing, and Unhealthy the least that is not urgent.
	Healthy, Unhealthy = 85, 60

	sampleEvery = 10 * time.Minute
	// resampleEvery gives a table that never changes a line on its chart.
	resampleEvery = 24 * time.Hour
)

// Counts are the size of a table, or of many.
type Counts struct {
	DataFiles   int64 `json:"data_files"`
	DeleteFiles int64 `json:"delete_files"`
	Bytes       int64 `json:"bytes"`
	Snapshots   int64 `json:"snapshots"`
}

// Figures are what `sinter check` would have said of a table at one time.
type Figures struct {
	At    time.Time `json:"at"`
	Score int       `json:"score"`
	Counts
	// Failed are the ids of the checks that failed.
	Failed []string `json:"failed,omitempty"`
	// Problem says why the table could not be loaded. The score is then 0, and the counts are older.
	Problem string `json:"problem,omitempty"`
}

// SampleDue reports whether new figures belong on the chart whose last point is sampled.
func SampleDue(sampled, now Figures) bool {
	changed := sampled.Counts != now.Counts || sampled.Score != now.Score
	return now.Problem == "" && (changed && now.At.Sub(sampled.At).Abs() >= sampleEvery || now.At.Sub(sampled.At) >= resampleEvery)
}

// AddSample stores a point of a table's chart.
func (l Ledger) AddSample(ctx context.Context, table names.Table, f Figures) error {
	return record[Figures](l, "figures/"+string(table), job.IDAt(f.At.Truncate(sampleEvery))).until(f.At.Add(Retention)).Set(ctx, f)
}

// Samples returns the points of a table's chart since a time, oldest first.
func (l Ledger) Samples(ctx context.Context, table names.Table, since time.Time) ([]Figures, error) {
	return collect(decoded[Figures](l.items(ctx, "figures/"+string(table), state.Page{After: job.IDAt(since), Limit: 1000})))
}

// Totals sum up many tables.
type Totals struct {
	Tables int `json:"tables"`
	// Unhealthy and Fair count the tables under each score, and Failing those with a failing task.
	Unhealthy int `json:"unhealthy"`
	Fair      int `json:"fair"`
	Failing   int `json:"failing"`
	Counts
	// Usage is that of the current month.
	Usage usage.Usage `json:"usage"`
}

// Plus returns the sum.
func (t Totals) Plus(u Totals) Totals {
	return Totals{
		t.Tables + u.Tables, t.Unhealthy + u.Unhealthy, t.Fair + u.Fair, t.Failing + u.Failing,
		Counts{t.DataFiles + u.DataFiles, t.DeleteFiles + u.DeleteFiles, t.Bytes + u.Bytes, t.Snapshots + u.Snapshots}, t.Usage.Plus(u.Usage),
	}
}

// Sum returns the totals of some tables.
func Sum(tables []Table, now time.Time) (sum Totals) {
	for _, t := range tables {
		one := Totals{Tables: 1, Counts: t.Figures.Counts, Usage: t.UsageIn(now)}
		switch f := t.Figures; {
		case f.At.IsZero():
		case f.Score < Unhealthy:
			one.Unhealthy = 1
		case f.Score < Healthy:
			one.Fair = 1
		}
		if t.Failing() {
			one.Failing = 1
		}
		sum = sum.Plus(one)
	}
	return sum
}

// Failing reports whether any task has failed lately, is backing off, or cannot be planned.
func (t *Table) Failing() bool {
	return slices.Contains(t.Figures.Failed, "recent-tasks") || slices.ContainsFunc(t.Kinds(), func(kind job.Kind) bool {
		task := t.Task(kind)
		return task.Failures > 0 || task.Decision.Verdict == Blocked
	})
}

func month(now time.Time) string { return now.UTC().Format("2006-01") }

// UsageIn returns what the table's jobs consumed in the month of now.
func (t *Table) UsageIn(now time.Time) usage.Usage {
	if t.Month != month(now) {
		return usage.Usage{}
	}
	return t.Usage
}

// Account takes note of a job that has ended.
func (t *Table) Account(j job.Job, now time.Time) {
	t.Usage, t.Month = t.UsageIn(now).Plus(j.Usage), month(now)
	if j.Failed() {
		t.Failed = now
	}
}

// SweepOverdue is well past the default schedule on both hosts.
const SweepOverdue = 20 * time.Minute

// Census is the totals of the catalog, as the last finished sweep found them.
type Census struct {
	At time.Time `json:"at"`
	Totals
}

// Census returns the one such record.
func (l Ledger) Census() Record[Census] { return record[Census](l, "catalog", "census") }
