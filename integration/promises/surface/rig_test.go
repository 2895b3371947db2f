package surface

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/names"
)

// rig is a catalog and a state in a folder, and the command set up to use them.
type rig struct {
	t      *testing.T
	folder string
	lake   *sample.Lake
}

func newRig(t *testing.T) *rig {
	folder := t.TempDir()
	lake, err := sample.OpenLake(folder, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = lake.Close() })
	return &rig{t: t, folder: folder, lake: lake}
}

// create makes a table with six small files in each of four partitions.
func (r *rig) create(name names.Table, properties map[string]string) *sample.Table {
	table, err := r.lake.Create(r.t.Context(), name, &sample.ByRegion, properties)
	require.NoError(r.t, err)
	require.NoError(r.t, table.Append(r.t.Context(), 6, 8))
	return table
}

func (r *rig) stateFile() string { return filepath.Join(r.folder, "state.db") }

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), binary, args...)
	cmd.Dir = r.folder
	cmd.Env = []string{
		actAsSinter + "=1",
		"HOME=" + r.folder,
		"GOMAXPROCS=2", // the default of --workers
		"SINTER_CATALOG=" + r.lake.Config.URI,
		"SINTER_STATE=" + r.stateFile(),
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=dummyaccess",
		"AWS_SECRET_ACCESS_KEY=dummysecret",
		"AWS_REGION=us-east-1",
	}
	return cmd
}

// run returns the standard output of a command. It fails the test if the exit code is not the one given.
func (r *rig) run(code int, args ...string) []byte {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd := r.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(r.t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		r.t.Errorf("sinter %s: exit code %d, want %d\n%s", strings.Join(args, " "), got, code, &stderr)
	}
	return out
}

var announced = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// start runs a server until the test ends, and returns the address that it announces.
func (r *rig) start(args ...string) string {
	cmd := r.command(append(args, "--listen", "127.0.0.1:0")...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	stderr, err := cmd.StderrPipe()
	require.NoError(r.t, err)
	require.NoError(r.t, cmd.Start())
	r.t.Cleanup(func() { _ = cmd.Wait() })

	var said strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if address := announced.FindString(lines.Text()); address != "" {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return address
		}
		said.WriteString(lines.Text() + "\n")
	}
	r.t.Fatalf("sinter %s announced no address:\n%s", args[0], &said)
	return ""
}
