package icecatalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"sinter/shared/catalog"
	"sinter/shared/catalog/icecatalog/internal/metadatajson"
	"sinter/shared/layout"
	"sinter/shared/names"
	"sinter/shared/objects"
)

var errMoved = errors.New("another writer committed first")

// pointer is a catalog that only stores where a table's metadata file is.
//
// iceberg-go applies the updates, but its CommitTable is not used on these:
// it lets the SDK repeat a Glue update that landed, drops what only Glue knows,
// percent-encodes the table's location, and rejects spellings that Java accepts.
type pointer interface {
	// location returns the metadata file of a table that is known to exist.
	location(ctx context.Context, name names.Table) (string, error)
	// swap points the table at location, if it still points at base's metadata.
	swap(ctx context.Context, base *catalog.Table, location string) error
}

func commitByPointer(ctx context.Context, p pointer, base *catalog.Table, requirements []table.Requirement, updates []table.Update) error {
	for _, requirement := range requirements {
		if err := requirement.Validate(base.Metadata); err != nil {
			return err
		}
	}
	next, err := table.UpdateTableMetadata(base.Metadata, updates, base.MetadataLocation)
	if err != nil {
		return err
	}
	stored, err := storedJSON(ctx, base)
	if err != nil {
		return err
	}
	data, err := metadatajson.Patch(stored, base.Metadata, next)
	if err != nil {
		return err
	}
	data, extension, err := compress(data, next.Properties())
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%05d-%s%s", layout.MetadataVersion(base.MetadataLocation)+1, uuid.New(), extension)
	location := objects.Join(layout.MetadataFolder(next.Location(), next.Properties()), name)
	if err := objects.Put(ctx, base.Store, location, data); err != nil {
		return err
	}
	return p.swap(ctx, base, location)
}

type sqlPointer struct {
	db      *sql.DB
	catalog string
}

func (p sqlPointer) location(ctx context.Context, name names.Table) (location string, err error) {
	parts := name.Parts()
	err = p.db.QueryRowContext(ctx, `
		SELECT metadata_location FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3`,
		p.catalog, strings.Join(parts[:len(parts)-1], "."), parts[len(parts)-1]).Scan(&location)
	return location, err
}

func (p sqlPointer) swap(ctx context.Context, base *catalog.Table, location string) error {
	parts := base.Name.Parts()
	result, err := p.db.ExecContext(ctx, `
		UPDATE iceberg_tables SET metadata_location = $1, previous_metadata_location = $2
		WHERE metadata_location = $2 AND catalog_name = $3 AND table_namespace = $4 AND table_name = $5`,
		location, base.MetadataLocation, p.catalog, strings.Join(parts[:len(parts)-1], "."), parts[len(parts)-1])
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return errMoved
}
