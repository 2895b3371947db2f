package merge

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"

	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
)

// NameMappingKey is the table property that gives field ids to files that have none.
const NameMappingKey = "schema.name-mapping.default"

// assignIDs gives ids to a file that has none, by the table's name mapping or else by position.
func (s *schema) assignIDs(table Table) error {
	if slices.ContainsFunc(s.elements[1:], func(e footer.Element) bool { return e.FieldID.Valid }) {
		return nil
	}
	text, mapped := table.Properties[NameMappingKey]
	if !mapped && table.Schema != nil {
		return s.root.numberColumns(table)
	}
	var mapping []iceberg.MappedField
	if err := json.Unmarshal([]byte(text), &mapping); err != nil || len(mapping) == 0 {
		return fmt.Errorf("it has no field ids, and the table has no valid %s, which is %w", NameMappingKey, column.ErrUnsupported)
	}
	s.root.mapNames(mapping, table.Constants)
	return nil
}

// numberColumns counts from 1, as Java does without a name mapping. Other engines go by name, so the two must agree.
func (n *node) numberColumns(table Table) error {
	fields := table.Schema.Fields()
	var mapping []iceberg.MappedField
	for i, child := range n.children {
		id := i + 1
		if problem := misnumbered(child, id, fields); problem != "" {
			return fmt.Errorf("it has no field ids and its column %s %s, so %w; set the table's %s",
				child.Name, problem, column.ErrAmbiguous, NameMappingKey)
		}
		if slices.ContainsFunc(n.children[:i], func(earlier *node) bool { return earlier.Name == child.Name }) {
			return fmt.Errorf("its schema has the column %s twice", child.Name)
		}
		mapping = append(mapping, iceberg.MappedField{FieldID: &id, Names: []string{child.Name}})
	}
	n.mapNames(mapping, table.Constants)
	return nil
}

// misnumbered says why a column is not the same by its name as by this id, and is otherwise empty. A dropped one is neither.
func misnumbered(stored *node, id int, fields []iceberg.NestedField) string {
	byID := slices.IndexFunc(fields, func(f iceberg.NestedField) bool { return f.ID == id })
	named := slices.ContainsFunc(fields, func(f iceberg.NestedField) bool { return strings.EqualFold(f.Name, stored.Name) })
	switch {
	case byID < 0 && named:
		return "is not at the position of the table's"
	case byID < 0:
		return ""
	case fields[byID].Name != stored.Name:
		return "is at the position of " + fields[byID].Name
	case !stored.isLeaf():
		return "has nested fields, which Java does not number"
	}
	return ""
}

// mapNames hides the columns that engines do not read: those without a mapping, and those that a partition value comes before.
func (n *node) mapNames(mapping []iceberg.MappedField, constants map[int][]byte) {
	parent := n
	var names []string // the mapping's names for the children, where they are fixed
	switch {
	case n.isMap():
		parent = n.children[0]
		names = []string{"key", "value"}
	case n.isList():
		parent = n.children[0]
		names = []string{"element"}
	}
	var mapped []*node
	for i, child := range parent.children {
		name := child.Name
		if i < len(names) {
			name = names[i]
		}
		found := slices.IndexFunc(mapping, func(f iceberg.MappedField) bool {
			return f.FieldID != nil && slices.Contains(f.Names, name)
		})
		if found < 0 {
			continue
		}
		id := *mapping[found].FieldID
		if _, isConstant := constants[id]; isConstant {
			continue
		}
		child.FieldID = thrift.New(int32(id))
		child.mapNames(mapping[found].Fields, constants)
		mapped = append(mapped, child)
	}
	parent.children = mapped
}
