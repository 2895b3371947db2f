package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/infra/local/sample"
	"sinter/shared/due"
	"sinter/shared/handlers/evaluate"
	"sinter/shared/job"
	"sinter/shared/overlap"
	"sinter/shared/partition"
	"sinter/shared/policy"
)

const (
	wideRows, wideBatch, noteBytes = 10_500_000, 100_000, 500
	sortedRows, sortedRounds       = 1_000_000, 50
)

// queried is the bytes of the files that a query of a thousandth of the keys opens, and what the table holds.
type queried struct {
	Opened, Rows, Sum int64
	Depth             int
}

// maintained is the bytes that keeping a table sorted rewrote, and that sorting it whole each round would have.
type maintained struct {
	Rewritten, Whole int64
	Depth            int
}

// benchSort sorts a partition that is ten times 512 MiB when decoded, and then keeps a smaller one sorted through appends.
func benchSort(o options) error {
	err := inFolder(func(folder string) error {
		var before, after queried
		must(measure(nil, os.Args[0], "generate-wide", folder))
		must(measure(&before, os.Args[0], "query", folder))
		c := must(measure(nil, o.sinter, "--catalog", "sqlite:///"+filepath.Join(folder, "catalog.db"), "--state", filepath.Join(folder, "state.db"),
			"compact", string(tableName), "--sort-order", "key", "--option", "target-file-size-bytes=8MB"))
		must(measure(&after, os.Args[0], "query", folder))
		if before.Rows != after.Rows || before.Sum != after.Sum || after.Depth != 1 {
			return fmt.Errorf("sorting turned %+v into %+v", before, after)
		}
		fmt.Printf("Sort\n\n| Decoded MiB | CPU s | Wall s | Peak MiB | Query's MB before | After |\n|--:|--:|--:|--:|--:|--:|\n| %d | %.1f | %.1f | %.0f | %.1f | %.1f |\n",
			wideRows*(16+noteBytes)>>20, c[0], c[1], c[2], float64(before.Opened)/1e6, float64(after.Opened)/1e6)
		return nil
	})
	if err != nil {
		return err
	}
	return inFolder(func(folder string) error {
		var m maintained
		must(measure(&m, os.Args[0], "keep-sorted", folder))
		fmt.Printf("\n| Rounds | MB rewritten | MB of full sorts | Share | Most files that overlap |\n|--:|--:|--:|--:|--:|\n| %d | %.1f | %.1f | %.1f%% | %d |\n",
			sortedRounds, float64(m.Rewritten)/1e6, float64(m.Whole)/1e6, 100*float64(m.Rewritten)/float64(m.Whole), m.Depth)
		return nil
	})
}

func generateWide(ctx context.Context, args []string) error {
	p := createPairs(ctx, must(sample.OpenLake(args[1], nil)), nil, iceberg.NestedField{ID: 3, Name: "note", Type: iceberg.StringType{}})
	loaded := must(p.Load(ctx))
	schema := must(table.SchemaToArrowSchema(loaded.Schema(), nil, true, false))
	var notes []string
	for n := range 200 {
		notes = append(notes, strings.Repeat(uuidOf(n), noteBytes)[:noteBytes])
	}
	var files []iceberg.DataFile
	for first := int64(0); first < wideRows; first += wideBatch {
		b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		for n := first; n < first+wideBatch; n++ {
			b.Field(0).(*array.Int64Builder).Append(scatter(n))
			b.Field(1).(*array.Int64Builder).Append(n)
			b.Field(2).(*array.StringBuilder).Append(notes[n%int64(len(notes))])
		}
		for file, err := range table.WriteRecords(ctx, loaded, schema, func(yield func(arrow.RecordBatch, error) bool) { yield(b.NewRecordBatch(), nil) }) {
			files = append(files, must(file, err))
		}
	}
	return p.Change(ctx, func(tx *table.Transaction) error {
		return tx.AddDataFiles(ctx, files, nil, table.WithoutDuplicateCheck())
	})
}

func query(ctx context.Context, args []string) error {
	p := pairs{must(sample.OpenLake(args[1], nil)).Table(tableName)}
	key := iceberg.Reference("key")
	selective := table.WithRowFilter(iceberg.NewAnd(iceberg.GreaterThan(key, int64(1<<60)), iceberg.LessThan(key, int64(1<<60+1<<54))))
	var q queried
	opened := map[string]bool{}
	for _, task := range must(must(p.Load(ctx)).Scan(selective).PlanFiles(ctx)) {
		if !opened[task.File.FilePath()] {
			opened[task.File.FilePath()], q.Opened = true, q.Opened+task.File.FileSizeBytes()
		}
	}
	p.each(ctx, func(key, value int64) { q.Rows, q.Sum = q.Rows+1, q.Sum+(key^value) })
	_, q.Depth = p.layout(ctx)
	return json.NewEncoder(os.Stdout).Encode(q)
}

// layout returns the bytes of the data files, and how many of them overlap at most by the bounds of their keys.
func (p pairs) layout(ctx context.Context) (bytes int64, depth int) {
	var ranges []overlap.File
	for _, f := range must(p.Files(ctx)) {
		bound := func(bounds map[int][]byte) string { return string(partition.Bound(iceberg.Int64Type{}, bounds[1])) }
		bytes, ranges = bytes+f.FileSizeBytes(), append(ranges, overlap.File{First: bound(f.LowerBoundValues()), Last: bound(f.UpperBoundValues())})
	}
	return bytes, overlap.Depth(ranges)
}

func keepSorted(ctx context.Context, args []string) error {
	p := createPairs(ctx, must(sample.OpenLake(args[1], nil)), iceberg.Properties{
		string(policy.WrittenEnable): "enable", string(policy.CowCompact): "enable",
		string(policy.Strategy): "sort", string(policy.SortOrder): "key", string(policy.TargetFileSize): "1MB",
	})
	f, stop := startFunctions(ctx, openCatalog(ctx, args[1]), args[1], time.Minute)
	defer stop()
	var written int64
	grow := func(rows int, mode due.Mode) (rewritten int64) {
		var keys, values []int64
		for range rows {
			keys = append(keys, scatter(written))
			values = append(values, written)
			written = written + 1
		}
		p.commit(ctx, nil, keys, values)
		for _, j := range must(f.Attend(ctx, job.Compaction, evaluate.Request{Table: tableName, Mode: mode}, func(string) {})).Jobs {
			before, _ := j.Committed()
			rewritten += before.Bytes
		}
		return rewritten
	}
	grow(sortedRows, due.Manual)
	var m maintained
	for range sortedRounds {
		m.Rewritten += grow(sortedRows/100, due.Pass)
		bytes, depth := p.layout(ctx)
		m.Whole, m.Depth = m.Whole+bytes, max(m.Depth, depth)
	}
	seen := map[int64]bool{}
	p.each(ctx, func(key, value int64) {
		if key != scatter(value) || seen[value] {
			panic(fmt.Sprint("a wrong row: ", key, value))
		}
		seen[value] = true
	})
	if int64(len(seen)) != written {
		return fmt.Errorf("%d of %d rows are left", len(seen), written)
	}
	return json.NewEncoder(os.Stdout).Encode(m)
}
