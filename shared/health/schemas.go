package health

import (
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Schema returns the schema with an id, or nil if the table no longer has it.
// iceberg-go copies all schemas at each call, so keep the result.
func Schema(m table.Metadata, id int) *iceberg.Schema {
	for _, schema := range m.Schemas() {
		if schema.ID == id {
			return schema
		}
	}
	return nil
}

// SchemaAt returns the schema that a snapshot was committed with, or nil if that is not known.
func SchemaAt(m table.Metadata, s *table.Snapshot) *iceberg.Schema {
	if s == nil || s.SchemaID == nil {
		return nil
	}
	return Schema(m, *s.SchemaID)
}
