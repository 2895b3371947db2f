// Package partition identifies partitions, whatever their types, and tells
// which manifests can hold them. It does no I/O.
package partition

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/big"
	"slices"
	"sync"

	"sinter/shared/names"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
)

// Partition is a tuple of values under one spec.
type Partition struct {
	Spec   int     `json:"spec"`
	Values []Value `json:"values"`
}

// Key is a Partition that can be compared and used in a map.
type Key string

// Key returns the partition's key.
func (p Partition) Key() Key {
	key := binary.AppendVarint(nil, int64(p.Spec))
	for _, value := range p.Values {
		key = append(binary.AppendUvarint(key, uint64(len(value))), value...)
	}
	return Key(key)
}

// Compare orders the partitions of one spec by their values, nulls first.
func (p Partition) Compare(other Partition) int {
	return slices.CompareFunc(p.Values, other.Values, func(a, b Value) int { return bytes.Compare(a, b) })
}

// Spec is a partition spec bound to the table's current schema.
type Spec struct {
	iceberg.PartitionSpec
	// Columns has the id, name and type of each partition field.
	Columns []iceberg.NestedField
	// Unwritable says why no file may be written under this spec, and is otherwise empty.
	Unwritable func() string
	schema     *iceberg.Schema
}

// Specs are a table's specs by id.
type Specs map[int]*Spec

// Metadata is the part of a table's metadata that its specs are bound with.
type Metadata interface {
	PartitionSpecs() []iceberg.PartitionSpec
	CurrentSchema() *iceberg.Schema
	Schemas() []*iceberg.Schema
}

// SpecsOf returns a table's specs.
func SpecsOf(m Metadata) Specs { return NewSpecs(m.PartitionSpecs(), m.CurrentSchema()) }

// NewSpecs binds specs to the current schema.
func NewSpecs(specs []iceberg.PartitionSpec, schema *iceberg.Schema) Specs {
	bound := Specs{}
	for _, spec := range specs {
		s := &Spec{PartitionSpec: spec, Columns: spec.PartitionType(schema).FieldList, schema: schema}
		s.Unwritable = sync.OnceValue(s.findObstacle)
		bound[spec.ID()] = s
	}
	return bound
}

// Of returns the partition of a file.
func (s Specs) Of(file iceberg.DataFile) (Partition, error) {
	spec := s[int(file.SpecID())]
	if spec == nil {
		return Partition{}, fmt.Errorf("%s has the unknown partition spec %d", file.FilePath(), file.SpecID())
	}
	p, values := Partition{Spec: spec.ID(), Values: make([]Value, spec.NumFields())}, spec.ValuesOf(file)
	for i, field := range spec.Fields() {
		value, present := values[field.FieldID]
		if _, void := field.Transform.(iceberg.VoidTransform); !present && !void {
			return p, fmt.Errorf("%s has no value for the partition field %s", file.FilePath(), field.Name)
		}
		var err error
		if p.Values[i], err = ValueOf(value); err != nil {
			return p, fmt.Errorf("%s: %w", file.FilePath(), err)
		}
	}
	return p, nil
}

// ValuesOf returns a file's partition values by field id. iceberg-go leaves a
// decimal unconverted when its Avro type repeats that of an earlier field.
func (s *Spec) ValuesOf(file iceberg.DataFile) map[int]any {
	values := file.Partition()
	for _, column := range s.Columns {
		ratio, isRatio := values[column.ID].(*big.Rat)
		if t, isDecimal := column.Type.(iceberg.DecimalType); isRatio && isDecimal {
			unscaled := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale())), nil)
			unscaled.Quo(unscaled.Mul(unscaled, ratio.Num()), ratio.Denom())
			values[column.ID] = iceberg.DecimalLiteral{Val: decimal128.FromBigInt(unscaled), Scale: t.Scale()}
		}
	}
	return values
}

// ForManifest escapes the field names, which iceberg-go passes to Avro as they are.
func (s *Spec) ForManifest() iceberg.PartitionSpec {
	var fields []iceberg.PartitionField
	for _, field := range s.Fields() {
		fields = append(fields, iceberg.PartitionField{SourceIDs: field.SourceIDs, FieldID: field.FieldID, Name: names.AvroSafe(field.Name), Transform: field.Transform})
	}
	return iceberg.NewPartitionSpecID(s.ID(), fields...)
}

func (s *Spec) findObstacle() string {
	for _, field := range s.Fields() {
		_, exists := s.schema.FindFieldByID(field.SourceID())
		switch field.Transform.(type) {
		case iceberg.VoidTransform:
		case iceberg.IdentityTransform, iceberg.BucketTransform, iceberg.TruncateTransform, iceberg.TimeTransform:
			if !exists {
				return fmt.Sprintf("the source column of the partition field %s was dropped", field.Name)
			}
		default:
			return fmt.Sprintf("the partition transform %s is unknown", field.Transform)
		}
	}
	if _, err := iceberg.NewManifestWriter(2, io.Discard, s.ForManifest(), s.schema, 0); err != nil {
		return "iceberg-go cannot write manifests for the partition spec, as when it has two decimal, UUID or fixed fields"
	}
	return ""
}

// Constants returns the identity values of a partition by the id of their column, in Iceberg's binary form.
func (s *Spec) Constants(p Partition) map[int][]byte {
	constants := map[int][]byte{}
	for i, field := range s.Fields() {
		if _, identity := field.Transform.(iceberg.IdentityTransform); identity {
			constants[field.SourceID()] = p.Values[i].Binary(s.Columns[i].Type)
		}
	}
	return constants
}

// Path returns the partition folders of a file, such as day=2026-01-15.
func (s *Spec) Path(file iceberg.DataFile) string {
	values, row := s.ValuesOf(file), make(tuple, len(s.Columns))
	for i, column := range s.Columns {
		row[i] = values[column.ID]
		switch v := row[i].(type) {
		case iceberg.Literal:
			row[i] = v.Any()
		case iceberg.Date:
			if _, isDay := s.Field(i).Transform.(iceberg.DayTransform); isDay {
				row[i] = int32(v)
			}
		}
	}
	return s.PartitionToPath(row, s.schema)
}

type tuple []any

func (t tuple) Size() int          { return len(t) }
func (t tuple) Get(i int) any      { return t[i] }
func (t tuple) Set(i int, val any) { t[i] = val }

// Range is what is known of the values in a file or a manifest. A nil bound is unknown.
type Range struct {
	Low, High Value
	// NoNulls and OnlyNulls are set where that is certain.
	NoNulls, OnlyNulls bool
}

// Exactly returns the range of one value.
func Exactly(v Value) Range {
	return Range{Low: v, High: v, NoNulls: len(v) > 0, OnlyNulls: len(v) == 0}
}

// Measured returns what a file's metrics say of each column. It reads them once, because iceberg-go copies them on each call.
func Measured(file iceberg.DataFile) func(id int, t iceberg.Type) Range {
	lower, upper, nulls := file.LowerBoundValues(), file.UpperBoundValues(), file.NullValueCounts()
	return func(id int, t iceberg.Type) Range {
		count, counted := nulls[id]
		return Range{Low: Bound(t, lower[id]), High: Bound(t, upper[id]), NoNulls: counted && count == 0, OnlyNulls: counted && count == file.Count()}
	}
}

// MayHold reports whether v can be among the values. Bounds say nothing of NaN.
func (r Range) MayHold(v Value) bool {
	if len(v) == 0 {
		return !r.NoNulls
	}
	inside := (r.Low == nil || bytes.Compare(v, r.Low) >= 0) && (r.High == nil || bytes.Compare(v, r.High) <= 0)
	return !r.OnlyNulls && (inside || bytes.Equal(v, NaN))
}

// Overlaps reports whether two ranges of a type without NaN can share a value. Null equals null.
func (r Range) Overlaps(other Range) bool {
	if !r.NoNulls && !other.NoNulls {
		return true
	}
	return !r.OnlyNulls && !other.OnlyNulls && !r.below(other) && !other.below(r)
}

// below distrusts inverted bounds, and an upper one that may have been cut without rounding up.
func (r Range) below(other Range) bool {
	sound := func(r Range) bool { return r.Low != nil && r.High != nil && bytes.Compare(r.Low, r.High) <= 0 }
	return bytes.Compare(r.High, other.Low) < 0 && sound(r) && sound(other) && !bytes.HasPrefix(other.Low, r.High)
}

// Ranges returns what a manifest list says of each partition field, or nil if it says nothing.
func (s Specs) Ranges(manifest iceberg.ManifestFile) []Range {
	spec, summaries := s[int(manifest.PartitionSpecID())], manifest.Partitions()
	if spec == nil || len(summaries) != len(spec.Columns) {
		return nil
	}
	ranges := make([]Range, len(summaries))
	for i, summary := range summaries {
		if ranges[i].NoNulls = !summary.ContainsNull; summary.LowerBound != nil && summary.UpperBound != nil {
			ranges[i].Low, ranges[i].High = Bound(spec.Columns[i].Type, *summary.LowerBound), Bound(spec.Columns[i].Type, *summary.UpperBound)
		}
	}
	return ranges
}

// Set is a set of partitions.
type Set map[Key]Partition

// Add puts a partition in the set.
func (s Set) Add(p Partition) { s[p.Key()] = p }

// MayBeIn reports whether a manifest can list a file of one of the partitions.
func (s Set) MayBeIn(specs Specs, manifest iceberg.ManifestFile) bool {
	ranges := specs.Ranges(manifest)
	for _, p := range s {
		if p.Spec == int(manifest.PartitionSpecID()) && (ranges == nil || slices.EqualFunc(ranges, p.Values, Range.MayHold)) {
			return true
		}
	}
	return false
}
