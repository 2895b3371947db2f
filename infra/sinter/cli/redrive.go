package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"sinter/shared/flow"
	"sinter/shared/handlers/oncommit"
	"sinter/shared/job"
	"sinter/shared/names"
	"sinter/shared/queue"
)

// letter is a dead letter, and what became of it.
type letter struct {
	Queue   string      `json:"queue"`
	Table   names.Table `json:"table,omitempty"`
	Job     string      `json:"job,omitempty"`
	Outcome string      `json:"outcome"`
}

func (a *app) redriveCommand() *cobra.Command {
	var dryRun, discard bool
	var limit int
	cmd := &cobra.Command{
		Use: "redrive", Short: "Try the messages in the dead-letter queue again", Args: cobra.NoArgs,
		Long: "Try the messages in the dead-letter queue again, once their cause is mended.\n" +
			"The files of a chunk that kept killing its worker go back into the table's next round.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.openRemote(cmd.Context())
			if err != nil {
				return err
			}
			letters := []letter{}
			var failures error
			err = queue.EachDead(cmd.Context(), r.queues, limit, func(d queue.Delivery) bool {
				l := letter{Queue: "event", Outcome: "kept"}
				if m, err := queue.Decode(d.Body); err == nil {
					l.Queue = string(m.Queue)
					l.Table = m.Table
					l.Job = m.Job
				}
				var err error
				if discard {
					l.Outcome = "discarded"
				} else if !dryRun {
					l.Outcome, err = r.redrive(cmd.Context(), d.Body)
				}
				if err != nil {
					l.Outcome = "kept: " + job.Shorten(err.Error())
					failures = errors.New("some letters were kept; --discard removes them")
				}
				letters = append(letters, l)
				return !dryRun && err == nil
			})
			return errors.Join(err, failures, a.printLetters(letters))
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list them and change nothing")
	cmd.Flags().BoolVar(&discard, "discard", false, "remove them untried; the sweep makes up for a lost message")
	cmd.Flags().IntVar(&limit, "limit", 1000, "most letters to take")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "discard")
	return cmd
}

func (r remote) redrive(ctx context.Context, body string) (outcome string, _ error) {
	m, err := queue.Decode(body)
	if err != nil || !slices.Contains(queue.Names, m.Queue) { // Lambda keeps the events that oncommit failed on as they came
		return "handled", oncommit.Handler{Flow: r.Flow, Debounce: flow.DefaultDebounce}.Handle(ctx, []byte(body))
	}
	return "sent again", r.Queue.Send(ctx, m.Queue, m, 0)
}

func (a *app) printLetters(letters []letter) error {
	if a.settings.JSON {
		return a.printJSON(map[string]any{"letters": letters})
	}
	var rows [][]string
	for _, l := range letters {
		rows = append(rows, []string{l.Queue, string(l.Table), l.Job, l.Outcome})
	}
	if rows != nil {
		a.printTable([]string{"QUEUE", "TABLE", "JOB", "OUTCOME"}, rows)
	}
	a.say("%s.", english.Plural(len(letters), "dead letter", ""))
	return nil
}
