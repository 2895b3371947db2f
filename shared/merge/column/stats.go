package column

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

// Stats summarises entries of a column.
type Stats struct {
	Entries, Nulls, NaNs int64
	// Min and Max leave out NaN, and mean nothing unless Bounded.
	Min, Max string
	Bounded  bool
	// signs has a bit for each pair of signs that the two halves of a UUID have had.
	signs uint8
}

// HasPortableBounds reports whether Min and Max are the extremes in every reader's order.
// The two orders of UUIDs agree among those whose halves have the same signs. Bounds are not
// widened to fit both, because engines answer MIN and MAX from them.
func (s Stats) HasPortableBounds(t Type) bool { return s.Bounded && s.inOneOrder(t) }

func (s Stats) inOneOrder(t Type) bool { return !t.Unordered && bits.OnesCount8(s.signs) <= 1 }

func uuidSigns(values []byte) (signs uint8) {
	for ; len(values) >= 16; values = values[16:] {
		signs |= 1 << (values[0]>>7<<1 | values[8]>>7)
	}
	return signs
}

// Add takes in the entries of v.
func (s *Stats) Add(t Type, v Vector) { s.add(t, v.Entries, v.Values.Len(t.Width), v.Values) }

// AddCoded is Add, and is faster if there are codes. Each Stats needs a Repeats of its own.
func (s *Stats) AddCoded(t Type, v Vector, codes Codes, repeats *Repeats) {
	if t.isNumber() || codes.dictionary == 0 {
		s.Add(t, v)
		return
	}
	s.add(t, v.Entries, v.Values.Len(t.Width), repeats.fresh(t.Width, v.Values, codes))
}

// add takes so many entries, of which so many are defined. Unless they are floats, values may leave out repeats.
func (s *Stats) add(t Type, entries, defined int, values Values) {
	more := Stats{Entries: int64(entries), Nulls: int64(entries - defined)}
	if n := values.Len(t.Width); n > 0 {
		more.Min, more.Max, more.NaNs = extremes(t, values, n)
		more.Bounded = more.NaNs < int64(n)
	}
	if t.UUID {
		more.signs = uuidSigns(values.Data)
	}
	s.Merge(t, more)
}

// Merge takes in the summary of other entries.
func (s *Stats) Merge(t Type, other Stats) {
	s.Entries += other.Entries
	s.Nulls += other.Nulls
	s.NaNs += other.NaNs
	s.signs |= other.signs
	if !other.Bounded {
		return
	}
	if !s.Bounded || t.Compare([]byte(other.Min), []byte(s.Min)) < 0 {
		s.Min = other.Min
	}
	if !s.Bounded || t.Compare([]byte(other.Max), []byte(s.Max)) > 0 {
		s.Max = other.Max
	}
	s.Bounded = true
}

// Compare orders two values as Iceberg does: -0.0 sorts before +0.0.
func (t Type) Compare(a, b []byte) int {
	le := binary.LittleEndian
	switch t.Physical {
	case format.Int32:
		return cmp.Compare(int32(le.Uint32(a)), int32(le.Uint32(b)))
	case format.Int64:
		return cmp.Compare(int64(le.Uint64(a)), int64(le.Uint64(b)))
	case format.Float:
		return compareFloats(float64(math.Float32frombits(le.Uint32(a))), float64(math.Float32frombits(le.Uint32(b))))
	case format.Double:
		return compareFloats(math.Float64frombits(le.Uint64(a)), math.Float64frombits(le.Uint64(b)))
	}
	if t.Decimal && a[0]>>7 != b[0]>>7 {
		return cmp.Compare(b[0], a[0])
	}
	return bytes.Compare(a, b)
}

func compareFloats(a, b float64) int {
	return cmp.Or(cmp.Compare(a, b), cmp.Compare(math.Copysign(1, a), math.Copysign(1, b)))
}
