package cli

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"sinter/shared/policy"
)

// policyChange is keys to set, with canonical values, and keys to remove.
type policyChange struct {
	Set    map[string]string `json:"set,omitempty"`
	Remove []string          `json:"unset,omitempty"`
}

func (a *app) policyChangeCommands(scope *policyScope) []*cobra.Command {
	var updateProperty bool
	command := func(use, short string, parse func([]string) (policyChange, error)) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MinimumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			change, err := parse(args)
			if err != nil {
				return err
			}
			if err := a.openScope(cmd, scope); err != nil {
				return err
			}
			return a.changePolicy(cmd.Context(), scope, change, updateProperty)
		}}
		cmd.Flags().BoolVar(&updateProperty, "update-property", false, "where an Iceberg property overrides the stored value, change the property too")
		return cmd
	}
	set := command("set KEY=VALUE...", "Store values; a key may be shortened to any ending that only it has", parseSet)
	set.Example = "  sinter policy set --database sales written.enable=enable target-file-size-bytes=256MB"
	return []*cobra.Command{set, command("unset KEY...", "Remove stored values, so that they are inherited again", parseUnset)}
}

// parseSet refuses all of a command if any of it is invalid.
func parseSet(args []string) (policyChange, error) {
	change := policyChange{Set: map[string]string{}}
	for _, arg := range rejoinPairs(args) {
		key, text, ok := strings.Cut(arg, "=")
		if !ok {
			return change, usagef("%q has no value; write KEY=VALUE, with quotes around a value that has spaces", arg)
		}
		d, err := policy.Lookup(key)
		if err != nil {
			return change, err
		}
		if change.Set[string(d.Key)], err = d.Canonical(text); err != nil {
			return change, err
		}
	}
	return change, nil
}

// rejoinPairs undoes the shell's splitting of KEY = VALUE.
func rejoinPairs(args []string) (pairs []string) {
	for _, arg := range args {
		last := len(pairs) - 1
		if last >= 0 && (strings.HasPrefix(arg, "=") || strings.HasSuffix(pairs[last], "=") && !strings.Contains(arg, "=")) {
			pairs[last] += arg
		} else {
			pairs = append(pairs, arg)
		}
	}
	return pairs
}

func parseUnset(args []string) (change policyChange, _ error) {
	for _, arg := range args {
		key, _, _ := strings.Cut(arg, "=")
		d, err := policy.Lookup(key)
		if err != nil {
			return change, err
		}
		change.Remove = append(change.Remove, string(d.Key))
	}
	return change, nil
}

func (a *app) changePolicy(ctx context.Context, s *policyScope, change policyChange, updateProperty bool) error {
	level := s.own()
	if err := s.ledger.ChangePolicy(ctx, level.Source, level.Name, change.Set, change.Remove, time.Now()); err != nil {
		return err
	}
	where := policy.Setting{Source: level.Source, Level: level.Name}.Origin()
	for _, d := range policy.Definitions {
		value, set := change.Set[string(d.Key)]
		if warning := d.Misplaced(level.Source); set && warning != "" {
			a.warn(warning)
		}
		switch {
		case a.settings.JSON:
		case set:
			a.say("%s: %s = %s", where, d.Key, value)
		case slices.Contains(change.Remove, string(d.Key)):
			a.say("%s: %s is unset", where, d.Key)
		}
	}
	if err := a.reconcileProperties(ctx, s, change, updateProperty); err != nil || !a.settings.JSON {
		return err
	}
	return a.printJSON(struct {
		Source policy.Source `json:"source"`
		Level  string        `json:"level,omitempty"`
		policyChange
	}{level.Source, level.Name, change})
}

// reconcileProperties tells of properties that beat the change, and offers to change them too.
func (a *app) reconcileProperties(ctx context.Context, s *policyScope, change policyChange, agreed bool) error {
	level, props := s.own(), policyChange{Set: map[string]string{}}
	var overriding []string
	for _, name := range slices.Sorted(maps.Keys(level.Properties)) {
		d, known := policy.PropertyKey(name)
		if !known {
			continue
		}
		current, err := d.Canonical(level.Properties[name])
		if value, set := change.Set[string(d.Key)]; set && (err != nil || value != current) {
			props.Set[name] = value
		} else if slices.Contains(change.Remove, string(d.Key)) {
			props.Remove = append(props.Remove, name)
		} else {
			continue
		}
		overriding = append(overriding, fmt.Sprintf("the %s property %s=%s overrides the stored policy", level.Source, name, level.Properties[name]))
	}
	if len(overriding) == 0 {
		return nil
	}
	if !agreed {
		a.warn(overriding...)
		if !a.confirm("Change the property too?") {
			a.note("Pass --update-property to change the property too.")
			return nil
		}
	}
	var err error
	if s.table == nil {
		err = a.catalog.UpdateDatabaseProperties(ctx, s.db, props.Set, props.Remove)
	} else {
		updates := []table.Update{table.NewSetPropertiesUpdate(props.Set), table.NewRemovePropertiesUpdate(append([]string{}, props.Remove...))}
		err = a.catalog.Commit(ctx, s.table, nil, updates)
	}
	if err != nil {
		return fmt.Errorf("the policy is stored, but the property may be unchanged: %w; run the command again", err)
	}
	a.note("The %s's properties were changed too.", level.Source)
	return nil
}

// confirm asks on a terminal, and takes no for an answer anywhere else.
func (a *app) confirm(question string) bool {
	if !isatty.IsTerminal(os.Stdin.Fd()) {
		return false
	}
	_, _ = fmt.Fprint(a.err, question, " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
