package merge

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/column"
)

// absent gives a field that the input lacks the value that engines read for
// it: the partition's, or else its initial default, or else null.
func (m *matcher) absent(want, sibling *node, filler column.Filler) (err error) {
	if defaultsToItsFields(want.field) {
		return m.absentStruct(want, sibling, filler)
	}
	value, isConstant := m.table.Constants[want.id()]
	if !isConstant && want.field.InitialDefault != nil {
		value, err = initialDefault(want.field, m.table.Defaults[want.id()])
		if err != nil {
			return unsupported(want, "has a default that cannot be read exactly (%v)", err)
		}
	}
	if value != nil {
		filler.Value, err = storedAs(want.t, value)
		if err != nil || !want.isLeaf() {
			return unsupported(want, "has a default or partition value that does not fit its type")
		}
	} else if want.Repetition.V == format.Required {
		return unsupported(want, "is required, and absent from this file")
	}
	want.walk(func(n *node) {
		if n != want && n.FieldID.Valid && m.table.Constants[n.id()] != nil {
			err = unsupported(want, "is absent from this file, and holds a partition column")
		}
		if n.isLeaf() {
			own := filler
			own.To = n.t
			m.origins[n.leaf] = origin{node: sibling, filler: &own}
		}
	})
	return err
}

// absentStruct makes a struct wherever its parent is not null, and fills each of its fields in turn.
func (m *matcher) absentStruct(want, sibling *node, filler column.Filler) error {
	filler.Levels = slices.Clone(filler.Levels)
	filler.Levels[len(filler.Levels)-1] = want.t.MaxDef
	for _, child := range want.children {
		if err := m.absent(child, sibling, filler); err != nil {
			return err
		}
	}
	return nil
}

// storedAs turns a value from Iceberg's binary form into Parquet's. Only decimals differ.
func storedAs(t column.Type, value []byte) ([]byte, error) {
	if t.Decimal {
		v := column.Vector{Entries: 1}
		v.Values.Add(0, value)
		from := column.Type{Physical: format.ByteArray, Decimal: true}
		v, err := column.Conversion{From: from, To: t}.Apply(v, new(column.Vector))
		return v.Values.Data, err
	}
	if t.Width > 0 && len(value) != t.Width {
		return nil, errors.New("it has the wrong length")
	}
	return value, nil
}
