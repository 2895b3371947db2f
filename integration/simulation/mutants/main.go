// Command mutants shows that the simulation can fail. It turns off each of the product's main guards in turn, in
// a copy of one file that `go test -overlay` builds, and requires a history to catch it. Run it from the module's root.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var failedHistory = regexp.MustCompile(`seed (\d+): (.*)`)

func main() {
	histories := flag.String("histories", "3000", "how many seeds a mutant may survive")
	only := flag.String("guard", "", "try only the guards whose names hold this")
	flag.Parse()
	var failed bool
	for _, g := range guards {
		if !strings.Contains(g.name, *only) {
			continue
		}
		if caught, err := g.try(*histories); err != nil {
			failed = true
			fmt.Printf("FAIL    %s: %v\n", g.name, err)
		} else {
			fmt.Printf("caught  %s: %s\n", g.name, caught)
		}
	}
	if failed {
		os.Exit(1)
	}
}

// try returns the failure that caught the mutant.
func (g guard) try(histories string) (string, error) {
	folder, err := os.MkdirTemp("", "sinter-mutant-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	overlay, err := g.writeOverlay(folder)
	if err != nil {
		return "", err
	}
	test := "^TestHistories$"
	if g.scene != "" {
		test = "^TestScenes$/" + g.scene
	}
	output, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-timeout=0", "-run", test,
		"./integration/simulation", "-histories", histories).CombinedOutput()
	switch failure := failedHistory.FindSubmatch(output); {
	case err == nil:
		return "", fmt.Errorf("the mutant survived %s histories", histories)
	case failure == nil:
		return "", fmt.Errorf("no history failed, but the test did: %w\n%s", err, output)
	case !regexp.MustCompile(g.symptoms).Match(failure[2]):
		return "", fmt.Errorf("a history failed in another way than the guard prevents: %s", failure[0])
	default:
		return string(failure[0]), nil
	}
}

func (g guard) writeOverlay(folder string) (string, error) {
	source, err := os.ReadFile(g.file)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), g.on); n != 1 {
		return "", fmt.Errorf("the patch no longer applies: %s has %q %d times; update integration/simulation/mutants/guards.go", g.file, g.on, n)
	}
	patched, overlay := filepath.Join(folder, "patched.go"), filepath.Join(folder, "overlay.json")
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{g.file: patched}})
	return overlay, errors.Join(err,
		os.WriteFile(patched, []byte(strings.Replace(string(source), g.on, g.off, 1)), 0o600),
		os.WriteFile(overlay, replacements, 0o600))
}
