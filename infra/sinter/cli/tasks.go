package cli

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"sinter/shared/bytesize"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
)

// taskStatus is the latest decision on one task of one table.
type taskStatus struct {
	Table    names.Table    `json:"table"`
	Task     job.Kind       `json:"task"`
	At       time.Time      `json:"at"`
	Verdict  ledger.Verdict `json:"verdict"`
	Reason   string         `json:"reason"`
	Next     time.Time      `json:"next,omitzero"`
	Failures int            `json:"failures"`
}

// jobSummary is a job without its inner workings.
type jobSummary struct {
	ID          string          `json:"id"`
	Table       names.Table     `json:"table"`
	Task        job.Kind        `json:"task"`
	Trigger     string          `json:"trigger"`
	Status      job.Status      `json:"status"`
	Started     time.Time       `json:"started"`
	Finished    time.Time       `json:"finished,omitzero"`
	Chunks      int             `json:"chunks"`
	Before      job.Files       `json:"before"`
	After       job.Files       `json:"after"`
	DeleteFiles job.DeleteFiles `json:"delete_files"`
	Snapshots   []string        `json:"snapshots"`
	Notes       []string        `json:"notes"`
	*cleanupSummary
}

type cleanupSummary struct {
	ExpiredSnapshots int `json:"expired_snapshots"`
	// Files are those that were found dead or, by a purge, deleted.
	Files     tally     `json:"files"`
	DryRun    bool      `json:"dry_run"`
	NotBefore time.Time `json:"not_before,omitzero"`
}

func (j jobSummary) outcome() string {
	switch c := j.cleanupSummary; {
	case j.Task == job.Manifests:
		return fmt.Sprintf("%d -> %d manifests", j.Before.Count, j.After.Count)
	case j.Task == job.Lifecycle:
		return fmt.Sprintf("%d -> %d rows, %d -> %d files", j.Before.Rows, j.After.Rows, j.Before.Count, j.After.Count)
	case j.DeleteFiles != job.DeleteFiles{}:
		return fmt.Sprintf("%d -> %d files, %d -> %d delete files", j.Before.Count, j.After.Count, j.DeleteFiles.Removed, j.DeleteFiles.Added)
	case c == nil:
		return fmt.Sprintf("%d -> %d files, %s -> %s", j.Before.Count, j.After.Count, bytesize.Format(j.Before.Bytes), bytesize.Format(j.After.Bytes))
	case j.Status == job.Running && c.NotBefore.After(time.Now()):
		return "waits until " + c.NotBefore.Local().Format(time.DateTime)
	case j.Task == job.Purge:
		return "deleted " + describeAmount(c.Files.Amount)
	}
	text := "found " + describeAmount(j.Files.Amount)
	if j.Task == job.Expiry {
		text = english.Plural(j.ExpiredSnapshots, "snapshot", "") + ", " + text
	}
	if j.DryRun {
		text += ", as a dry run"
	}
	return text
}

type taskListing struct {
	Decisions []taskStatus `json:"decisions"`
	Jobs      []jobSummary `json:"jobs"`
}

func (a *app) tasksCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "tasks [DB[.TABLE]]",
		Short: "Show why each task last ran or did not, and the recent jobs",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			listing, err := a.listTasks(cmd.Context(), args, limit)
			switch {
			case err != nil:
				return err
			case a.settings.JSON:
				return a.printJSON(listing)
			}
			a.printTasks(listing)
			return nil
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 20, "most jobs to show")
	return cmd
}

// listTasks reads only the state, so that it works while the catalog is down and for dropped tables.
func (a *app) listTasks(ctx context.Context, args []string, limit int) (taskListing, error) {
	listing := taskListing{Decisions: []taskStatus{}, Jobs: []jobSummary{}}
	readings := [][]string{nil}
	l, err := a.openLedger(ctx)
	if err == nil && len(args) > 0 {
		readings, err = a.readings(args[0])
	}
	if err != nil {
		return listing, err
	}
	keep := func(table names.Table) bool {
		parts := table.Parts()
		return slices.ContainsFunc(readings, func(r []string) bool { return slices.Equal(r, parts[:min(len(r), len(parts))]) })
	}
	tables, err := knownTables(ctx, l, keep)
	if err != nil {
		return listing, err
	}
	for _, t := range tables {
		for _, kind := range job.Tasks {
			if task := t.Task(kind); task.Decision.Verdict != "" {
				d := task.Decision
				listing.Decisions = append(listing.Decisions, taskStatus{t.Name, kind, d.At, d.Verdict, d.Reason, d.Next, task.Failures})
			}
		}
	}
	jobs := l.Jobs(ctx, keep)
	if len(tables) == 1 && slices.Equal(tables[0].Name.Parts(), readings[0]) {
		jobs = l.TableJobs(ctx, tables[0].Name)
	}
	if listing.Jobs, err = summarize(jobs, limit); err == nil && len(args) > 0 && len(tables)+len(listing.Jobs) == 0 && a.settings.Catalog != "" {
		_, err = a.resolve(ctx, args[0], aTable|aDatabase) // tell a typo from a table with no history
	}
	return listing, err
}

func knownTables(ctx context.Context, l ledger.Ledger, keep func(names.Table) bool) (known []ledger.Table, _ error) {
	databases, err := l.Databases(ctx)
	if err != nil {
		return nil, err
	}
	for _, db := range databases {
		tables, err := l.Tables(ctx, db)
		if err != nil {
			return nil, err
		}
		known = append(known, slices.DeleteFunc(tables, func(t ledger.Table) bool { return !keep(t.Name) })...)
	}
	return known, nil
}

func summarize(jobs iter.Seq2[job.Job, error], limit int) ([]jobSummary, error) {
	summaries := []jobSummary{}
	for j, err := range jobs {
		if err != nil || len(summaries) >= limit {
			return summaries, err
		}
		before, after := j.Committed()
		var cleanup *cleanupSummary
		if c := j.Cleanup; c != nil {
			cleanup = &cleanupSummary{c.Expired, tally{}.plus(j.Found()), c.DryRun, c.NotBefore}
		}
		summaries = append(summaries, jobSummary{j.ID, j.Table, j.Kind, j.Trigger, j.Status, j.Started, j.Finished, len(j.Chunks),
			before, after, j.DeleteFiles, append([]string{}, j.Snapshots...), append([]string{}, j.Notes()...), cleanup})
	}
	return summaries, nil
}

func (a *app) printTasks(listing taskListing) {
	if len(listing.Decisions)+len(listing.Jobs) == 0 {
		a.say("No tasks yet. 'sinter run' and 'sinter serve' record them.")
	}
	clock := func(t time.Time) string { return t.Local().Format(time.DateTime) }
	var decisions, jobs [][]string
	for _, d := range listing.Decisions {
		if !d.Next.IsZero() {
			d.Reason += "; next at " + clock(d.Next)
		}
		decisions = append(decisions, []string{string(d.Table), string(d.Task), clock(d.At), string(d.Verdict), d.Reason})
	}
	for _, j := range listing.Jobs {
		took := "-"
		if !j.Finished.IsZero() {
			took = j.Finished.Sub(j.Started).Round(100 * time.Millisecond).String()
		}
		jobs = append(jobs, []string{clock(j.Started), string(j.Table), string(j.Task), j.Trigger, string(j.Status), took, j.outcome(), strings.Join(j.Notes, "; ")})
	}
	if decisions != nil {
		a.printTable([]string{"TABLE", "TASK", "EVALUATED", "VERDICT", "REASON"}, decisions)
	}
	if decisions != nil && jobs != nil {
		a.say("")
	}
	if jobs != nil {
		a.printTable([]string{"STARTED", "TABLE", "TASK", "TRIGGER", "STATUS", "TOOK", "RESULT", "NOTES"}, jobs)
	}
}
