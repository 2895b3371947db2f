// Package source lets a test ask the go command about the module's source.
package source

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Package is a part of what `go list` says.
type Package struct {
	ImportPath string
	Name       string
	Imports    []string
	Export     string // the file of export data, under -export
	DepOnly    bool   // listed only because of -deps
}

// Go runs the go command in the module at root, and returns its output.
func Go(t *testing.T, root string, args ...string) []byte {
	t.Helper()
	watch(t, root)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = root
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "go %s: %s", args[0], &stderr)
	return out
}

// List runs `go list` in the module at root.
func List(t *testing.T, root string, args ...string) []Package {
	t.Helper()
	args = append([]string{"list", "-json=ImportPath,Name,Imports,Export,DepOnly"}, args...)
	var packages []Package
	for listing := json.NewDecoder(bytes.NewReader(Go(t, root, args...))); listing.More(); {
		var pkg Package
		require.NoError(t, listing.Decode(&pkg))
		packages = append(packages, pkg)
	}
	return packages
}

// watch makes `go test` run the test again when the source changes. Its cache knows which
// files a test has looked at, but not those that a child process has read.
func watch(t *testing.T, root string) {
	t.Helper()
	_, err := os.Stat(filepath.Join(root, "go.mod"))
	require.NoError(t, err)
	for _, folder := range []string{"functions", "infra", "shared"} {
		// Reading a folder records the name, size and time of everything in it.
		err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err })
		require.NoError(t, err)
	}
}
