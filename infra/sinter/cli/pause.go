package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"sinter/shared/ledger"
	"sinter/shared/names"
)

func (a *app) pauseCommand(name, short string, pause bool) *cobra.Command {
	return &cobra.Command{
		Use: name + " [DB[.TABLE]]", Short: short, Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := a.openLedger(cmd.Context())
			var scope string
			if err == nil && len(args) > 0 {
				scope, err = a.pauseScope(cmd.Context(), l, args[0])
			}
			if err != nil {
				return err
			}
			pauses, err := l.SetPaused(cmd.Context(), scope, pause, time.Now())
			switch holding := pauses.Holding(scope); {
			case err != nil:
				return err
			case a.settings.JSON:
				return a.printJSON(map[string]any{"name": scope, "paused": holding != ""})
			case holding != "":
				a.say("%s: %s", cmp.Or(scope, "the catalog"), holding)
			default:
				a.say("%s: not paused", cmp.Or(scope, "the catalog"))
			}
			return nil
		},
	}
}

// pauseScope needs the catalog only for a name that is not paused, so that a dropped table can be resumed.
func (a *app) pauseScope(ctx context.Context, l ledger.Ledger, text string) (string, error) {
	readings, err := a.readings(text)
	if err != nil {
		return "", err
	}
	pauses, err := l.Pauses().Get(ctx)
	if err != nil {
		return "", err
	}
	for _, parts := range readings {
		if name := string(names.NewDatabase(parts...)); !pauses[name].IsZero() {
			return name, nil
		}
	}
	found, err := a.resolve(ctx, text, aTable|aDatabase)
	if found.table != nil {
		return string(found.table.Name), err
	}
	return string(found.db), err
}
