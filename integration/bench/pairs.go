package main

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"sinter/infra/local/sample"
)

var pairFields = []iceberg.NestedField{
	{ID: 1, Name: "key", Type: iceberg.Int64Type{}, Required: true},
	{ID: 2, Name: "value", Type: iceberg.Int64Type{}, Required: true},
}

// pairs is a table of keys and values, written and read by iceberg-go. It panics on an error.
type pairs struct{ *sample.Table }

func createPairs(ctx context.Context, lake *sample.Lake, props iceberg.Properties, more ...iceberg.NestedField) pairs {
	check(lake.CreateNamespace(ctx, tableName.Database().Parts(), nil))
	must(lake.CreateTable(ctx, tableName.Parts(), iceberg.NewSchema(0, slices.Concat(pairFields, more)...), icebergcatalog.WithProperties(props)))
	return pairs{lake.Table(tableName)}
}

func batchOf(columns ...[]int64) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error]) {
	schema := must(table.SchemaToArrowSchema(iceberg.NewSchema(0, pairFields[:len(columns)]...), nil, true, false))
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i, values := range columns {
		b.Field(i).(*array.Int64Builder).AppendValues(values, nil)
	}
	return schema, func(yield func(arrow.RecordBatch, error) bool) { yield(b.NewRecordBatch(), nil) }
}

// commit deletes some keys by equality and adds some rows, in one snapshot.
func (p pairs) commit(ctx context.Context, deleted, keys, values []int64) {
	loaded := must(p.Load(ctx))
	var rows, deletes []iceberg.DataFile
	if len(keys) > 0 {
		schema, batch := batchOf(keys, values)
		for file, err := range table.WriteRecords(ctx, loaded, schema, batch) {
			rows = append(rows, must(file, err))
		}
	}
	if len(deleted) > 0 {
		_, batch := batchOf(deleted)
		deletes = must(loaded.NewTransaction().WriteEqualityDeletes(ctx, []int{1}, batch))
	}
	must(0, p.Change(ctx, func(tx *table.Transaction) error {
		return tx.NewRowDelta(nil).AddRows(rows...).AddDeletes(deletes...).Commit(ctx)
	}))
}

func (p pairs) each(ctx context.Context, visit func(key, value int64)) {
	check(p.Scan(ctx, func(batch arrow.RecordBatch) {
		values := batch.Column(1).(*array.Int64).Int64Values()
		for i, key := range batch.Column(0).(*array.Int64).Int64Values() {
			visit(key, values[i])
		}
	}))
}

// files counts the data and delete files.
func (p pairs) files(ctx context.Context) (data, deletes int) {
	props := must(p.Load(ctx)).CurrentSnapshot().Summary.Properties
	return props.GetInt("total-data-files", -1), props.GetInt("total-delete-files", -1)
}
