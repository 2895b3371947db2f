package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/compaction"

	"sinter/infra/local/sample"
	"sinter/shared/names"
)

// This file is the Go side of integration/peers.

const (
	tableName  names.Table = "bench.orders"
	targetSize             = 128 << 20
)

// shape is a table of orders to compact. groupRows is its limit on a row group from then on, or 0.
type shape struct{ commits, filesPerCommit, rowsPerFile, groupRows int }

var shapes = map[string]shape{
	"tiny": {20, 100, 500, 0}, "small": {10, 5, 40_000, 0}, "medium": {10, 4, 170_000, 0}, "limited": {10, 4, 170_000, 160_000},
}

// generateOrders takes a folder, a shape, and how many times its size to make.
func generateOrders(ctx context.Context, args []string) error {
	lake := must(sample.OpenLake(args[1], nil))
	defer lake.Close()
	_, err := shapes[args[2]].create(ctx, lake, must(strconv.Atoi(args[3])))
	return err
}

func (s shape) create(ctx context.Context, lake *sample.Lake, scale int) (*sample.Table, error) {
	t, err := lake.Create(ctx, tableName, nil, map[string]string{
		"write.parquet.compression-codec": "zstd", "write.target-file-size-bytes": fmt.Sprint(targetSize),
	})
	for i := 0; i < s.commits*scale && err == nil; i++ {
		err = t.Append(ctx, s.filesPerCommit, s.rowsPerFile)
	}
	if err != nil || s.groupRows == 0 {
		return t, err
	}
	return t, t.Change(ctx, func(tx *table.Transaction) error {
		return tx.SetProperties(map[string]string{"write.parquet.row-group-limit": strconv.Itoa(s.groupRows)})
	})
}

func rewriteWithIcebergGo(ctx context.Context, args []string) error {
	lake := must(sample.OpenLake(args[1], nil))
	defer lake.Close()
	loaded := must(lake.Table(tableName).Load(ctx))
	config := compaction.DefaultConfig()
	config.TargetFileSizeBytes, config.MinFileSizeBytes, config.MaxFileSizeBytes = targetSize, targetSize*3/4, targetSize*9/5
	var groups []table.CompactionTaskGroup
	for _, g := range must(compaction.Analyze(ctx, loaded, config)).Groups {
		groups = append(groups, table.CompactionTaskGroup{PartitionKey: g.PartitionKey, Tasks: g.Tasks, TotalSizeBytes: g.TotalSizeBytes})
	}
	tx := loaded.NewTransaction()
	if _, err := tx.RewriteDataFiles(ctx, groups, table.RewriteDataFilesOptions{}); err != nil {
		return err
	}
	_, err := tx.Commit(ctx)
	return err
}

// measureCommand prints the CPU seconds, wall seconds and peak MiB of a command.
func measureCommand(_ context.Context, args []string) error {
	c, err := measure(nil, args[1:]...)
	fmt.Println(c[0], c[1], c[2])
	return err
}
