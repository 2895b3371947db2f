package manifests

import (
	"bytes"

	"github.com/apache/iceberg-go"

	"sinter/shared/partition"
)

// unassigned is the sequence number of a new manifest or entry, which takes that of its commit.
const unassigned = -1

// figures are what a manifest list says of a manifest's entries.
type figures struct {
	// files and rows are by status.
	files [3]int32
	rows  [3]int64
	// leastSequence is nil until a live entry has a sequence number of its own.
	leastSequence *int64
	columns       []iceberg.NestedField
	ranges        []valueRange
}

type valueRange struct {
	low, high partition.Value
	null, nan bool
}

func newFigures(spec *partition.Spec) figures {
	return figures{columns: spec.Columns, ranges: make([]valueRange, len(spec.Columns))}
}

func (f *figures) add(entry iceberg.ManifestEntry, in partition.Partition) {
	f.files[entry.Status()]++
	f.rows[entry.Status()] += entry.DataFile().Count()
	sequence := entry.SequenceNum()
	isLeast := f.leastSequence == nil || sequence < *f.leastSequence
	if Live(entry) && sequence >= 0 && isLeast {
		f.leastSequence = &sequence
	}
	for i, value := range in.Values {
		f.ranges[i].add(value, f.columns[i].Type)
	}
}

// add orders -0.0 before 0.0, as Java does. Such bounds also hold where the two are equal.
func (r *valueRange) add(value partition.Value, t iceberg.Type) {
	isFloat := t.Equals(iceberg.Float32Type{}) || t.Equals(iceberg.Float64Type{})
	switch {
	case len(value) == 0:
		r.null = true
	case isFloat && bytes.Equal(value, partition.NaN):
		r.nan = true
	case r.low == nil:
		r.low, r.high = value, value
	case bytes.Compare(value, r.low) < 0:
		r.low = value
	case bytes.Compare(value, r.high) > 0:
		r.high = value
	}
}

// describe completes a manifest's record in a list.
func (f *figures) describe(b *iceberg.ManifestBuilder, sequence int64) iceberg.ManifestFile {
	summaries := make([]iceberg.FieldSummary, len(f.ranges))
	for i, r := range f.ranges {
		t := f.columns[i].Type
		summaries[i] = iceberg.FieldSummary{ContainsNull: r.null, ContainsNaN: new(r.nan), LowerBound: boundOf(r.low, t), UpperBound: boundOf(r.high, t)}
	}
	least := sequence
	if f.leastSequence != nil {
		least = *f.leastSequence
	}
	const added, existing, deleted = iceberg.EntryStatusADDED, iceberg.EntryStatusEXISTING, iceberg.EntryStatusDELETED
	return b.SequenceNum(sequence, least).Partitions(summaries).
		AddedFiles(f.files[added]).ExistingFiles(f.files[existing]).DeletedFiles(f.files[deleted]).
		AddedRows(f.rows[added]).ExistingRows(f.rows[existing]).DeletedRows(f.rows[deleted]).Build()
}

// boundOf returns nil for no value, which tells Java that all are null or NaN. An empty string is a value.
func boundOf(value partition.Value, t iceberg.Type) *[]byte {
	if value == nil {
		return nil
	}
	bound := value.Binary(t)
	if _, isDecimal := t.(iceberg.DecimalType); isDecimal {
		for len(bound) > 1 && int8(bound[0]) == int8(bound[1])>>7 { // it only repeats the sign
			bound = bound[1:]
		}
	}
	return &bound
}

// uuidSigns returns the signs of both halves of each UUID in a partition. Java orders UUIDs as two
// signed numbers and other engines as bytes, so only partitions with equal signs can share bounds.
func uuidSigns(spec *partition.Spec, in partition.Partition) string {
	var signs []byte
	for i, column := range spec.Columns {
		if _, isUUID := column.Type.(iceberg.UUIDType); !isUUID {
			continue
		}
		var both byte
		if id := in.Values[i].Binary(column.Type); id != nil {
			both = id[0]>>7<<1 | id[8]>>7
		}
		signs = append(signs, both)
	}
	return string(signs)
}
