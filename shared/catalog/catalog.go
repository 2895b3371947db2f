// Package catalog is the interface to an Iceberg catalog.
package catalog

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/names"
	"sinter/shared/objects"
)

// ErrNotFound means that the catalog has no such Iceberg table or database.
var ErrNotFound = errors.New("not in the catalog")

// ErrUnreadable means that access is denied, or the metadata is missing or damaged, so that asking again would not help.
var ErrUnreadable = errors.New("cannot be read")

// Table is a table as it was when loaded. Never keep one across runs.
type Table struct {
	Name     names.Table
	Metadata table.Metadata
	// MetadataLocation is the file that the catalog pointed at.
	MetadataLocation string
	// Store reaches the table's files, with vended credentials if there are any. It writes as the table's properties ask.
	Store objects.Store
	// Derived may be nil.
	Derived *Derived
	// Stored may be nil. It is a pointer so that tables can be compared with ==.
	Stored *Stored
	// Nessie is set if the catalog says that it is Nessie. Ask OnNessie.
	Nessie bool
	// TakesBack is set if a commit may hold a Restore, because sinter writes the metadata file itself.
	TakesBack bool
}

// Stored is a table's metadata as it is spelled in storage. It is shared, so nothing may change it.
type Stored struct {
	// JSON is what the metadata was parsed from, which a commit patches. It may be nil.
	JSON []byte
	// Size is that of the metadata file, which may be compressed. It is 0 if the file was not read.
	Size int64
	// Schemas has each schema, by id.
	Schemas map[int]json.RawMessage
}

// Schema returns nil if s is nil or lacks the schema.
func (s *Stored) Schema(id int) json.RawMessage {
	if s == nil {
		return nil
	}
	return s.Schemas[id]
}

// SchemaJSON returns a schema as it is stored. iceberg-go's own spelling
// rounds long defaults, and turns a default of 0.0 into 0, which Java refuses.
func (t *Table) SchemaJSON(schema *iceberg.Schema) ([]byte, error) {
	if stored := t.Stored.Schema(schema.ID); stored != nil {
		return stored, nil
	}
	return json.Marshal(schema)
}

// OnNessie reports whether the table is one branch's view in a Nessie catalog.
// Its metadata then shows one snapshot, and other branches may use any of its files.
func (t *Table) OnNessie() bool {
	props := t.Metadata.Properties()
	return t.Nessie || props["nessie.commit.id"] != "" || props["nessie.catalog.content-id"] != ""
}

// Catalog lists, loads and changes tables. Its errors name the operation and the table or
// database, so callers need not. ErrNotFound reads "table db.t is not in the catalog".
type Catalog interface {
	// Databases returns every database, nested ones included, sorted.
	Databases(ctx context.Context) ([]names.Database, error)
	// Tables returns the Iceberg tables directly in a database, sorted.
	Tables(ctx context.Context, db names.Database) ([]names.Table, error)
	DatabaseProperties(ctx context.Context, db names.Database) (map[string]string, error)
	UpdateDatabaseProperties(ctx context.Context, db names.Database, set map[string]string, remove []string) error
	Load(ctx context.Context, name names.Table) (*Table, error)
	// Storage returns a table's Store, loading the table only if it must.
	// It may lack the WriteOptions of the table's own properties, which a plan therefore carries.
	Storage(ctx context.Context, name names.Table) (objects.Store, error)
	// Commit makes one attempt to apply updates to base. It fails if the table
	// is another one or a requirement no longer holds, and may fail after any
	// other change. After an error the commit may still have landed.
	Commit(ctx context.Context, base *Table, requirements []table.Requirement, updates []table.Update) error
}
