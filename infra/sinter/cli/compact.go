package cli

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sinter/infra/sinter/host"
	"sinter/shared/binpack"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/policy"
)

func (a *app) compactCommand() *cobra.Command {
	request := evaluate.Request{Mode: due.Manual, Trigger: "manual", Order: job.Order{Grace: new(time.Duration(0))}}
	var options []string
	var submit bool
	cmd := &cobra.Command{
		Use:   "compact DB.TABLE",
		Short: "Merge a table's small files, apply its deletes and split its oversized files, now",
		Long: "Merge a table's small files, apply its deletes and split its oversized files, whether or not policy enables compaction.\n\n" +
			"--option takes the names of Spark's rewrite_data_files; the defaults come from policy:\n  " + strings.Join(binpack.OptionNames(), "\n  "),
		Example: `  sinter compact sales.orders --dry-run
  sinter compact sales.orders --where "day >= '2026-01-01'" --option target-file-size-bytes=256MB`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			request.Strategy = strings.ReplaceAll(strings.ToLower(policy.Unquote(request.Strategy)), "-", "")
			if !slices.Contains([]string{"", "binpack", "sort", "zorder"}, request.Strategy) {
				return usagef("unknown --strategy %q; use binpack, sort or zorder", request.Strategy)
			}
			request.SortOrder = strings.Trim(request.SortOrder, " '")
			if request.SortOrder != "" && request.Strategy == "binpack" {
				return usagef("--sort-order needs --strategy sort or zorder")
			}
			request.Options, err = parseOptions(options)
			if err != nil {
				return err
			}
			request.Branch = strings.Trim(policy.Unquote(request.Branch), "`")
			if request.Branch == "" && cmd.Flags().Changed("branch") {
				return usagef("--branch is empty; name a branch, or leave the flag out for main")
			}
			return a.compact(cmd.Context(), args[0], request, submit)
		},
	}
	cmd.Flags().StringVar(&request.Strategy, "strategy", "", "binpack, sort or zorder (default: policy's strategy)")
	cmd.Flags().StringVar(&request.SortOrder, "sort-order", "", "sort by this `ORDER`, such as 'id DESC NULLS LAST, name' or 'zorder(a, b)'")
	cmd.Flags().StringVar(&request.Branch, "branch", "", "compact this branch, by its `NAME`, in place of main")
	cmd.Flags().StringVar(&request.Where, "where", "", "rewrite only files that may hold rows matching `EXPR`; no row is dropped")
	cmd.Flags().StringArrayVar(&options, "option", nil, "an option as `K=V`; repeatable")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "print the plan and change nothing")
	cmd.Flags().BoolVar(&submit, "submit", false, submitUsage)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "submit")
	return cmd
}

func parseOptions(pairs []string) (map[string]string, error) {
	typed, err := parsePairs("--option", pairs)
	options := map[string]string{}
	for name, value := range typed {
		options[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = policy.Unquote(value)
	}
	if err == nil {
		err = binpack.CheckOverrides(options)
		if err != nil {
			err = usageError{err}
		}
	}
	return options, err
}

func (a *app) compact(ctx context.Context, name string, request evaluate.Request, submit bool) error {
	found, err := a.resolve(ctx, name, aTable)
	if err != nil {
		return err
	}
	if submit {
		return a.submit(ctx, found.table, job.Compaction, request.Order, nil)
	}
	workers, err := strconv.Atoi(request.Options["max-concurrent-file-group-rewrites"])
	if err != nil {
		workers = runtime.GOMAXPROCS(0)
	}
	request.Table = found.table.Name
	o, err := a.startOneOff(ctx, host.Config{Workers: workers}, request.DryRun)
	if err != nil {
		return err
	}
	return a.finish(o.attend(ctx, job.Compaction, request))
}
