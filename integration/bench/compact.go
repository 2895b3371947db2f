package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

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

// benchCompaction compares `sinter compact` with iceberg-go's RewriteDataFiles on the same generated tables.
func benchCompaction(o options) error {
	fmt.Printf("Compaction, median of %d\n\n", o.runs)
	fmt.Println("| Shape | Program | CPU s | Wall s | Peak MiB | Files out | MB out |\n|---|---|--:|--:|--:|--:|--:|")
	for _, s := range shapes {
		if o.shape == "" || o.shape == s.name {
			if err := inFolder(func(folder string) error { return compare(folder, s, o.sinter, o.runs) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func compare(folder string, s shape, sinter string, runs int) error {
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
			c, err := measure(nil, side[1:]...)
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
