package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sinter/shared/bytesize"
	"sinter/shared/ledger"
	"sinter/shared/names"
)

func (a *app) deletionsCommand() *cobra.Command {
	var limit int
	var match string
	cmd := &cobra.Command{
		Use:     "deletions DB.TABLE",
		Short:   "List the files that sinter deleted in the last 30 days, and why",
		Example: "  sinter deletions sales.orders --match day=2026-01-15",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			found, more, err := a.listDeletions(cmd.Context(), args[0], match, limit)
			switch {
			case err != nil:
				return err
			case a.settings.JSON:
				return a.printJSON(map[string]any{"deletions": found, "more": more})
			}
			a.printDeletions(found)
			if more {
				a.note("There are more; --limit 0 lists all.")
			}
			return nil
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 100, "most files to show; 0 for all")
	cmd.Flags().StringVar(&match, "match", "", "show only files whose location, reason or job holds this `TEXT`")
	return cmd
}

// listDeletions needs the catalog only to tell a typo from a table with no deletions, so it works for dropped tables.
func (a *app) listDeletions(ctx context.Context, name, match string, limit int) (found []ledger.Deletion, more bool, _ error) {
	readings, err := a.readings(name)
	if err != nil {
		return nil, false, err
	}
	l, err := a.openLedger(ctx)
	if err != nil {
		return nil, false, err
	}
	found = []ledger.Deletion{}
	known := false
	for _, parts := range readings {
		for d, err := range l.Deletions(ctx, names.NewTable(parts...)) {
			known = true
			if err != nil {
				return nil, false, err
			}
			if !strings.Contains(d.Location+"\n"+string(d.Reason)+"\n"+d.Job, match) {
				continue
			}
			if limit > 0 && len(found) == limit {
				return found, true, nil
			}
			found = append(found, d)
		}
	}
	if !known && a.settings.Catalog != "" {
		_, err = a.resolve(ctx, name, aTable)
	}
	return found, false, err
}

func (a *app) printDeletions(found []ledger.Deletion) {
	if len(found) == 0 {
		a.say("No such deletion is on record.")
		return
	}
	var rows [][]string
	for _, d := range found {
		rows = append(rows, []string{d.At.Local().Format(time.DateTime), string(d.Reason), bytesize.Format(d.Size), d.Location})
	}
	a.printTable([]string{"DELETED", "REASON", "SIZE", "FILE"}, rows)
}
