package merge

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/column"
)

// absent gives a field that the input lacks the value that engines read for
// it: the partition's, or else its initial default, or else null.
func (m *matcher) absent(want, sibling *node, filler column.Filler) (err error) {
	value, isConstant := m.table.Constants[want.id()]
	if !isConstant && want.field.InitialDefault != nil {
		if value, err = initialDefault(want.field); err != nil {
			return unsupported(want, "has a default that cannot be read exactly (%v)", err)
		}
	}
	if value != nil {
		if filler.Value, err = storedAs(want.t, value); err != nil || !want.isLeaf() {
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

// initialDefault turns a default from Iceberg's JSON form into its binary one.
func initialDefault(field iceberg.NestedField) ([]byte, error) {
	if n, isNumber := field.InitialDefault.(float64); isNumber && math.Abs(n) >= 1<<53 && field.Type.Equals(iceberg.Int64Type{}) {
		return nil, errors.New("iceberg-go rounds longs from 2^53")
	}
	raw, err := json.Marshal(field.InitialDefault)
	if err != nil {
		return nil, err
	}
	text := string(raw)
	_ = json.Unmarshal(raw, &text) // a number or a boolean is its own text
	switch field.Type.(type) {
	case iceberg.StringType:
		return append([]byte{}, text...), nil
	case iceberg.BinaryType, iceberg.FixedType:
		return hex.AppendDecode([]byte{}, []byte(text))
	}
	literal, err := iceberg.StringLiteral(text).To(field.Type)
	if err != nil {
		return nil, err
	}
	return literal.MarshalBinary()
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
