package catalog

import (
	"context"

	"sinter/shared/names"
)

// Entry is what a listing tells of a table without loading it.
type Entry struct {
	Name names.Table
	// MetadataLocation changes with every commit. It is empty where the listing does not give it, as on REST.
	MetadataLocation string
	// Location is where the catalog itself says that the table is, or empty. The metadata may say otherwise.
	Location string
}

// Lister is a Catalog whose listing can give more than names.
type Lister interface {
	// Entries returns the same tables as Catalog.Tables, in the same order.
	Entries(ctx context.Context, db names.Database) ([]Entry, error)
}

// List returns the tables directly in a database, sorted, with as much as the catalog tells of each.
func List(ctx context.Context, c Catalog, db names.Database) ([]Entry, error) {
	if lister, is := c.(Lister); is {
		return lister.Entries(ctx, db)
	}
	tables, err := c.Tables(ctx, db)
	entries := make([]Entry, len(tables))
	for i, name := range tables {
		entries[i].Name = name
	}
	return entries, err
}
