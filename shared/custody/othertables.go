// Package custody checks that a table is the only user of its location, before anything there is deleted.
//
// Neighbours asks the catalog whether another table is in the same place.
// Strangers looks in storage, for metadata files of a table that the catalog does not show.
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

// Neighbours is the check against other tables. It compares a table's location with that of every other in the catalog.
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
		return searchFailed(err)
	}
	for _, db := range databases {
		if db < p.Database {
			continue
		}
		records, err := n.Ledger.Tables(ctx, db)
		if err != nil {
			return err
		}
		tables, err := n.tablesIn(ctx, db, records, p)
		if err != nil {
			return searchFailed(err)
		}
		tables = slices.DeleteFunc(tables, func(name names.Table) bool { return name == t.Name || p.passed(db, name) })
		locate := func(name names.Table) otherTable { return n.locate(ctx, name, records) }
		for other := range prefetch.Ordered(ctx, slices.Values(tables), loadsAhead, locate) {
			if err := p.compare(ours, declared, other); err != nil {
				return err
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

func searchFailed(err error) error {
	return fmt.Errorf("look for tables that share the location: %w", err)
}

// tablesIn lists a database. If it is closed to us, the tables that have records stand in.
func (n Neighbours) tablesIn(ctx context.Context, db names.Database, records []ledger.Table, p *Progress) ([]names.Table, error) {
	tables, err := n.Catalog.Tables(ctx, db)
	switch {
	case errors.Is(err, catalog.ErrUnreadable):
		p.noteUnknown(err)
		for _, record := range records {
			tables = append(tables, record.Name)
		}
	case err != nil && !errors.Is(err, catalog.ErrNotFound):
		return nil, err
	}
	return tables, nil
}

// passed reports whether an earlier turn compared a table.
func (p *Progress) passed(db names.Database, name names.Table) bool {
	return db == p.Database && name <= p.Table
}

// compare refuses another table that overlaps ours, and notes one whose location cannot be known.
func (p *Progress) compare(ours layout.Site, declared []string, other otherTable) error {
	if other.err != nil && !errors.Is(other.err, catalog.ErrUnreadable) {
		return searchFailed(other.err)
	}
	if other.site.Location == "" {
		p.noteUnknown(other.err)
		return nil
	}
	if shared := ours.Overlap(declared, other.site); shared != "" {
		return job.Refusef("table %s also uses %s, so cleaning up one could destroy the other; "+
			"give each table a location of its own", other.name, shared)
	}
	return nil
}

func (p *Progress) noteUnknown(cause error) {
	if cause != nil {
		p.Unknown = job.Shorten(fmt.Sprintf("not compared for a shared location: %s", cause))
	}
}

// otherTable is where another table keeps its files. With an error, the site is that of its record.
type otherTable struct {
	name names.Table
	site layout.Site
	err  error
}

// locate returns no site for a table that is gone, or that cannot be loaded and has no record.
func (n Neighbours) locate(ctx context.Context, name names.Table, records []ledger.Table) otherTable {
	record := recordOf(name, records)
	if record.Site.Location != "" && record.Evaluated.After(n.TrustSince) {
		return otherTable{name: name, site: record.Site}
	}
	var t *catalog.Table
	err := job.Catch(func() (err error) {
		t, err = n.Catalog.Load(ctx, name)
		return err
	})
	switch {
	case errors.As(err, new(job.Crash)):
		return otherTable{name: name, site: record.Site, err: fmt.Errorf("%s %w: %w", name, catalog.ErrUnreadable, err)}
	case errors.Is(err, catalog.ErrNotFound):
		return otherTable{name: name}
	case err != nil:
		return otherTable{name: name, site: record.Site, err: err}
	}
	return otherTable{name: name, site: layout.SiteOf(t.Metadata.Location(), t.Metadata.Properties())}
}

// recordOf finds a table among sorted records, or returns an empty one.
func recordOf(name names.Table, records []ledger.Table) ledger.Table {
	i, found := slices.BinarySearchFunc(records, name, func(t ledger.Table, name names.Table) int { return cmp.Compare(t.Name, name) })
	if !found {
		return ledger.Table{}
	}
	return records[i]
}
