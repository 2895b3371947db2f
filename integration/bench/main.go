// Command bench compares `sinter compact` with iceberg-go's RewriteDataFiles on
// the same generated tables. Each side is timed as a whole process.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"sinter/shared/names"
)

const (
	tableName  names.Table = "bench.orders"
	targetSize             = 128 << 20
)

// shape is a table to compact.
type shape struct {
	name                                 string
	commits, filesPerCommit, rowsPerFile int
}

var shapes = []shape{{"tiny", 20, 100, 500}, {"medium", 10, 4, 170_000}}

func main() {
	sinter := flag.String("sinter", "bin/sinter", "the binary to measure")
	runs := flag.Int("runs", 3, "runs of each side; the medians are reported")
	only := flag.String("shape", "", "measure only this shape")
	flag.Parse()
	ctx := context.Background()
	var err error
	switch flag.Arg(0) {
	case "":
		fmt.Printf("%d cores, %s, %s/%s, median of %d\n\n", runtime.NumCPU(), runtime.Version(), runtime.GOOS, runtime.GOARCH, *runs)
		fmt.Println("| Shape | Program | CPU s | Wall s | Peak MiB | Files out | MB out |\n|---|---|--:|--:|--:|--:|--:|")
		for _, s := range shapes {
			if err == nil && (*only == "" || *only == s.name) {
				err = compare(s, *sinter, *runs)
			}
		}
	default:
		err = helper(ctx, flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func compare(s shape, sinter string, runs int) error {
	folder, err := os.MkdirTemp("", "sinter-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	input, err := inspect("generate", folder, s.name)
	if err != nil {
		return err
	}
	// Compaction only adds files, so putting the catalog back undoes it.
	catalogFile := filepath.Join(folder, "catalog.db")
	pristine, err := os.ReadFile(catalogFile)
	if err != nil {
		return err
	}
	label := fmt.Sprintf("%s: %d files, %.1fM rows, %.0f MB", s.name, input.Files, float64(input.Rows.Count)/1e6, float64(input.Bytes)/1e6)
	var cpu []float64
	for _, side := range [][]string{
		{"sinter", sinter, "--catalog", "sqlite:///" + catalogFile, "--state", filepath.Join(folder, "state.db"), "compact", string(tableName)},
		{"iceberg-go", os.Args[0], "rewrite", folder},
	} {
		var costs []cost
		var output contents
		for range runs {
			c, err := measure(side[1:])
			if err == nil {
				output, err = inspect("read", folder)
			}
			if err = errors.Join(err, os.WriteFile(catalogFile, pristine, 0o600)); err != nil {
				return err
			}
			if output.Rows != input.Rows || output.Files >= input.Files {
				return fmt.Errorf("%s turned %+v into %+v", side[0], input, output)
			}
			costs = append(costs, c)
		}
		m := median(costs)
		cpu = append(cpu, m[0])
		fmt.Printf("| %s | %s | %.2f | %.2f | %.0f | %d | %.1f |\n", label, side[0], m[0], m[1], m[2], output.Files, float64(output.Bytes)/1e6)
		label = ""
	}
	fmt.Printf("| | **iceberg-go / sinter** | **%.1f** | | | | |\n", cpu[1]/cpu[0])
	return nil
}

// cost is CPU seconds, wall seconds and peak MiB.
type cost [3]float64

func measure(command []string) (cost, error) {
	cmd := exec.Command(command[0], command[1:]...)
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", command[0], err, output)
	}
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / (1 << 10)
	if runtime.GOOS == "darwin" { // bytes there, KiB on Linux
		peak /= 1 << 10
	}
	return cost{(state.UserTime() + state.SystemTime()).Seconds(), time.Since(began).Seconds(), peak}, nil
}

func median(costs []cost) (m cost) {
	for i := range m {
		slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a[i], b[i]) })
		m[i] = costs[len(costs)/2][i]
	}
	return m
}
