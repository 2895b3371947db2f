package merge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/names"
)

// maxDepth keeps levels within a byte, and a corrupt schema from exhausting the stack.
const maxDepth = 100

// schema is a Parquet schema, as stored and as a tree.
type schema struct {
	elements []footer.Element
	root     *node
	leaves   []*node
}

type node struct {
	*footer.Element
	children []*node
	path     []string
	// leaf is the position of a leaf's chunk in a row group. A group's t holds only its levels.
	leaf int
	t    column.Type
}

func (n *node) isLeaf() bool { return n.Type.Valid }
func (n *node) id() int      { return int(n.FieldID.V) }

func parseSchema(elements []footer.Element) (*schema, error) {
	s, next := &schema{elements: elements}, 0
	var parse func(parent *node) (*node, error)
	parse = func(parent *node) (*node, error) {
		if next == len(elements) || parent != nil && len(parent.path) == maxDepth {
			return nil, errors.New("its schema is cut short or nested too deeply")
		}
		n := &node{Element: &elements[next]}
		if next++; parent != nil {
			n.inherit(parent)
		}
		if n.NumChildren.V <= 0 && n.isLeaf() {
			n.leaf, s.leaves = len(s.leaves), append(s.leaves, n)
			return n, n.describeValues()
		}
		n.Type.Reset()
		for range n.NumChildren.V {
			child, err := parse(n)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, child)
		}
		return n, nil
	}
	var err error
	s.root, err = parse(nil)
	return s, err
}

func (n *node) inherit(parent *node) {
	n.path = append(slices.Clip(parent.path), n.Name)
	n.t.MaxDef, n.t.MaxRep = parent.t.MaxDef, parent.t.MaxRep
	if n.Repetition.V != format.Required {
		n.t.MaxDef++
	}
	if n.Repetition.V == format.Repeated {
		n.t.MaxRep++
	}
}

func (n *node) describeValues() error {
	n.t.Physical = n.Type.V
	n.t.Decimal = n.meaning().kind == deprecated.Decimal
	n.t.Text = n.Converted == thrift.New(deprecated.UTF8)
	switch n.t.Physical {
	case format.Boolean:
		n.t.Width = 1
	case format.Int32, format.Float:
		n.t.Width = 4
	case format.Int64, format.Double:
		n.t.Width = 8
	case format.FixedLenByteArray:
		if n.t.Width = int(n.TypeLength.V); n.t.Width <= 0 {
			return fmt.Errorf("its column %s has no length", n.Name)
		}
	}
	return nil
}

// outputSchema builds the Parquet schema from the table's, as the Iceberg spec
// maps types, and never from an input's.
func outputSchema(table *iceberg.Schema) (*schema, error) {
	elements, err := appendStruct(nil, footer.Element{Name: "table"}, table.Fields())
	if err != nil {
		return nil, err
	}
	return parseSchema(elements)
}

func appendStruct(elements []footer.Element, group footer.Element, fields []iceberg.NestedField) ([]footer.Element, error) {
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s is a struct without fields, which Parquet cannot store", group.Name)
	}
	group.NumChildren = thrift.New(int32(len(fields)))
	elements = append(elements, group)
	for _, field := range fields {
		var err error
		if elements, err = appendField(elements, field); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

func appendField(elements []footer.Element, field iceberg.NestedField) ([]footer.Element, error) {
	e := footer.Element{Name: names.AvroSafe(field.Name), FieldID: thrift.New(int32(field.ID)), Repetition: thrift.New(format.Optional)}
	if field.Required {
		e.Repetition.V = format.Required
	}
	repeated := func(name string, fields ...iceberg.NestedField) ([]footer.Element, error) {
		e.NumChildren = thrift.New[int32](1)
		return appendStruct(append(elements, e), footer.Element{Name: name, Repetition: thrift.New(format.Repeated)}, fields)
	}
	switch t := field.Type.(type) {
	case *iceberg.StructType:
		return appendStruct(elements, e, t.FieldList)
	case *iceberg.ListType:
		annotate(&e, deprecated.List, &format.ListType{})
		return repeated("list", t.ElementField())
	case *iceberg.MapType:
		annotate(&e, deprecated.Map, &format.MapType{})
		return repeated("key_value", t.KeyField(), t.ValueField())
	}
	if !describePrimitive(&e, field.Type) {
		return nil, fmt.Errorf("column %s has the type %s, which is %w", field.Name, field.Type, column.ErrUnsupported)
	}
	return append(elements, e), nil
}

func annotate(e *footer.Element, converted deprecated.ConvertedType, logical format.LogicalTypeValue) {
	e.Converted, e.Logical.Value = thrift.New(converted), logical
}

func describePrimitive(e *footer.Element, t iceberg.Type) bool {
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	fixed := func(length int) {
		e.Type, e.TypeLength = thrift.New(format.FixedLenByteArray), thrift.New(int32(length))
	}
	switch t := t.(type) {
	case iceberg.BooleanType:
		e.Type.Set(format.Boolean)
	case iceberg.Int32Type:
		e.Type.Set(format.Int32)
	case iceberg.Int64Type:
		e.Type.Set(format.Int64)
	case iceberg.Float32Type:
		e.Type.Set(format.Float)
	case iceberg.Float64Type:
		e.Type.Set(format.Double)
	case iceberg.BinaryType:
		e.Type.Set(format.ByteArray)
	case iceberg.StringType:
		e.Type.Set(format.ByteArray)
		annotate(e, deprecated.UTF8, &format.StringType{})
	case iceberg.DateType:
		e.Type.Set(format.Int32)
		annotate(e, deprecated.Date, &format.DateType{})
	case iceberg.TimeType:
		e.Type.Set(format.Int64)
		annotate(e, deprecated.TimeMicros, &format.TimeType{Unit: micros})
	case iceberg.TimestampType, iceberg.TimestampTzType:
		e.Type.Set(format.Int64)
		annotate(e, deprecated.TimestampMicros, &format.TimestampType{Unit: micros, IsAdjustedToUTC: t.Equals(iceberg.TimestampTzType{})})
	case iceberg.UUIDType:
		fixed(16)
		e.Logical.Value = &format.UUIDType{}
	case iceberg.FixedType:
		fixed(t.Len())
	case iceberg.DecimalType:
		switch {
		case t.Precision() <= 9:
			e.Type.Set(format.Int32)
		case t.Precision() <= 18:
			e.Type.Set(format.Int64)
		default:
			fixed(decimalWidth(t.Precision()))
		}
		e.Precision, e.Scale = thrift.New(int32(t.Precision())), thrift.New(int32(t.Scale()))
		annotate(e, deprecated.Decimal, &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V})
	default:
		return false
	}
	return true
}
