package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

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

// shape is a table of orders to compact.
type shape struct{ commits, filesPerCommit, rowsPerFile int }

var shapes = map[string]shape{"tiny": {20, 100, 500}, "small": {10, 5, 40_000}, "medium": {10, 4, 170_000}}

// generateOrders takes a folder, a shape, how many times its size to make, and a warehouse.
func generateOrders(ctx context.Context, args []string) error {
	lake := must(sample.OpenLake(args[1], map[string]string{"warehouse": args[4]}))
	defer lake.Close()
	_, err := shapes[args[2]].create(ctx, lake, must(strconv.Atoi(args[3])))
	return err
}

func (s shape) create(ctx context.Context, lake *sample.Lake, scale int) (*sample.Table, error) {
	t, err := lake.Create(ctx, tableName, nil, map[string]string{
		"write.parquet.compression-codec": "zstd", "write.target-file-size-bytes": fmt.Sprint(targetSize),
	})
	if err != nil {
		return nil, err
	}
	t.Writers = runtime.NumCPU()
	for i := 0; i < s.commits*scale && err == nil; i++ {
		err = t.Append(ctx, s.filesPerCommit, s.rowsPerFile)
	}
	return t, err
}

func rewriteWithIcebergGo(ctx context.Context, args []string) error {
	lake := must(sample.OpenLake(args[1], nil))
	defer lake.Close()
	loaded := must(lake.Table(tableName).Load(ctx))
	config := compaction.DefaultConfig()
	config.MinInputFiles = 1 // or it leaves the last few files
	config.TargetFileSizeBytes = targetSize
	config.MinFileSizeBytes = targetSize * 3 / 4
	config.MaxFileSizeBytes = targetSize * 9 / 5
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
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(c))
}

// serveS3 prints a server's address, and then answers each line that it reads: the line is the
// latency to add from now on, and the answer is the number of requests so far.
func serveS3(_ context.Context, args []string) error {
	s3, store := startSlowS3(args[1])
	defer s3.Close()
	fmt.Println(s3.URL)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		store.delay.Store(int64(must(time.ParseDuration(lines.Text()))))
		fmt.Println(store.reads.Load() + store.writes.Load())
	}
	return nil
}
