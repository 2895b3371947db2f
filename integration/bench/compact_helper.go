package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/compaction"

	"sinter/infra/local/sample"
)

// contents is what a table holds.
type contents struct {
	Rows  sample.Rows
	Files int
	Bytes int64
}

func inspect(args ...string) (c contents, err error) {
	_, err = measure(&c, append([]string{os.Args[0]}, args...)...)
	return c, err
}

// compactionHelper is the child's side: "generate FOLDER SHAPE", "read FOLDER" or "rewrite FOLDER".
func compactionHelper(ctx context.Context, args []string) error {
	lake, err := sample.OpenLake(args[1], nil)
	if err != nil {
		return err
	}
	defer lake.Close()
	t := lake.Table(tableName)
	switch args[0] {
	case "rewrite":
		return rewriteWithIcebergGo(ctx, t)
	case "generate":
		err = generate(ctx, lake, shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == args[2] })])
	}
	if err != nil {
		return err
	}
	files, err := t.Files(ctx)
	if err != nil {
		return err
	}
	c := contents{Files: len(files)}
	for _, file := range files {
		c.Bytes += file.FileSizeBytes()
	}
	if c.Rows, err = t.Rows(ctx); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(c)
}

func generate(ctx context.Context, lake *sample.Lake, s shape) error {
	t, err := lake.Create(ctx, tableName, nil, map[string]string{
		"write.parquet.compression-codec": "zstd", "write.target-file-size-bytes": fmt.Sprint(targetSize),
	})
	for i := 0; i < s.commits && err == nil; i++ {
		err = t.Append(ctx, s.filesPerCommit, s.rowsPerFile)
	}
	return err
}

func rewriteWithIcebergGo(ctx context.Context, t *sample.Table) error {
	loaded, err := t.Load(ctx)
	if err != nil {
		return err
	}
	config := compaction.DefaultConfig()
	config.TargetFileSizeBytes, config.MinFileSizeBytes, config.MaxFileSizeBytes = targetSize, targetSize*3/4, targetSize*9/5
	plan, err := compaction.Analyze(ctx, loaded, config)
	if err != nil {
		return err
	}
	var groups []table.CompactionTaskGroup
	for _, g := range plan.Groups {
		groups = append(groups, table.CompactionTaskGroup{PartitionKey: g.PartitionKey, Tasks: g.Tasks, TotalSizeBytes: g.TotalSizeBytes})
	}
	tx := loaded.NewTransaction()
	if _, err := tx.RewriteDataFiles(ctx, groups, table.RewriteDataFilesOptions{}); err != nil {
		return err
	}
	_, err = tx.Commit(ctx)
	return err
}
