// Package metadatajson reads a table's metadata as Iceberg's Java library does,
// and writes the next version by patching the stored JSON.
package metadatajson

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/apache/iceberg-go/table"
)

var byteOrderMark = []byte("\uFEFF")

// Parse returns the metadata in stored, and each of its schemas as it is spelled there.
func Parse(stored []byte) (table.Metadata, map[int]json.RawMessage, error) {
	stored = bytes.TrimPrefix(stored, byteOrderMark)
	root, err := parseRoot(stored)
	if err != nil {
		return nil, nil, err
	}
	schemas := storedSchemas(root)
	normalize(root)
	if root.changed {
		stored = root.encode()
	}
	metadata, err := table.ParseMetadataBytes(stored)
	return metadata, schemas, err
}

func parseRoot(stored []byte) (*object, error) {
	root, err := parseObject(bytes.TrimPrefix(stored, byteOrderMark))
	if err != nil {
		return nil, fmt.Errorf("%w: it is not a whole JSON object: %w", table.ErrInvalidMetadata, err)
	}
	return root, nil
}

// storedSchemas returns copies, which do not keep a large file in memory.
func storedSchemas(root *object) map[int]json.RawMessage {
	schemas := map[int]json.RawMessage{}
	list, _ := parseArray(root.get("schemas")) // iceberg-go names the damage
	// Version 1's only schema comes first, so that the list wins.
	for _, text := range append([][]byte{root.get("schema")}, list...) {
		if schema, err := parseObject(text); err == nil {
			schemas[schema.number("schema-id")] = bytes.Clone(text)
		}
	}
	return schemas
}
