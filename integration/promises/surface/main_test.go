package surface

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/sinter/cli"
)

// actAsSinter is the variable that turns the test binary into the command, which saves linking a second one.
const actAsSinter = "ACT_AS_SINTER"

var record = flag.String("record", "", "record the baseline from the release whose source is in this `folder`")

// The product under test: its source, and its command.
var root, binary string

func TestMain(m *testing.M) {
	if os.Getenv(actAsSinter) != "" {
		os.Exit(cli.Main())
	}
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if *record != "" {
		return runOnRelease(m)
	}
	root = "../../.."
	binary, err = os.Executable()
	if err != nil {
		return err
	}
	m.Run()
	return nil
}

func runOnRelease(m *testing.M) error {
	folder, err := os.MkdirTemp("", "sinter-release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	root = *record
	binary = filepath.Join(folder, "sinter")
	if out, err := exec.Command("go", "-C", root, "build", "-o", binary, "./infra/sinter").CombinedOutput(); err != nil {
		return fmt.Errorf("build the release: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

// facts is a set of lines, each of which says one thing that the product offers.
type facts map[string]bool

func (f facts) add(format string, args ...any) { f[fmt.Sprintf(format, args...)] = true }

// keep fails for each fact of the named baseline that f lacks. Under -record, f becomes the baseline.
func (f facts) keep(t *testing.T, name string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	if *record != "" {
		require.False(t, t.Failed(), "%s is left as it was", path)
		lines := slices.Sorted(maps.Keys(f))
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	baseline, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NotEmpty(t, baseline)
	for line := range strings.Lines(string(baseline)) {
		if fact := strings.TrimRight(line, "\r\n"); !f[fact] {
			t.Errorf("the release had this, and it is gone or changed: %s", fact)
		}
	}
}

// walk visits everything within a decoded JSON value, with a path such as .plan[].files.
func walk(path string, value any, visit func(path string, value any)) {
	if path != "" {
		visit(path, value)
	}
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			walk(path+"."+key, field, visit)
		}
	case []any:
		for _, element := range value {
			walk(path+"[]", element, visit)
		}
	}
}
