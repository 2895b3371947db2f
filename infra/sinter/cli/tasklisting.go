package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"sinter/shared/flow/tasks"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/usage"
)

type taskListing struct {
	Decisions []taskStatus `json:"decisions"`
	// Amplification is by table, where it is known.
	Amplification map[names.Table]float64 `json:"write_amplification,omitempty"`
	Jobs          []jobSummary            `json:"jobs"`
	More          bool                    `json:"more"`
}

// taskStatus is how one task of one table stands.
type taskStatus struct {
	Table    names.Table    `json:"table"`
	Task     job.Kind       `json:"task"`
	At       time.Time      `json:"at"`
	Verdict  ledger.Verdict `json:"verdict"`
	Reason   string         `json:"reason"`
	Next     time.Time      `json:"next,omitzero"`
	Failures int            `json:"failures"`
	Last     ledger.Ran     `json:"last,omitzero"`
}

// jobSummary is a job without its inner workings.
type jobSummary struct {
	ID          string                 `json:"id"`
	Table       names.Table            `json:"table"`
	Task        job.Kind               `json:"task"`
	Trigger     string                 `json:"trigger"`
	Status      job.Status             `json:"status"`
	Started     time.Time              `json:"started"`
	Finished    time.Time              `json:"finished,omitzero"`
	Seconds     float64                `json:"seconds"`
	Chunks      int                    `json:"chunks"`
	Before      job.Files              `json:"before"`
	After       job.Files              `json:"after"`
	DeleteFiles job.DeleteFiles        `json:"delete_files"`
	Snapshots   []string               `json:"snapshots"`
	Notes       []string               `json:"notes"`
	Policy      map[string]job.Setting `json:"policy,omitempty"`
	Usage       usage.Usage            `json:"usage"`
	Cost        float64                `json:"cost_usd"`
	*cleanupSummary
	result string
}

type cleanupSummary struct {
	ExpiredSnapshots int `json:"expired_snapshots"`
	// Files are those that were found dead or, by a purge, deleted.
	Files     tally     `json:"files"`
	DryRun    bool      `json:"dry_run"`
	NotBefore time.Time `json:"not_before,omitzero"`
}

func (l *taskListing) addDecisions(tables []ledger.Table, kinds []job.Kind) {
	l.Amplification = map[names.Table]float64{}
	for _, t := range tables {
		if t.Figures.Amplification != nil && kinds == nil {
			l.Amplification[t.Name] = *t.Figures.Amplification
		}
		for _, kind := range tasks.Kinds() {
			task := t.Task(kind)
			d := task.Decision
			if s := t.Submitted[kind]; s.Open() {
				d = ledger.Decision{At: s.Order.Began, Verdict: ledger.Wait, Reason: "submitted as " + s.ID + ": " + cmp.Or(s.Decision.Reason, "not started yet")}
			}
			wanted := kinds == nil || slices.Contains(kinds, kind)
			if wanted && d.Verdict != "" {
				l.Decisions = append(l.Decisions, taskStatus{t.Name, kind, d.At, d.Verdict, d.Reason, d.Next, task.Failures, task.Last})
			}
		}
	}
}

func summarize(j job.Job, prices usage.Prices) jobSummary {
	s := jobSummary{
		ID: j.ID, Table: j.Table, Task: j.Kind, Trigger: j.Trigger, Status: j.Status, Started: j.Started, Finished: j.Finished,
		Seconds: j.Took().Seconds(), Chunks: len(j.Chunks), DeleteFiles: j.DeleteFiles, Snapshots: append([]string{}, j.Snapshots...),
		Notes: append([]string{}, j.Notes()...), Policy: j.Policy, Usage: j.Usage, Cost: prices.Cost(j.Usage), result: tasks.Summary(j, time.Now()),
	}
	s.Before, s.After = j.Committed()
	if j.Cleanup != nil {
		s.cleanupSummary = &cleanupSummary{j.Cleanup.Expired, tally{}.plus(j.Found()), j.Cleanup.DryRun, j.Cleanup.NotBefore}
	}
	return s
}

func clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

func (a *app) printTasks(listing taskListing, filtered bool) {
	switch {
	case filtered && len(listing.Decisions)+len(listing.Jobs) == 0:
		a.say("No job matches.")
	case len(listing.Decisions)+len(listing.Jobs) == 0:
		a.say("No tasks yet. 'sinter run' and 'sinter serve' record them.")
	}
	var decisions, jobs [][]string
	for _, d := range listing.Decisions {
		if d.Failures > 0 && d.Verdict != ledger.Wait {
			d.Reason += " (" + english.Plural(d.Failures, "failure", "") + " in a row)"
		}
		decisions = append(decisions, []string{string(d.Table), string(d.Task), clock(d.Last.At), clock(d.Next), string(d.Verdict), d.Reason})
	}
	for _, j := range listing.Jobs {
		took := "-"
		if !j.Finished.IsZero() {
			took = fmt.Sprintf("%.1fs", j.Seconds)
		}
		jobs = append(jobs, []string{
			clock(j.Started), string(j.Table), string(j.Task), j.Trigger, string(j.Status),
			took, usage.Dollars(j.Cost), j.result, strings.Join(j.Notes, "; "),
		})
	}
	if decisions != nil {
		a.printTable([]string{"TABLE", "TASK", "LAST RAN", "NEXT DUE", "VERDICT", "REASON"}, decisions)
	}
	var amplified [][]string
	for _, table := range slices.Sorted(maps.Keys(listing.Amplification)) {
		amplified = append(amplified, []string{string(table), fmt.Sprintf("%.1f", listing.Amplification[table])})
	}
	if decisions != nil && amplified != nil {
		a.say("")
		a.printTable([]string{"TABLE", "WRITE AMPLIFICATION"}, amplified)
	}
	if decisions != nil && jobs != nil {
		a.say("")
	}
	if jobs != nil {
		a.printTable([]string{"STARTED", "TABLE", "TASK", "TRIGGER", "STATUS", "TOOK", "COST", "RESULT", "NOTES"}, jobs)
	}
	if listing.More {
		a.note("There may be older jobs; raise --limit to see them.")
	}
}
