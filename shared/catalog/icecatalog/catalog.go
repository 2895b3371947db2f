package icecatalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"sinter/shared/catalog"
	"sinter/shared/limits"
	"sinter/shared/names"
	"sinter/shared/objects"
)

// Catalog implements catalog.Catalog.
type Catalog struct {
	config Config
	inner  icebergcatalog.Catalog
	store  objects.Store
	// pointer is nil on REST, where the server writes the metadata.
	pointer    pointer
	db         *sql.DB
	lastParsed atomic.Pointer[parsed]
}

// Close releases the catalog's connections.
func (c *Catalog) Close() error {
	if c.db == nil {
		return nil
	}
	return c.db.Close()
}

func (c *Catalog) isREST() bool { return c.pointer == nil }

// Databases implements catalog.Catalog.
func (c *Catalog) Databases(ctx context.Context) ([]names.Database, error) {
	found := map[names.Database]bool{}
	for parents := []table.Identifier{nil}; len(parents) > 0; parents = parents[1:] {
		children, err := c.inner.ListNamespaces(ctx, parents[0])
		// A server without nested namespaces refuses the question, and one
		// database that we may not look into must not hide the others.
		leaf := errors.Is(err, rest.ErrBadRequest) || errors.Is(err, rest.ErrForbidden) || isMissing(err)
		if err != nil && (parents[0] == nil || !leaf) {
			return nil, fmt.Errorf("list the databases of %s: %w", c.config, c.config.redact(err))
		}
		for _, child := range children {
			if db := names.NewDatabase(child...); !found[db] {
				if found[db] = true; c.isREST() {
					parents = append(parents, child)
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// Tables implements catalog.Catalog.
func (c *Catalog) Tables(ctx context.Context, db names.Database) ([]names.Table, error) {
	var tables []names.Table
	for id, err := range c.inner.ListTables(ctx, db.Parts()) {
		if err != nil {
			return nil, c.describe("database", string(db), err)
		}
		tables = append(tables, names.NewTable(id...))
	}
	slices.Sort(tables)
	return tables, nil
}

// DatabaseProperties implements catalog.Catalog.
func (c *Catalog) DatabaseProperties(ctx context.Context, db names.Database) (map[string]string, error) {
	props, err := c.inner.LoadNamespaceProperties(ctx, db.Parts())
	return props, c.describe("database", string(db), err)
}

// UpdateDatabaseProperties implements catalog.Catalog.
func (c *Catalog) UpdateDatabaseProperties(ctx context.Context, db names.Database, set map[string]string, remove []string) error {
	if glue, ok := c.pointer.(gluePointer); ok {
		return c.describe("database", string(db), glue.updateDatabase(ctx, db, set, remove))
	}
	_, err := c.inner.UpdateNamespaceProperties(ctx, db.Parts(), remove, set)
	return c.describe("database", string(db), err)
}

// Load implements catalog.Catalog.
func (c *Catalog) Load(ctx context.Context, name names.Table) (*catalog.Table, error) {
	load := c.loadFromFile
	if c.isREST() {
		load = c.loadFromServer
	}
	t, err := load(ctx, name)
	return t, c.describe("table", string(name), err)
}

func (c *Catalog) loadFromServer(ctx context.Context, name names.Table) (*catalog.Table, error) {
	loaded, err := c.inner.LoadTable(ctx, name.Parts())
	if err != nil {
		return nil, err
	}
	store, err := c.vendedStore(ctx, loaded)
	return &catalog.Table{Name: name, Metadata: loaded.Metadata(), MetadataLocation: loaded.MetadataLocation(), Store: store}, err
}

// Storage implements catalog.Catalog.
func (c *Catalog) Storage(ctx context.Context, name names.Table) (objects.Store, error) {
	if !c.isREST() {
		return c.store, nil
	}
	t, err := c.Load(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.Store, nil
}

// Commit implements catalog.Catalog.
func (c *Catalog) Commit(ctx context.Context, base *catalog.Table, requirements []table.Requirement, updates []table.Update) (err error) {
	requirements = append([]table.Requirement{table.AssertTableUUID(base.Metadata.TableUUID())}, requirements...)
	if c.isREST() {
		_, _, err = c.inner.CommitTable(ctx, base.Name.Parts(), requirements, updates)
	} else {
		err = commitByPointer(ctx, c.pointer, base, requirements, updates)
	}
	return c.describe("table", string(base.Name), err)
}

func isMissing(err error) bool {
	if _, gone := errors.AsType[*gluetypes.EntityNotFoundException](err); gone {
		return true
	}
	return errors.Is(err, icebergcatalog.ErrNoSuchTable) || errors.Is(err, icebergcatalog.ErrNoSuchNamespace) ||
		err != nil && strings.HasSuffix(err.Error(), "is not an iceberg table") // Glue's answer has no type
}

func isUnreadable(err error) bool {
	if api, ok := errors.AsType[smithy.APIError](err); ok && strings.HasPrefix(api.ErrorCode(), "AccessDenied") {
		return true
	}
	_, badJSON := errors.AsType[*json.SyntaxError](err)
	_, badField := errors.AsType[*json.UnmarshalTypeError](err)
	return badJSON || badField || slices.ContainsFunc([]error{
		rest.ErrForbidden, fs.ErrPermission, fs.ErrNotExist, objects.ErrNotFound, table.ErrInvalidMetadata, table.ErrInvalidMetadataFormatVersion, limits.ErrExceeded,
	}, func(lasting error) bool { return errors.Is(err, lasting) })
}

// unreadable is catalog.ErrUnreadable in the words of its cause.
type unreadable struct{ error }

func (u unreadable) Unwrap() []error { return []error{u.error, catalog.ErrUnreadable} }

func (c *Catalog) describe(kind, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case isMissing(err):
		return fmt.Errorf("%s %s is %w", kind, name, catalog.ErrNotFound)
	case isUnreadable(err):
		return unreadable{fmt.Errorf("%s %s: %w", kind, name, c.config.redact(err))}
	}
	return fmt.Errorf("%s %s: %w", kind, name, c.config.redact(err))
}
