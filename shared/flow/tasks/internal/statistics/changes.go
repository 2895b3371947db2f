package statistics

import (
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/health"
	"sinter/shared/merge"
)

// columnChanges tells which columns were added or dropped, on a walk from a snapshot back through its ancestors.
type columnChanges struct {
	// addedIn has the id of a column's first schema, if the column is null in all rows from before that.
	addedIn map[int]int
	// later are the schemas of the snapshots that the walk has passed, by id.
	later map[int]*iceberg.Schema
}

func newColumnChanges(m table.Metadata, columns []iceberg.NestedField) columnChanges {
	c := columnChanges{addedIn: map[int]int{}, later: map[int]*iceberg.Schema{}}
	if m.Properties()[merge.NameMappingKey] != "" { // an imported file may have had any column all along
		return c
	}
	current := m.CurrentSchema()
	schemas := m.Schemas()
	for _, column := range columns {
		if column.InitialDefault != nil || !isTopLevel(current, column.ID) {
			continue
		}
		first := current.ID
		for _, schema := range schemas {
			if !lacksColumn(schema, column.ID) {
				first = min(first, schema.ID)
			}
		}
		c.addedIn[column.ID] = first
	}
	return c
}

func (c columnChanges) pass(m table.Metadata, s *table.Snapshot) {
	if s.SchemaID != nil && c.later[*s.SchemaID] == nil {
		c.later[*s.SchemaID] = health.SchemaAt(m, s)
	}
}

// wasDropped reports whether any snapshot that the walk has passed lacks a column.
func (c columnChanges) wasDropped(id int) bool {
	for _, schema := range c.later {
		if lacksColumn(schema, id) {
			return true
		}
	}
	return false
}

// wasAllNull reports whether a column was added after a snapshot, and is null in all its rows.
func (c columnChanges) wasAllNull(s *table.Snapshot, id int) bool {
	first, known := c.addedIn[id]
	return known && s.SchemaID != nil && *s.SchemaID < first
}

func isTopLevel(schema *iceberg.Schema, id int) bool {
	return slices.ContainsFunc(schema.Fields(), func(f iceberg.NestedField) bool { return f.ID == id })
}
