package merge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/column"
	"sinter/shared/merge/footer"
	"sinter/shared/names"
)

// outputSchema builds the Parquet schema from the table's, as the Iceberg spec
// maps types, and never from an input's.
func outputSchema(fields []iceberg.NestedField) (*schema, error) {
	elements, err := appendStruct(nil, footer.Element{Name: "table"}, fields)
	if err != nil {
		return nil, err
	}
	s, err := parseSchema(elements)
	if err != nil {
		return nil, err
	}
	byID, err := iceberg.IndexByID(iceberg.NewSchema(0, fields...))
	s.root.walk(func(n *node) {
		if n.FieldID.Valid {
			n.field = byID[n.id()]
		}
	})
	return s, err
}

// isUnknown reports whether a field has the type that is always null, and never stored.
func isUnknown(field iceberg.NestedField) bool { return field.Type.Equals(iceberg.UnknownType{}) }

func appendStruct(elements []footer.Element, group footer.Element, fields []iceberg.NestedField) ([]footer.Element, error) {
	fields = slices.DeleteFunc(slices.Clone(fields), isUnknown)
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s is a struct without fields, which Parquet cannot store", group.Name)
	}
	group.NumChildren = thrift.New(int32(len(fields)))
	elements = append(elements, group)
	for _, field := range fields {
		var err error
		elements, err = appendField(elements, field)
		if err != nil {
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
		if slices.ContainsFunc(fields, isUnknown) {
			return nil, unsupportedType(field)
		}
		e.NumChildren = thrift.New[int32](1)
		return appendStruct(append(elements, e), footer.Element{Name: name, Repetition: thrift.New(format.Repeated)}, fields)
	}
	switch t := field.Type.(type) {
	case *iceberg.StructType:
		return appendStruct(elements, e, t.FieldList)
	case iceberg.VariantType:
		part := func(name string) footer.Element {
			return footer.Element{Name: name, Type: thrift.New(format.ByteArray), Repetition: thrift.New(format.Required)}
		}
		e.NumChildren = thrift.New[int32](2)
		e.Logical.Value = &format.VariantType{SpecificationVersion: 1}
		return append(elements, e, part("metadata"), part("value")), nil
	case *iceberg.ListType:
		annotate(&e, deprecated.List, &format.ListType{})
		return repeated("list", t.ElementField())
	case *iceberg.MapType:
		annotate(&e, deprecated.Map, &format.MapType{})
		return repeated("key_value", t.KeyField(), t.ValueField())
	}
	if !describePrimitive(&e, field.Type) {
		return nil, unsupportedType(field)
	}
	return append(elements, e), nil
}

func unsupportedType(field iceberg.NestedField) error {
	return fmt.Errorf("column %s has the type %s, which is %w", field.Name, field.Type, column.ErrUnsupported)
}

func annotate(e *footer.Element, converted deprecated.ConvertedType, logical format.LogicalTypeValue) {
	e.Converted = thrift.New(converted)
	e.Logical.Value = logical
}

// describePrimitive sets the type of e, and reports whether Parquet has one for t.
func describePrimitive(e *footer.Element, t iceberg.Type) bool {
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	fixed := func(length int) {
		e.Type = thrift.New(format.FixedLenByteArray)
		e.TypeLength = thrift.New(int32(length))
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
		zoned := t.Equals(iceberg.TimestampTzType{})
		annotate(e, deprecated.TimestampMicros, &format.TimestampType{Unit: micros, IsAdjustedToUTC: zoned})
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		e.Type.Set(format.Int64)
		zoned := t.Equals(iceberg.TimestampTzNsType{})
		e.Logical.Value = &format.TimestampType{Unit: format.TimeUnit{Value: &format.NanoSeconds{}}, IsAdjustedToUTC: zoned}
	case iceberg.GeometryType:
		e.Type.Set(format.ByteArray)
		e.Logical.Value = &format.GeometryType{CRS: t.CRS()}
	case iceberg.GeographyType:
		logical := &format.GeographyType{CRS: t.CRS()}
		e.Type.Set(format.ByteArray)
		e.Logical.Value = logical
		return logical.Algorithm.FromString(strings.ToUpper(t.Algorithm())) == nil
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
