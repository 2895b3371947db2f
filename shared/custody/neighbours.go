// Package custody checks that a table is the only user of its location, before anything there is deleted.
package custody

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/ledger"
	"sinter/shared/names"
	"sinter/shared/prefetch"
)

const loadsAhead = 4

// Neighbours compares a table's site with that of every other table in the catalog.
type Neighbours struct {
	Catalog catalog.Catalog
	Ledger  ledger.Ledger
	// TrustSince is the earliest evaluation whose record of a site is believed without loading the table.
	TrustSince time.Time
	// Spent reports whether it is time to stop and save.
	Spent func() bool
}

// Progress is how far the comparison has come.
type Progress struct {
	Database names.Database `json:"database,omitempty"`
	Table    names.Table    `json:"table,omitempty"`
	Done     bool           `json:"done,omitempty"`
	// Unknown says which table or database is closed to us or damaged. One of those must not stop the clean-up of all others.
	Unknown string `json:"unknown,omitempty"`
}

// Check returns a job.Refusal if another table is at, inside or around t's location or its declared prefixes.
func (n Neighbours) Check(ctx context.Context, t *catalog.Table, declared []string, p *Progress) error {
	ours := layout.SiteOf(t.Metadata.Location(), t.Metadata.Properties())
	databases, err := n.Catalog.Databases(ctx)
	if err != nil {
		return err
	}
	for _, db := range slices.DeleteFunc(databases, func(db names.Database) bool { return db < p.Database }) {
		records, err := n.Ledger.Tables(ctx, db)
		if err != nil {
			return err
		}
		tables, err := n.Catalog.Tables(ctx, db)
		if errors.Is(err, catalog.ErrUnreadable) {
			p.unknown(err)
			for _, record := range records {
				tables = append(tables, record.Name)
			}
		} else if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return fmt.Errorf("look for tables that share the location: %w", err)
		}
		tables = slices.DeleteFunc(tables, func(name names.Table) bool { return name == t.Name || db == p.Database && name <= p.Table })
		for other := range prefetch.Ordered(ctx, slices.Values(tables), loadsAhead, func(name names.Table) neighbour { return n.locate(ctx, name, records) }) {
			if other.err != nil && !errors.Is(other.err, catalog.ErrUnreadable) {
				return fmt.Errorf("look for tables that share the location: %w", other.err)
			}
			if other.site.Location == "" {
				p.unknown(other.err)
			} else if shared := ours.Overlap(declared, other.site); shared != "" {
				return job.Refusef("table %s also uses %s, so cleaning up one could destroy the other; give each table a location of its own", other.name, shared)
			}
			p.Database, p.Table = db, other.name
			if n.Spent() {
				return ctx.Err()
			}
		}
	}
	p.Done = true
	return ctx.Err()
}

func (p *Progress) unknown(cause error) {
	if cause != nil {
		p.Unknown = job.Shorten(fmt.Sprintf("not compared for a shared location: %s", cause))
	}
}

type neighbour struct {
	name names.Table
	site layout.Site
	err  error
}

// locate returns no site for a table that is gone, or that cannot be loaded and has no record.
func (n Neighbours) locate(ctx context.Context, name names.Table, records []ledger.Table) neighbour {
	var record ledger.Table
	if i, found := slices.BinarySearchFunc(records, name, func(t ledger.Table, name names.Table) int { return cmp.Compare(t.Name, name) }); found {
		record = records[i]
	}
	if record.Site.Location != "" && record.Evaluated.After(n.TrustSince) {
		return neighbour{name, record.Site, nil}
	}
	var t *catalog.Table
	err := job.Catch(func() (err error) {
		t, err = n.Catalog.Load(ctx, name)
		return err
	})
	switch {
	case errors.As(err, new(job.Crash)):
		return neighbour{name, record.Site, fmt.Errorf("%s %w: %w", name, catalog.ErrUnreadable, err)}
	case errors.Is(err, catalog.ErrNotFound):
		return neighbour{name: name}
	case err != nil:
		return neighbour{name, record.Site, err}
	}
	return neighbour{name, layout.SiteOf(t.Metadata.Location(), t.Metadata.Properties()), nil}
}
