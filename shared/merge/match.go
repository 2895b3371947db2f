package merge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"sinter/shared/merge/column"
)

// origin is where an input keeps the values of one output column.
type origin struct {
	// node is nil for a column added after the input was written; its values are null.
	node       *node
	conversion column.Conversion
}

// matcher pairs an input's columns with the output's, by field id.
type matcher struct {
	table   Table
	origins []origin
}

// match returns the origin of each output leaf. It refuses any input whose
// values it could not carry over exactly.
func match(table Table, out, in *schema) ([]origin, error) {
	m := matcher{table: table, origins: make([]origin, len(out.leaves))}
	return m.origins, m.fields(out.root, in.root, []uint8{0})
}

func unsupported(n *node, problem string, args ...any) error {
	return fmt.Errorf("column %s %s, which is %w", strings.Join(n.path, "."), fmt.Sprintf(problem, args...), column.ErrUnsupported)
}

// fields matches the children of a struct. levels maps the input's definition levels so far.
func (m *matcher) fields(out, in *node, levels []uint8) error {
	byID := make(map[int]*node, len(in.children))
	for _, child := range in.children {
		switch {
		case !child.FieldID.Valid:
			return unsupported(child, "has no field id, as in an imported file")
		case child.id() > m.table.LastColumnID:
			return unsupported(child, "has the field id %d, unknown to the table's schema", child.id())
		case byID[child.id()] != nil:
			return fmt.Errorf("its schema has the field id %d twice", child.id())
		}
		byID[child.id()] = child
	}
	for _, want := range out.children {
		if have := byID[want.id()]; have != nil {
			if err := m.field(want, have, levels); err != nil {
				return err
			}
		} else if len(out.path) > 0 || !m.readsAsNull(want) {
			return unsupported(want, "is absent from this file of an older schema")
		}
	}
	return nil
}

// readsAsNull reports whether engines read null for a top-level field that a file lacks.
func (m *matcher) readsAsNull(n *node) bool {
	return n.Repetition.V == format.Optional && !m.hasFallback(n)
}

func (m *matcher) hasFallback(n *node) bool {
	if n.FieldID.Valid {
		field, _ := m.table.Schema.FindFieldByID(n.id())
		if field.InitialDefault != nil || slices.Contains(m.table.PartitionSources, n.id()) {
			return true
		}
	}
	return slices.ContainsFunc(n.children, m.hasFallback)
}

func (m *matcher) field(out, in *node, levels []uint8) error {
	repeated := out.Repetition.V == format.Repeated
	if out.isLeaf() != in.isLeaf() || repeated != (in.Repetition.V == format.Repeated) {
		return unsupported(out, "is nested in another way than the table's")
	}
	levels = descend(levels, out, in)
	switch {
	case out.isLeaf():
		if !convertible(in, out) {
			return unsupported(out, "is stored as %v%s in place of %v%s", in.Type.V, in.meaning(), out.Type.V, out.meaning())
		}
		m.origins[out.leaf] = origin{in, column.Conversion{From: in.t, To: out.t, Levels: levels}}
		return nil
	case out.children[0].Repetition.V != format.Repeated:
		return m.fields(out, in, levels)
	case len(in.children) != 1:
		return unsupported(out, "is nested in another way than the table's")
	}
	// The repeated group of a list or map has no field id.
	return m.field(out.children[0], in.children[0], levels)
}

// descend extends the map of definition levels by one node. Its last entry
// always stands for "defined down to here".
func descend(levels []uint8, out, in *node) []uint8 {
	levels = slices.Clone(levels)
	last := len(levels) - 1
	if in.Repetition.V == format.Required {
		levels[last] = out.t.MaxDef
		return levels
	}
	if out.Repetition.V == format.Required {
		levels[last] = column.Forbidden
	}
	return append(levels, out.t.MaxDef)
}

func convertible(in, out *node) bool {
	from, to := in.t.Physical, out.t.Physical
	switch {
	case in.meaning() != out.meaning():
		return false
	case out.t.Decimal:
		return from == format.Int32 || from == format.Int64 || from == format.ByteArray || from == format.FixedLenByteArray
	}
	return from == to && in.t.Width == out.t.Width ||
		from == format.Int32 && to == format.Int64 || from == format.Float && to == format.Double
}

// meaning is what an annotation does to the stored bits. Those that leave them
// as they are, such as string or a signed integer, count as none.
type meaning struct {
	kind  deprecated.ConvertedType
	scale int32
}

// Kinds beside Parquet's own.
const (
	plainBits deprecated.ConvertedType = -1 - iota
	otherUnit
)

func (m meaning) String() string {
	switch m.kind {
	case plainBits:
		return ""
	case deprecated.Decimal:
		return fmt.Sprintf(" (decimal of scale %d)", m.scale)
	case deprecated.Date:
		return " (date)"
	case deprecated.TimeMicros, deprecated.TimestampMicros:
		return " (microseconds)"
	}
	return " (unsigned, or in another unit)"
}

func (n *node) meaning() meaning {
	timed := func(unit format.TimeUnit, kind deprecated.ConvertedType) meaning {
		if _, micros := unit.Value.(*format.MicroSeconds); !micros {
			kind = otherUnit
		}
		return meaning{kind: kind}
	}
	switch logical := n.Logical.Value.(type) {
	case *format.DecimalType:
		return meaning{deprecated.Decimal, logical.Scale}
	case *format.DateType:
		return meaning{kind: deprecated.Date}
	case *format.TimeType:
		return timed(logical.Unit, deprecated.TimeMicros)
	case *format.TimestampType:
		return timed(logical.Unit, deprecated.TimestampMicros)
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth >= 32 {
			return meaning{kind: otherUnit}
		}
	}
	switch n.Converted.V {
	case deprecated.Decimal:
		return meaning{deprecated.Decimal, n.Scale.V}
	case deprecated.Date, deprecated.TimeMicros, deprecated.TimestampMicros:
		return meaning{kind: n.Converted.V}
	case deprecated.TimeMillis, deprecated.TimestampMillis, deprecated.Uint32, deprecated.Uint64, deprecated.Interval:
		return meaning{kind: otherUnit}
	}
	return meaning{kind: plainBits}
}
