// Command samplelake makes the neglected tables of docs/tutorial.md, in a SQLite
// catalog in the current folder.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"sinter/infra/local/sample"
	"sinter/shared/names"
)

const (
	commits       = 30
	rowsPerCommit = 1000
)

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "samplelake takes no arguments. It writes catalog.db and warehouse/ in the current folder.")
		os.Exit(2)
	}
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "samplelake:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if _, err := os.Stat("catalog.db"); err == nil {
		return errors.New("this folder already has a catalog.db; run samplelake in an empty one")
	}
	folder, err := os.Getwd()
	if err != nil {
		return err
	}
	lake, err := sample.OpenLake(folder, nil)
	if err != nil {
		return fmt.Errorf("create the catalog in %s: %w", folder, err)
	}
	defer lake.Close()

	for _, name := range []names.Table{"sales.orders", "sales.returns"} {
		if err := fill(ctx, lake, name); err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
		fmt.Printf("Wrote %s: %d rows in %d commits.\n", name, commits*rowsPerCommit, commits)
	}
	return nil
}

// fill writes a table as a streaming job would: each commit adds a small file to every partition.
func fill(ctx context.Context, lake *sample.Lake, name names.Table) error {
	table, err := lake.Create(ctx, name, &sample.ByRegion, nil)
	if err != nil {
		return err
	}
	for range commits {
		if err := table.Append(ctx, 1, rowsPerCommit); err != nil {
			return err
		}
	}
	return nil
}
