// Package docs checks the manual: that the tutorial's commands print what it shows, and that links lead somewhere.
package docs

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const root = "../.."

// step is a line that starts with "$ " in a console block, and the lines that the page shows after it.
type step struct {
	command string
	shown   []string
}

func TestTheTutorialShowsWhatItsCommandsPrint(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(root, "docs/tutorial.md"))
	require.NoError(t, err)
	steps := parseSteps(string(page))
	require.NotEmpty(t, steps)
	dependOnSources(t)

	printed := play(t, steps)
	for i, s := range steps {
		require.True(t, matches(s.shown, printed[i]),
			"$ %s\n\nThe tutorial shows:\n%s\n\nIt printed:\n%s", s.command, strings.Join(s.shown, "\n"), printed[i])
	}
}

func TestOnlyWhatVariesMayDiffer(t *testing.T) {
	for _, c := range []struct {
		name, shown, printed string
		want                 bool
	}{
		{"a size and the padding after it", "a  1.7 MiB  b", "a  998 KiB   b\n", true},
		{"a time and a snapshot id", "2026-12-27 04:09:09 in snapshot 75", "2027-01-01 00:00:00 in snapshot 8\n", true},
		{"lines that are left out", "a\n...\nd", "a\nb\nc\nd\n", true},
		{"the end of a line that is left out", "a ...", "a b c\n", true},
		{"a count", "120 files", "121 files\n", false},
		{"a line that is not shown", "a", "a\nb\n", false},
		{"a line after one that is cut short", "a ...", "a b\nc\n", false},
		{"output that is missing", "a", "", false},
	} {
		require.Equal(t, c.want, matches(strings.Split(c.shown, "\n"), c.printed), c.name)
	}
}

var consoleBlock = regexp.MustCompile("(?ms)^```console\n(\\$ .*?)\n```$")

func parseSteps(page string) (steps []step) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.SplitSeq(block[1], "\n") {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				steps = append(steps, step{command: command})
				continue
			}
			last := &steps[len(steps)-1]
			last.shown = append(last.shown, line)
		}
	}
	return steps
}

// dependOnSources has `go test` run the tutorial again when the code changes. Its cache
// knows the folders that a test reads, but not what a child process builds.
func dependOnSources(t *testing.T) {
	for _, folder := range []string{"infra", "shared"} {
		err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err })
		require.NoError(t, err)
	}
}

// slowProgress matches the lines that a command prints only if a job takes a while.
var slowProgress = regexp.MustCompile(`(?m)^\S+: (\d+ of \d+ chunks done|deleting|.* files so far|` +
	`(checking that no|removing the snapshots|marking live|leaving out the|finding the files|scanning for|handing the files).*)\n`)

// play runs the commands in one shell, from the top of the repository, and returns what each printed.
func play(t *testing.T, steps []step) []string {
	const separator = "--- end of step ---\n"
	var script strings.Builder
	for _, s := range steps {
		fmt.Fprintf(&script, "%s\nprintf %%s '%s'\n", s.command, separator)
	}
	folder := t.TempDir()
	config := filepath.Join(folder, "config.yaml")
	require.NoError(t, os.WriteFile(config, []byte("{}"), 0o600))

	shell := exec.CommandContext(t.Context(), "sh", "-ec", script.String())
	shell.Dir = root
	// The developer's own settings must not reach the commands: they could name a real catalog.
	shell.Env = slices.DeleteFunc(shell.Environ(), func(v string) bool { return strings.HasPrefix(v, "SINTER_") })
	shell.Env = append(shell.Env, "SINTER_CONFIG="+config, "TMPDIR="+folder, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true")
	out, err := shell.CombinedOutput()

	printed := strings.Split(slowProgress.ReplaceAllString(string(out), ""), separator)
	last := min(len(printed), len(steps)) - 1
	require.NoError(t, err, "$ %s\n%s", steps[last].command, printed[last])
	return printed
}

// varying is what differs from run to run, or with the version of a library.
var varying = regexp.MustCompile(strings.Join([]string{
	`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`, // a time
	`\b(\d+m)?[\d.]+s\b`,             // a duration
	`snapshot \d+`,
	`[\d.]+ [KMG]iB`,
	`\$[\d.]+`, // a cost
}, "|"))

// normalize hides what varies, and the padding of columns, which varies with it.
func normalize(line string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(line, "*")), " ")
}

// matches reports whether a command printed the lines shown. "..." stands
// for any number of lines if it is alone, and otherwise for the rest of its line.
func matches(shown []string, printed string) bool {
	var pattern, text strings.Builder
	for _, line := range shown {
		start, cut := strings.CutSuffix(normalize(line), "...")
		switch {
		case line == "...":
			pattern.WriteString(`(.*\n)*`)
		case cut:
			pattern.WriteString(regexp.QuoteMeta(start) + `.*\n`)
		default:
			pattern.WriteString(regexp.QuoteMeta(start) + `\n`)
		}
	}
	for line := range strings.Lines(printed) {
		text.WriteString(normalize(line) + "\n")
	}
	return regexp.MustCompile("^" + pattern.String() + "$").MatchString(text.String())
}
