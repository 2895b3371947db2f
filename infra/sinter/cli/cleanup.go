package cli

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"sinter/infra/sinter/host"
	"sinter/shared/age"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/levels"
	"sinter/shared/names"
	"sinter/shared/policy"
)

const maxConcurrentDeletes = 64

// cleanupFlags are those of expire, orphans, manifests and lifecycle.
type cleanupFlags struct {
	olderThan, grace, inventory string
	retainLast, deletes         int
	dryRun, yes, submit         bool
}

func (a *app) expireCommand() *cobra.Command {
	cmd, f := a.cleanupCommand(job.Expiry, "Remove old snapshots and delete the files that only they use, now")
	cmd.Example = `  sinter expire sales.orders --dry-run
  sinter expire sales.orders --older-than 7d --retain-last 10 --yes`
	cmd.Flags().StringVar(&f.olderThan, "older-than", "", "expire snapshots older than this `AGE|TIMESTAMP` (default: policy's before-days)")
	cmd.Flags().IntVar(&f.retainLast, "retain-last", 0, "keep at least `N` snapshots of each branch (default: policy's retain-last)")
	return cmd
}

func (a *app) orphansCommand() *cobra.Command {
	cmd, f := a.cleanupCommand(job.Orphans, "Delete the files in a table's folders that no snapshot uses, now")
	cmd.Example = `  sinter orphans sales.orders --dry-run
  sinter orphans sales.orders --older-than 7d --yes`
	cmd.Flags().StringVar(&f.olderThan, "older-than", "", "delete only files older than this `AGE|TIMESTAMP`, at least 24h (default: policy's orphans.min-age-hours)")
	cmd.Flags().StringVar(&f.inventory, "inventory", "", "read the S3 Inventory report with this manifest.json `LOCATION` in place of listing")
	return cmd
}

func (a *app) manifestsCommand() *cobra.Command {
	cmd, _ := a.cleanupCommand(job.Manifests, "Rewrite a table's small manifests into few, clustered by partition, now")
	cmd.Flags().Lookup("yes").Hidden = true // it never asks, but scripts pass it to all three
	return cmd
}

func (a *app) cleanupCommand(kind job.Kind, short string) (*cobra.Command, *cleanupFlags) {
	f := &cleanupFlags{}
	cmd := &cobra.Command{
		Use: string(kind) + " DB.TABLE", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch given := cmd.Flags().Changed; {
			case given("retain-last") && f.retainLast < 1:
				return usagef("--retain-last must be at least 1")
			case given("max-concurrent-deletes") && f.deletes < 1:
				return usagef("--max-concurrent-deletes must be at least 1")
			case given("older-than") && f.olderThan == "":
				return usagef("--older-than is empty; give an age such as 3d, or a timestamp")
			}
			return a.cleanUp(cmd.Context(), kind, args[0], *f)
		},
	}
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print what would be done and change nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask; required without a terminal")
	cmd.Flags().BoolVar(&f.submit, "submit", false, submitUsage)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "submit")
	cmd.Flags().StringVar(&f.grace, "grace", "0s", "leave dead files for this `AGE`; 'sinter run' or 'serve' then deletes them")
	cmd.Flags().IntVar(&f.deletes, "max-concurrent-deletes", 0, "delete at most `N` batches of 1,000 files at once (default: policy's max-concurrency)")
	return cmd, f
}

func (a *app) cleanUp(ctx context.Context, kind job.Kind, name string, f cleanupFlags) error {
	grace, err := age.Parse(f.grace)
	if err != nil {
		return usagef("--grace: %w", err)
	}
	found, err := a.resolve(ctx, name, aTable)
	if err != nil {
		return err
	}
	l, err := a.openLedger(ctx)
	if err != nil {
		return err
	}
	p, err := levels.Resolve(ctx, l, a.catalog, found.table)
	if err != nil {
		return err
	}
	request := evaluate.Request{
		Table: found.table.Name, Mode: due.Manual, Trigger: "manual",
		Order: job.Order{Grace: &grace, RetainLast: f.retainLast, Inventory: policy.Unquote(f.inventory), Lanes: min(f.deletes, maxConcurrentDeletes)},
	}
	request.OlderThan, err = cutoff(p, f.olderThan)
	if err != nil {
		return err
	}
	request.Confirm, err = a.confirmer(ctx, kind, request.Table, f)
	if err != nil {
		return err
	}
	if f.submit {
		return a.submit(ctx, found.table, kind, request.Order, request.Confirm)
	}
	o, err := a.startOneOff(ctx, host.Config{Workers: runtime.GOMAXPROCS(0), Deleters: request.Lanes}, f.dryRun)
	if err != nil {
		return err
	}
	return a.finish(o.attend(ctx, kind, request))
}

// confirmer returns what asks before a task removes anything, or nil for one that removes nothing.
func (a *app) confirmer(ctx context.Context, kind job.Kind, table names.Table, f cleanupFlags) (func(plan string) error, error) {
	what, question := "files", "Deleted files cannot be brought back. Go on?"
	switch kind {
	case job.Manifests:
		return nil, nil
	case job.Lifecycle:
		what, question = "rows", "Once their snapshots expire, the rows cannot be brought back. Go on?"
	}
	if !f.dryRun && !f.yes && !onTerminal() {
		return nil, fmt.Errorf("%s deletes %s, and there is no terminal to ask on; look with --dry-run, then pass --yes", kind, what)
	}
	// Another state store may hold another retention.
	state, _ := a.stateURI()
	a.note("%s: policy is from the table and %s", table, state)
	return func(plan string) error {
		a.note("%s: %s", table, plan)
		if f.yes {
			return nil
		}
		return a.ask(ctx, question)
	}, nil
}

// cutoff reads --older-than in the table's time zone. It returns zero for no text.
func cutoff(p policy.Policy, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	zone, err := p.Zone()
	if err != nil {
		return time.Time{}, err
	}
	at, err := age.Cutoff(text, time.Now(), zone)
	if err != nil {
		err = usagef("--older-than: %w", err)
	}
	return at, err
}
