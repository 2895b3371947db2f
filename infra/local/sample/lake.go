// Package sample makes tables for the demo, the tests and the benchmark. It
// writes and reads them with iceberg-go and Arrow, which share no Parquet code
// with sinter's engine.
package sample

import (
	"context"
	"database/sql"
	"maps"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	icebergcatalog "github.com/apache/iceberg-go/catalog"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"sinter/shared/catalog/icecatalog"
	"sinter/shared/names"
	"sinter/shared/sqlitefile"
)

// Lake is a SQL catalog on SQLite.
type Lake struct {
	*sqlcatalog.Catalog
	// Config is how sinter reaches it.
	Config icecatalog.Config
	db     *sql.DB
}

// OpenLake opens or creates a catalog in a folder. Its tables go in that
// folder too, unless props name a warehouse.
func OpenLake(folder string, props map[string]string) (*Lake, error) {
	all := iceberg.Properties{"warehouse": "file://" + filepath.Join(folder, "warehouse")}
	maps.Copy(all, props)
	path := filepath.Join(folder, "catalog.db")
	db, err := sqlitefile.Open(path)
	if err != nil {
		return nil, err
	}
	c, err := sqlcatalog.NewCatalog("default", db, sqlcatalog.SQLite, all)
	return &Lake{c, icecatalog.Config{URI: "sqlite:///" + path, Name: "default", Properties: props}, db}, err
}

// Close releases the catalog's file.
func (l *Lake) Close() error { return l.db.Close() }

// Table is a table of orders.
type Table struct {
	lake *Lake
	Name names.Table
	// Written counts the rows made so far; ids run from 0 to it.
	Written int64
	// Writers is how many batches Append writes at a time. 0 means one.
	Writers int
}

// ByRegion partitions orders into four.
var ByRegion = iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{3}, FieldID: 1000, Name: "region", Transform: iceberg.IdentityTransform{}})

// Create makes an empty table of orders, and its database if needed. spec may be nil.
func (l *Lake) Create(ctx context.Context, name names.Table, spec *iceberg.PartitionSpec, props map[string]string) (*Table, error) {
	db := name.Database().Parts()
	exists, err := l.CheckNamespaceExists(ctx, db)
	if err == nil && !exists {
		err = l.CreateNamespace(ctx, db, nil)
	}
	if err != nil {
		return nil, err
	}
	_, err = l.CreateTable(ctx, name.Parts(), Orders, icebergcatalog.WithPartitionSpec(spec), icebergcatalog.WithProperties(maps.Clone(props)))
	return l.Table(name), err
}

// Repoint makes the catalog's entry for a table name this metadata file, as registering a copy does.
func (l *Lake) Repoint(ctx context.Context, name names.Table, metadata string) error {
	parts := name.Parts()
	_, err := l.db.ExecContext(ctx, "UPDATE iceberg_tables SET metadata_location = ? WHERE table_namespace = ? AND table_name = ?",
		metadata, string(name.Database()), parts[len(parts)-1])
	return err
}

// Table returns a table that exists.
func (l *Lake) Table(name names.Table) *Table { return &Table{lake: l, Name: name} }

// Load returns the table as it is now.
func (t *Table) Load(ctx context.Context) (*table.Table, error) {
	return t.lake.LoadTable(ctx, t.Name.Parts())
}

// Change commits a transaction, and tries again on a fresh table if maintenance got in first.
func (t *Table) Change(ctx context.Context, change func(*table.Transaction) error) error {
	for {
		loaded, err := t.Load(ctx)
		if err != nil {
			return err
		}
		tx := loaded.NewTransaction()
		if err := change(tx); err != nil {
			return err
		}
		_, err = tx.Commit(ctx)
		if err == nil {
			return nil
		}
		if now, loadErr := t.Load(ctx); loadErr != nil || now.MetadataLocation() == loaded.MetadataLocation() {
			return err
		}
	}
}

// BucketBy replaces the partition spec with buckets of one column. The files stay where they are.
func (t *Table) BucketBy(ctx context.Context, column string, buckets int) error {
	loaded, err := t.Load(ctx)
	if err != nil {
		return err
	}
	old := loaded.Spec()
	return t.Change(ctx, func(tx *table.Transaction) error {
		update := tx.UpdateSpec(true)
		for _, field := range old.Fields() {
			update.RemoveField(field.Name)
		}
		return update.AddField(column, iceberg.BucketTransform{NumBuckets: buckets}, column+"_bucket").Commit()
	})
}

// Append commits, in one snapshot, this many batches of new orders. Each
// batch makes one file in every partition.
func (t *Table) Append(ctx context.Context, batches, rows int) error {
	loaded, err := t.Load(ctx)
	if err != nil {
		return err
	}
	written := make([][]iceberg.DataFile, batches)
	var writers errgroup.Group
	writers.SetLimit(max(t.Writers, 1))
	for i := range written {
		first := t.Written
		t.Written += int64(rows)
		writers.Go(func() (err error) {
			written[i], err = writeBatch(ctx, loaded, makeOrders(first, rows))
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	files := slices.Concat(written...)
	return t.Change(ctx, func(tx *table.Transaction) error {
		if loaded.Metadata().Version() > 2 { // AddDataFiles would want row ids
			return tx.NewRowDelta(nil).AddRows(files...).Commit(ctx)
		}
		return tx.AddDataFiles(ctx, files, nil, table.WithoutDuplicateCheck())
	})
}

func writeBatch(ctx context.Context, to *table.Table, batch arrow.RecordBatch) ([]iceberg.DataFile, error) {
	var files []iceberg.DataFile
	once := func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) }
	for file, err := range table.WriteRecords(ctx, to, batch.Schema(), once) {
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
