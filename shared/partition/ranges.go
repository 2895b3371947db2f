package partition

import (
	"bytes"
	"slices"

	"github.com/apache/iceberg-go"
)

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
	lower := file.LowerBoundValues()
	upper := file.UpperBoundValues()
	nulls := file.NullValueCounts()
	values := file.ValueCounts() // the record count may be wrong, and Java does not use it here
	return func(id int, t iceberg.Type) Range {
		count, counted := nulls[id]
		low, high := bounds(t, lower[id], upper[id])
		return Range{Low: low, High: high, NoNulls: counted && count == 0, OnlyNulls: counted && count == values[id] && count > 0}
	}
}

// bounds returns bounds that hold in our order, whichever order their writer used, or none.
func bounds(t iceberg.Type, lower, upper []byte) (low, high Value) {
	low, high = Bound(t, lower), Bound(t, upper)
	switch t.(type) {
	case iceberg.UUIDType:
		return uuidBounds(low, high)
	case iceberg.Float32Type, iceberg.Float64Type: // some writers take the two zeros for one
		if bytes.Equal(low, positiveZero) {
			low = negativeZero
		}
		if bytes.Equal(high, negativeZero) {
			high = positiveZero
		}
	}
	if low != nil && high != nil && bytes.Compare(low, high) > 0 {
		return nil, nil
	}
	return low, high
}

// uuidBounds allows for Java, which orders UUIDs as two signed halves. It
// agrees with the order of bytes only on first halves of the same sign.
func uuidBounds(low, high Value) (Value, Value) {
	const firstHalf = 1 + 8
	switch {
	case low == nil || high == nil:
		return nil, nil
	case bytes.Equal(low, high):
		return low, high
	case low[1]>>7 != high[1]>>7 || bytes.Compare(low[:firstHalf], high[:firstHalf]) > 0:
		return nil, nil
	}
	return slices.Concat(low[:firstHalf], bytes.Repeat([]byte{0}, 8)), slices.Concat(high[:firstHalf], bytes.Repeat([]byte{0xFF}, 8))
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
		ranges[i].NoNulls = !summary.ContainsNull
		if summary.LowerBound != nil && summary.UpperBound != nil {
			ranges[i].Low, ranges[i].High = bounds(spec.Columns[i].Type, *summary.LowerBound, *summary.UpperBound)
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
		if p.Spec != int(manifest.PartitionSpecID()) {
			continue
		}
		if ranges == nil || slices.EqualFunc(ranges, p.Values, Range.MayHold) {
			return true
		}
	}
	return false
}
