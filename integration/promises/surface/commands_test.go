package surface

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The lines of a help page that name something.
var (
	commandLine = regexp.MustCompile(`^  (\S+) `)
	flagLine    = regexp.MustCompile(`^ +(?:(-\w), )?(--[\w-]+)( \S+)?  .*?(?:\(default (.*)\))?$`)
	optionLine  = regexp.MustCompile(`^  ([a-z.-]+)$`)
)

// hiddenFlags are on no help page. Even with --help, an unknown flag is refused.
var hiddenFlags = []string{
	"manifests --yes",
	"manifests -y",
	"lifecycle --grace 1h",
	"lifecycle --max-concurrent-deletes 1",
}

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	found := facts{}
	readHelp(r, found, nil)
	for _, typed := range hiddenFlags {
		r.run(0, strings.Fields(typed+" --help")...)
		found.add("sinter %s is accepted", typed)
	}
	found.keep(t, "commands")
}

// readHelp notes what the help page of a command offers, and goes on to its subcommands.
func readHelp(r *rig, found facts, command []string) {
	name := strings.Join(slices.Concat([]string{"sinter"}, command), " ")
	found.add("%s", name)
	page := r.run(0, slices.Concat(command, []string{"--help"})...)
	for paragraph := range strings.SplitSeq(string(page), "\n\n") {
		lines := strings.Split(paragraph, "\n")
		heading := lines[0]
		for _, line := range lines[1:] {
			switch {
			case strings.HasSuffix(heading, "Commands:"):
				if m := commandLine.FindStringSubmatch(line); m != nil {
					readHelp(r, found, slices.Concat(command, m[1:]))
				}
			case strings.HasSuffix(heading, "Flags:"):
				readFlag(found, name, line)
			case strings.HasPrefix(heading, "--option"):
				if m := optionLine.FindStringSubmatch(line); m != nil {
					found.add("%s --option %s", name, m[1])
				}
			}
		}
	}
}

func readFlag(found facts, command, line string) {
	m := flagLine.FindStringSubmatch(line)
	if m == nil {
		return
	}
	shorthand := m[1]
	flag := m[2]
	if takesValue := m[3] != ""; takesValue {
		flag += " VALUE"
	}
	found.add("%s %s", command, flag)
	if shorthand != "" {
		found.add("%s %s is also %s", command, flag, shorthand)
	}
	if fallback := m[4]; fallback != "" {
		found.add("%s %s defaults to %s", command, flag, fallback)
	}
}

func TestPolicyKeys(t *testing.T) {
	t.Parallel()
	var shown struct {
		Settings map[string]struct{ Value string }
	}
	require.NoError(t, json.Unmarshal(newRig(t).run(0, "policy", "show", "--json"), &shown))
	found := facts{}
	for key, setting := range shown.Settings {
		found.add("policy key %s defaults to %q", key, setting.Value)
	}
	found.keep(t, "policy")
}
