package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sinter/shared/age"
	"sinter/shared/flow/tasks"
	"sinter/shared/job"
	"sinter/shared/ledger"
	"sinter/shared/names"
)

type historyFlags struct {
	limit           int
	kinds, statuses []string
	since, until    string
}

func (a *app) tasksCommand() *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:     "tasks [DB[.TABLE]]",
		Short:   "Show when each task last ran and why it does or does not run next, and the recent jobs",
		Example: "  sinter tasks sales.orders\n  sinter tasks --status failed,partial --since 3h",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			filter, err := f.filter(time.Now())
			if err != nil {
				return usageError{err}
			}
			listing, err := a.listTasks(cmd.Context(), args, filter, f.limit)
			switch {
			case err != nil:
				return err
			case a.settings.JSON:
				return a.printJSON(listing)
			}
			a.printTasks(listing, len(f.kinds)+len(f.statuses)+len(f.since)+len(f.until) > 0)
			return nil
		},
	}
	cmd.Flags().IntVar(&f.limit, "limit", 20, "most jobs to show")
	cmd.Flags().StringSliceVar(&f.kinds, "kind", nil, "only these `KINDS`: "+commaSeparated(tasks.JobKinds()))
	cmd.Flags().StringSliceVar(&f.statuses, "status", nil, "only jobs with these `STATUSES`: "+commaSeparated(job.Statuses))
	cmd.Flags().StringVar(&f.since, "since", "", "only jobs started after this `AGE|TIMESTAMP`")
	cmd.Flags().StringVar(&f.until, "until", "", "only jobs started before this `AGE|TIMESTAMP`")
	return cmd
}

func commaSeparated[T ~string](values []T) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return strings.Join(texts, ", ")
}

func (f historyFlags) filter(now time.Time) (filter ledger.JobFilter, err error) {
	filter.Kinds, err = tasks.ParseJobKinds(f.kinds)
	if err != nil {
		return filter, err
	}
	filter.Statuses, err = job.ParseStatuses(f.statuses)
	if err != nil {
		return filter, err
	}
	if f.since != "" {
		filter.Since, err = age.Cutoff(f.since, now, time.Local)
		if err != nil {
			return filter, err
		}
	}
	if f.until != "" {
		filter.Until, err = age.Cutoff(f.until, now, time.Local)
	}
	return filter, err
}

// listTasks reads only the state, so that it works while the catalog is down and for dropped tables.
func (a *app) listTasks(ctx context.Context, args []string, filter ledger.JobFilter, limit int) (taskListing, error) {
	listing := taskListing{Decisions: []taskStatus{}, Jobs: []jobSummary{}}
	readings := [][]string{nil}
	l, err := a.openLedger(ctx)
	if err == nil && len(args) > 0 {
		readings, err = a.readings(args[0])
	}
	if err != nil {
		return listing, err
	}
	filter.Tables = func(table names.Table) bool {
		parts := table.Parts()
		return slices.ContainsFunc(readings, func(r []string) bool { return slices.Equal(r, parts[:min(len(r), len(parts))]) })
	}
	tables, err := knownTables(ctx, l, filter.Tables)
	if err != nil {
		return listing, err
	}
	if len(tables) == 1 && slices.Equal(tables[0].Name.Parts(), readings[0]) {
		filter.Table = tables[0].Name
	}
	// A status and a time belong to jobs, so those filters leave the tasks' standing out.
	if filter.Statuses == nil && filter.Since.IsZero() && filter.Until.IsZero() {
		listing.addDecisions(tables, filter.Kinds)
	}
	found, err := l.FindJobs(ctx, filter, ledger.JobPage{Limit: max(limit, 0)}, time.Now())
	for _, j := range found.Items {
		listing.Jobs = append(listing.Jobs, summarize(j, a.settings.prices))
	}
	listing.More = found.Next != ""
	if err == nil && len(args) > 0 && len(tables)+len(listing.Jobs) == 0 && a.settings.Catalog != "" {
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
		tables, err := l.Tables(ctx, db.Name)
		if err != nil {
			return nil, err
		}
		known = append(known, slices.DeleteFunc(tables, func(t ledger.Table) bool { return !keep(t.Name) })...)
	}
	return known, nil
}
