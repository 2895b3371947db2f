package icecatalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/catalog/icecatalog/internal/metadatajson"
	"sinter/shared/names"
	"sinter/shared/objects"
)

// mostRemembered bounds the metadata file whose parsed form, some times larger, stays in memory.
const mostRemembered = 32 << 20

// parsed is a metadata file. Nothing changes one, so loads can share it.
type parsed struct {
	location string
	stored   []byte
	metadata table.Metadata
	schemas  map[int]json.RawMessage
	derived  *catalog.Derived
}

func (c *Catalog) loadFromFile(ctx context.Context, name names.Table) (*catalog.Table, error) {
	location, store, err := c.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	if location == "" {
		return nil, unreadable{errors.New("its entry in the catalog has no metadata_location; register the table again, or drop it")}
	}
	stored, size, err := readMetadata(ctx, store, location)
	if err != nil {
		return nil, err
	}
	file, err := c.parseOnce(location, stored)
	if err != nil {
		return nil, err
	}
	return &catalog.Table{
		Name: name, Metadata: file.metadata, MetadataLocation: location, Store: c.forTable(store, name, file.metadata.Properties()),
		Derived: file.derived, Stored: &catalog.Stored{JSON: file.stored, Size: size, Schemas: file.schemas}, TakesBack: true,
	}, nil
}

// readMetadata returns the JSON in a metadata file, and the size of the file.
func readMetadata(ctx context.Context, store objects.Store, location string) (_ []byte, size int64, _ error) {
	file, err := store.Get(ctx, location)
	if err != nil {
		return nil, 0, err
	}
	data, err := decompress(file)
	if err != nil {
		return nil, 0, fmt.Errorf("read %s: %w", location, err)
	}
	return data, int64(len(file)), nil
}

// parseOnce spares a load the parsing, which is most of its cost, if its file has the very bytes of the last one's.
func (c *Catalog) parseOnce(location string, stored []byte) (*parsed, error) {
	if last := c.lastParsed.Load(); last != nil && last.location == location && bytes.Equal(last.stored, stored) {
		return last, nil
	}
	c.lastParsed.Store(nil)
	metadata, schemas, err := metadatajson.Parse(stored)
	if err != nil {
		return nil, unreadable{fmt.Errorf("parse %s: %w", location, err)}
	}
	file := &parsed{location: location, stored: stored, metadata: metadata, schemas: schemas}
	if len(stored) <= mostRemembered {
		file.derived = catalog.NewDerived(metadata)
		c.lastParsed.Store(file)
	}
	return file, nil
}

// storedJSON returns the JSON that base's metadata was parsed from.
// A table that Load did not make lacks it, and its file has to prove that it is the same.
func storedJSON(ctx context.Context, base *catalog.Table) ([]byte, error) {
	if base.Stored != nil && base.Stored.JSON != nil {
		return base.Stored.JSON, nil
	}
	stored, _, err := readMetadata(ctx, base.Store, base.MetadataLocation)
	if err != nil {
		return nil, err
	}
	metadata, _, err := metadatajson.Parse(stored)
	if err != nil {
		return nil, fmt.Errorf("parse %s: %w", base.MetadataLocation, err)
	}
	if !metadata.Equals(base.Metadata) {
		return nil, fmt.Errorf("%s does not hold the metadata that the commit is based on; load the table again", base.MetadataLocation)
	}
	return stored, nil
}
