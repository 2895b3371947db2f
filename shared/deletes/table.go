package deletes

import (
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/partition"
)

// Table is what is needed of a table to read its deletes.
type Table struct {
	Specs partition.Specs
	// Schemas are in order of preference: the current one, then the newest first.
	Schemas []*iceberg.Schema
}

// NewTable takes all schemas, because a key column applies even after it has been dropped.
func NewTable(specs partition.Specs, current *iceberg.Schema, all []*iceberg.Schema) Table {
	newestFirst := slices.SortedFunc(slices.Values(all), func(a, b *iceberg.Schema) int { return b.ID - a.ID })
	return Table{specs, append([]*iceberg.Schema{current}, newestFirst...)}
}

func (t Table) find(id int) (*iceberg.Schema, iceberg.Type) {
	for _, schema := range t.Schemas {
		if found, ok := schema.FindTypeByID(id); ok {
			return schema, found
		}
	}
	return nil, nil
}

// KeyColumn returns a schema that has only this key of a readable equality delete.
func (t Table) KeyColumn(id int) (*iceberg.Schema, error) {
	schema, _ := t.find(id)
	return iceberg.PruneColumns(schema, map[int]iceberg.Void{id: {}}, false)
}

// keyRanges are by field id. They are few, and compared too often for a map.
type keyRanges []keyRange

type keyRange struct {
	id int
	partition.Range
}

// overlap reports whether one row can be within both.
func (r keyRanges) overlap(other keyRanges) bool {
	for i := range r {
		for j := range other {
			if r[i].id == other[j].id && !r[i].Overlaps(other[j].Range) {
				return false
			}
		}
	}
	return true
}

// ranges returns what a file's metrics say of each of these columns that is primitive.
func (t Table) ranges(file iceberg.DataFile, ids []int) (ranges keyRanges) {
	if len(ids) == 0 {
		return nil
	}
	measured := partition.Measured(file)
	for _, id := range ids {
		switch _, kind := t.find(id); kind.(type) {
		case iceberg.Float32Type, iceberg.Float64Type: // bounds say nothing of NaN
			ranges = append(ranges, keyRange{id: id})
		case iceberg.PrimitiveType:
			ranges = append(ranges, keyRange{id, measured(id, kind)})
		}
	}
	return ranges
}
