package ledger

import (
	"context"

	"sinter/shared/names"
)

// Database marks a database that has known tables. The totals are of those directly in it, at the last sweep.
type Database struct {
	Name   names.Database `json:"name"`
	Totals Totals         `json:"totals"`
}

// Database returns the record of a database.
func (l Ledger) Database(db names.Database) Record[Database] {
	return record[Database](l, "databases", string(db))
}

// MarkDatabase makes sure that a database has a record.
func (l Ledger) MarkDatabase(ctx context.Context, db names.Database) error {
	_, err := l.Database(db).Update(ctx, func(d *Database) error {
		d.Name = db
		return nil
	})
	return err
}

// Databases returns all marked databases.
func (l Ledger) Databases(ctx context.Context) ([]Database, error) {
	return collect(list[Database](ctx, l, "databases", false))
}

// DatabasePage returns a page of the marked databases inside one, or of all if it is empty.
func (l Ledger) DatabasePage(ctx context.Context, inside names.Database, after string, limit int) (Page[Database], error) {
	if inside != "" {
		inside += "."
	}
	return pageOf[Database](ctx, l, "databases", string(inside), after, limit)
}
