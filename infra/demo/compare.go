package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"sinter/infra/local/sample"
	"sinter/shared/bytesize"
	"sinter/shared/catalog"
)

// footprint counts a table's snapshots, and the objects under its location.
func footprint(ctx context.Context, c catalog.Catalog, t *sample.Table) (snapshots, stored int, _ error) {
	loaded, err := c.Load(ctx, t.Name)
	if err != nil {
		return 0, 0, err
	}
	for page, err := range loaded.Store.List(ctx, loaded.Metadata.Location()+"/", "") {
		stored += len(page)
		if err != nil {
			return 0, 0, err
		}
	}
	return len(loaded.Metadata.Snapshots()), stored, nil
}

func compare(ctx context.Context, out io.Writer, c catalog.Catalog, before, after *sample.Table) error {
	const line = "  %-16s %6v %10v %14v %11v %10v %14v\n"
	fmt.Fprintf(out, "\n"+line, "", "files", "size", "average file", "full scan", "snapshots", "objects in S3")
	var rows [2]sample.Rows
	for i, t := range []*sample.Table{before, after} {
		files, err := t.Files(ctx)
		if err != nil {
			return err
		}
		var size int64
		for _, file := range files {
			size += file.FileSizeBytes()
		}
		snapshots, stored, err := footprint(ctx, c, t)
		if err != nil {
			return err
		}
		began := time.Now()
		if err := t.Scan(ctx, func(arrow.RecordBatch) {}); err != nil {
			return err
		}
		fmt.Fprintf(out, line, []string{"before (no care)", "after (sinter)"}[i], len(files),
			bytesize.Format(size), bytesize.Format(size/int64(len(files))), time.Since(began).Round(time.Millisecond), snapshots, stored)
		rows[i], err = t.Rows(ctx)
		if err != nil {
			return err
		}
	}
	if rows[0] != rows[1] || rows[1].Count != after.Written {
		return fmt.Errorf("the rows differ: %+v before, %+v after", rows[0], rows[1])
	}
	fmt.Fprintf(out, "\nThe rows are equal: iceberg-go reads the same %d from both tables, value for value.\n", rows[1].Count)
	return nil
}
