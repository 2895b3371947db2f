package sample

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/zeebo/xxh3"
)

// Rows identifies a multiset of rows, whatever their order.
type Rows struct {
	Count int64
	Sum   uint64
}

// Rows scans the table and hashes every value.
func (t *Table) Rows(ctx context.Context, options ...table.ScanOption) (rows Rows, err error) {
	err = t.Scan(ctx, func(batch arrow.RecordBatch) {
		sums := make([]uint64, batch.NumRows())
		for _, column := range batch.Columns() {
			for i := range sums {
				sums[i] = hashValue(column, i, sums[i])
			}
		}
		for _, sum := range sums {
			rows = Rows{rows.Count + 1, rows.Sum + sum}
		}
	}, options...)
	return rows, err
}

// hashValue hashes numbers as they are stored, because printing them would take most of a scan.
func hashValue(column arrow.Array, i int, seed uint64) uint64 {
	fixed, ok := column.DataType().(arrow.FixedWidthDataType)
	if !ok || fixed.Bytes() < 4 || column.IsNull(i) {
		return xxh3.HashStringSeed(column.ValueStr(i), seed)
	}
	at := (column.Data().Offset() + i) * fixed.Bytes()
	return xxh3.HashSeed(column.Data().Buffers()[1].Bytes()[at:at+fixed.Bytes()], seed)
}

// Scan plans a query and passes each batch of its result to visit.
func (t *Table) Scan(ctx context.Context, visit func(arrow.RecordBatch), options ...table.ScanOption) error {
	loaded, err := t.Load(ctx)
	if err != nil {
		return err
	}
	_, batches, err := loaded.Scan(options...).ToArrowRecords(ctx)
	if err != nil {
		return err
	}
	for batch, err := range batches {
		if err != nil {
			return err
		}
		visit(batch)
		batch.Release()
	}
	return nil
}

// Files returns the data files of the current snapshot.
func (t *Table) Files(ctx context.Context) ([]iceberg.DataFile, error) {
	loaded, err := t.Load(ctx)
	if err != nil {
		return nil, err
	}
	tasks, err := loaded.Scan().PlanFiles(ctx)
	var files []iceberg.DataFile
	for _, task := range tasks {
		files = append(files, task.File)
	}
	// A large file is several tasks.
	slices.SortFunc(files, func(a, b iceberg.DataFile) int { return strings.Compare(a.FilePath(), b.FilePath()) })
	return slices.CompactFunc(files, func(a, b iceberg.DataFile) bool { return a.FilePath() == b.FilePath() }), err
}
