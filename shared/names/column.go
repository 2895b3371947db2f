package names

import (
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"
)

// Column finds a column or struct field as people type it: perhaps quoted, and in any letter case.
func Column(schema *iceberg.Schema, text string) (iceberg.NestedField, error) {
	name := text
	if parts, err := Split(text); err == nil {
		name = strings.Join(parts, ".")
	}
	field, found := schema.FindFieldByName(name)
	if !found {
		field, found = schema.FindFieldByNameCaseInsensitive(name)
	}
	if !found {
		var all []string
		for _, f := range schema.Fields() {
			all = append(all, f.Name)
		}
		return field, fmt.Errorf("the table has no column %q; it has %.300s", name, strings.Join(all, ", "))
	}
	if !IsFlat(schema.Fields(), field.ID) {
		return field, fmt.Errorf("column %s is not one primitive value for each row", name)
	}
	return field, nil
}

// IsFlat reports whether a field is primitive, and inside no list or map.
func IsFlat(fields []iceberg.NestedField, id int) bool {
	for _, f := range fields {
		if _, primitive := f.Type.(iceberg.PrimitiveType); primitive && f.ID == id {
			return true
		}
		if inner, isStruct := f.Type.(*iceberg.StructType); isStruct && IsFlat(inner.FieldList, id) {
			return true
		}
	}
	return false
}
