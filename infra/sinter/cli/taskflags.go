package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"sinter/shared/age"
	"sinter/shared/flow/tasks/task"
	"sinter/shared/job"
	"sinter/shared/policy"
)

const (
	maxConcurrentDeletes = 64
	// noGrace has a command delete at its end, as Spark's procedures do.
	noGrace = "0s"
)

// taskFlags are the flags of a task's command, as they were typed. Each command has only some of them.
type taskFlags struct {
	dryRun, submit, yes bool

	grace, olderThan, inventory string
	retainLast, deletes         int

	strategy, sortOrder, branch, where string
	options                            []string
}

func (f *taskFlags) register(t task.Task, set *pflag.FlagSet) {
	f.grace = noGrace
	set.BoolVar(&f.dryRun, "dry-run", false, "print what would be done and change nothing")
	set.BoolVar(&f.submit, "submit", false, submitUsage)
	for _, flag := range t.Command.Flags {
		name, usage := string(flag.Name), flag.Usage
		switch flag.Name {
		case task.Yes:
			set.BoolVarP(&f.yes, name, "y", false, usage)
		case task.Grace:
			set.StringVar(&f.grace, name, noGrace, usage)
		case task.ConcurrentDeletes:
			set.IntVar(&f.deletes, name, 0, usage)
		case task.OlderThan:
			set.StringVar(&f.olderThan, name, "", usage)
		case task.RetainLast:
			set.IntVar(&f.retainLast, name, 0, usage)
		case task.Inventory:
			set.StringVar(&f.inventory, name, "", usage)
		case task.Strategy:
			set.StringVar(&f.strategy, name, "", usage)
		case task.SortOrder:
			set.StringVar(&f.sortOrder, name, "", usage)
		case task.Branch:
			set.StringVar(&f.branch, name, "", usage)
		case task.Where:
			set.StringVar(&f.where, name, "", usage)
		case task.Option:
			set.StringArrayVar(&f.options, name, nil, usage)
		}
		set.Lookup(name).Hidden = flag.Hidden
	}
}

// order reads all but --older-than, which needs the table's time zone.
func (f *taskFlags) order(command task.Command, set *pflag.FlagSet) (job.Order, error) {
	order := job.Order{
		Lanes:      min(f.deletes, maxConcurrentDeletes),
		RetainLast: f.retainLast,
		Inventory:  policy.Unquote(f.inventory),
		Strategy:   strings.ReplaceAll(strings.ToLower(policy.Unquote(f.strategy)), "-", ""),
		SortOrder:  strings.Trim(f.sortOrder, " '"),
		Branch:     strings.Trim(policy.Unquote(f.branch), "`"),
		Where:      f.where,
	}
	given := func(name task.FlagName) bool { return set.Changed(string(name)) }
	switch {
	case given(task.RetainLast) && f.retainLast < 1:
		return order, usagef("--retain-last must be at least 1")
	case given(task.ConcurrentDeletes) && f.deletes < 1:
		return order, usagef("--max-concurrent-deletes must be at least 1")
	case given(task.OlderThan) && f.olderThan == "":
		return order, usagef("--older-than is empty; give an age such as 3d, or a timestamp")
	case given(task.Branch) && order.Branch == "":
		return order, usagef("--branch is empty; name a branch, or leave the flag out for main")
	case !slices.Contains([]string{"", "binpack", "sort", "zorder"}, order.Strategy):
		return order, usagef("unknown --strategy %q; use binpack, sort or zorder", order.Strategy)
	case order.SortOrder != "" && order.Strategy == "binpack":
		return order, usagef("--sort-order needs --strategy sort or zorder")
	}
	grace, err := age.Parse(f.grace)
	if err != nil {
		return order, usagef("--grace: %w", err)
	}
	order.Grace = &grace
	if given(task.Option) {
		order.Options, err = parseOptions(f.options, command.CheckOptions)
	}
	return order, err
}

func parseOptions(pairs []string, check func(map[string]string) error) (map[string]string, error) {
	typed, err := parsePairs("--option", pairs)
	if err != nil {
		return nil, err
	}
	options := map[string]string{}
	for name, value := range typed {
		options[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = policy.Unquote(value)
	}
	if err := check(options); err != nil {
		return nil, usageError{err}
	}
	return options, nil
}
