package manifests

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"sinter/shared/partition"
)

// entryRecord is a manifest entry as it is stored, in any format version.
type entryRecord struct {
	Status       *int32     `avro:"status"`
	SnapshotID   *int64     `avro:"snapshot_id"`
	Sequence     *int64     `avro:"sequence_number"`
	FileSequence *int64     `avro:"file_sequence_number"`
	File         fileRecord `avro:"data_file"`
}

type fileRecord struct {
	Content       int32            `avro:"content"`
	Path          string           `avro:"file_path"`
	Format        string           `avro:"file_format"`
	Tuple         map[string]any   `avro:"partition"`
	Rows          int64            `avro:"record_count"`
	Size          int64            `avro:"file_size_in_bytes"`
	BlockSize     int64            `avro:"block_size_in_bytes"`
	Sizes         []metric[int64]  `avro:"column_sizes"`
	Values        []metric[int64]  `avro:"value_counts"`
	Nulls         []metric[int64]  `avro:"null_value_counts"`
	NaNs          []metric[int64]  `avro:"nan_value_counts"`
	Lower         []metric[[]byte] `avro:"lower_bounds"`
	Upper         []metric[[]byte] `avro:"upper_bounds"`
	Key           *[]byte          `avro:"key_metadata"`
	Splits        []int64          `avro:"split_offsets"`
	EqualityIDs   []int            `avro:"equality_ids"`
	SortOrder     *int             `avro:"sort_order_id"`
	FirstRow      *int64           `avro:"first_row_id"`
	Referenced    *string          `avro:"referenced_data_file"`
	ContentAt     *int64           `avro:"content_offset"`
	ContentLength *int64           `avro:"content_size_in_bytes"`
}

// metric is a figure of one column.
type metric[T any] struct {
	Column int `avro:"key"`
	Value  T   `avro:"value"`
	// Nullable stands in for Value, until settle, where the writer allows a null. That must not be taken for 0.
	Nullable *T `avro:"nullable_value"`
}

// settle leaves out the null values of one of a dialect's maps.
func settle[T any](d *dialect, of field, metrics *[]metric[T]) {
	if !d.nullable[of.fields[1].id] {
		return
	}
	var known []metric[T]
	for _, m := range *metrics {
		if m.Nullable != nil {
			known = append(known, metric[T]{Column: m.Column, Value: *m.Nullable})
		}
	}
	*metrics = known
}

func (f *fileRecord) settleMetrics(d *dialect) {
	settle(d, columnSizes, &f.Sizes)
	settle(d, valueCounts, &f.Values)
	settle(d, nullCounts, &f.Nulls)
	settle(d, nanCounts, &f.NaNs)
	settle(d, lowerBounds, &f.Lower)
	settle(d, upperBounds, &f.Upper)
}

var (
	statusField = field{id: 0, name: "status", required: true}
	pathField   = field{id: 100, name: "file_path", required: true}
	sizeField   = field{id: 104, name: "file_size_in_bytes", required: true}

	basicFields = []field{
		pathField, sizeField,
		{id: 134, name: "content"},
		{id: 101, name: "file_format", required: true},
		{id: partitionID, name: "partition"},
		{id: 103, name: "record_count", required: true},
		{id: 131, name: "key_metadata"},
		{id: 135, name: "equality_ids", list: true},
		{id: 140, name: "sort_order_id"},
		{id: 142, name: "first_row_id"},
		{id: 143, name: "referenced_data_file"},
		{id: 144, name: "content_offset"},
		{id: 145, name: "content_size_in_bytes"},
	}
	valueCounts = metricField(109, "value_counts", 119)
	nullCounts  = metricField(110, "null_value_counts", 121)
	nanCounts   = metricField(137, "nan_value_counts", 138)
	lowerBounds = metricField(125, "lower_bounds", 126)
	upperBounds = metricField(128, "upper_bounds", 129)
	columnSizes = metricField(108, "column_sizes", 117)

	boundsFields = slices.Concat(basicFields, []field{valueCounts, nullCounts, nanCounts, lowerBounds, upperBounds})
	wholeFields  = slices.Concat(boundsFields, []field{columnSizes, {id: 132, name: "split_offsets", list: true}})

	entryProjections = map[Detail]projection[entryRecord]{
		WithoutMetrics: entryProjection(basicFields),
		WithBounds:     entryProjection(boundsFields),
		Whole:          entryProjection(wholeFields),
	}
)

func fileField(fields ...field) field {
	return field{id: 2, name: "data_file", required: true, fields: fields}
}

// metricField is a map by column id. The id of its value follows that of its key.
func metricField(id int, name string, keyID int) field {
	key := field{id: keyID, name: "key", required: true}
	value := field{id: keyID + 1, name: "value", nullableName: "nullable_value", required: true}
	return field{id: id, name: name, list: true, fields: []field{key, value}}
}

func entryProjection(ofFile []field) projection[entryRecord] {
	return newProjection[entryRecord](false, statusField, fileField(ofFile...),
		field{id: 1, name: "snapshot_id"}, field{id: 3, name: "sequence_number"}, field{id: 4, name: "file_sequence_number"})
}

// inheritance is what the entries of a manifest take from its list.
type inheritance struct {
	spec                 int32
	deletes              bool
	snapshotID, sequence int64
	// nextRow is nil for a manifest that has not been given row ids.
	nextRow *int64
}

func inheritanceOf(m iceberg.ManifestFile) *inheritance {
	in := &inheritance{spec: m.PartitionSpecID(), snapshotID: m.SnapshotID(), sequence: m.SequenceNum()}
	in.deletes = m.ManifestContent() == iceberg.ManifestContentDeletes
	if first := m.FirstRowID(); first != nil && !in.deletes {
		in.nextRow = new(*first)
	}
	return in
}

// entry completes the manifest's next record.
func (in *inheritance) entry(d *dialect, r *entryRecord) (iceberg.ManifestEntry, error) {
	if err := in.check(r); err != nil {
		return nil, err
	}
	r.File.settleMetrics(d)
	status := iceberg.ManifestEntryStatus(*r.Status)
	if r.SnapshotID == nil {
		r.SnapshotID = &in.snapshotID
	}
	inheritsSequence := in.sequence == 0 || in.sequence > 0 && status == iceberg.EntryStatusADDED
	if r.Sequence == nil && inheritsSequence {
		r.Sequence = &in.sequence
	}
	if r.FileSequence == nil && inheritsSequence {
		r.FileSequence = &in.sequence
	}
	if r.File.FirstRow == nil && in.nextRow != nil && status != iceberg.EntryStatusDELETED {
		r.File.FirstRow = new(*in.nextRow)
		*in.nextRow += r.File.Rows
	}
	return iceberg.NewManifestEntry(status, r.SnapshotID, r.Sequence, r.FileSequence, &dataFile{r.File, d, in.spec}), nil
}

func (in *inheritance) check(r *entryRecord) error {
	switch content := r.File.Content; {
	case r.File.Path == "":
		return errNoPath
	case r.Status == nil || *r.Status < 0 || *r.Status > int32(iceberg.EntryStatusDELETED):
		return fmt.Errorf("the entry of %s has no known status", r.File.Path)
	case content < 0 || content > int32(iceberg.EntryContentEqDeletes):
		return fmt.Errorf("the entry of %s has the unknown content %d", r.File.Path, content)
	case in.deletes != (content != int32(iceberg.EntryContentData)):
		return errors.New("its manifest list and its entries disagree on whether it holds data or deletes")
	}
	return nil
}

// dataFile implements iceberg.DataFile. Each call returns a new map, as iceberg-go's does.
type dataFile struct {
	fileRecord
	dialect *dialect
	spec    int32
}

var _ partition.Unnumbered = (*dataFile)(nil)

func (f *dataFile) ContentType() iceberg.ManifestEntryContent {
	return iceberg.ManifestEntryContent(f.Content)
}
func (f *dataFile) FilePath() string                   { return f.Path }
func (f *dataFile) FileFormat() iceberg.FileFormat     { return iceberg.FileFormat(f.Format) }
func (f *dataFile) Count() int64                       { return f.Rows }
func (f *dataFile) FileSizeBytes() int64               { return f.Size }
func (f *dataFile) ColumnSizes() map[int]int64         { return byColumn(f.Sizes) }
func (f *dataFile) ValueCounts() map[int]int64         { return byColumn(f.Values) }
func (f *dataFile) NullValueCounts() map[int]int64     { return byColumn(f.Nulls) }
func (f *dataFile) NaNValueCounts() map[int]int64      { return byColumn(f.NaNs) }
func (f *dataFile) DistinctValueCounts() map[int]int64 { return nil }
func (f *dataFile) LowerBoundValues() map[int][]byte   { return byColumn(f.Lower) }
func (f *dataFile) UpperBoundValues() map[int][]byte   { return byColumn(f.Upper) }
func (f *dataFile) KeyMetadata() []byte                { return orZero(f.Key) }
func (f *dataFile) SplitOffsets() []int64              { return f.Splits }
func (f *dataFile) EqualityFieldIDs() []int            { return f.EqualityIDs }
func (f *dataFile) SortOrderID() *int                  { return f.SortOrder }
func (f *dataFile) SpecID() int32                      { return f.spec }
func (f *dataFile) FirstRowID() *int64                 { return f.FirstRow }
func (f *dataFile) ReferencedDataFile() *string        { return f.Referenced }
func (f *dataFile) ContentOffset() *int64              { return f.ContentAt }
func (f *dataFile) ContentSizeInBytes() *int64         { return f.ContentLength }

func (f *dataFile) Partition() map[int]any {
	values := make(map[int]any, len(f.dialect.partition))
	for _, p := range f.dialect.partition {
		if p.id >= 0 {
			values[p.id] = p.convert(f.Tuple[p.key])
		}
	}
	return values
}

func (f *dataFile) UnnumberedPartition() (values map[string]any) {
	for _, p := range f.dialect.partition {
		if p.id >= 0 {
			continue
		}
		if values == nil {
			values = map[string]any{}
		}
		values[p.name] = p.convert(f.Tuple[p.key])
	}
	return values
}

func byColumn[T any](metrics []metric[T]) map[int]T {
	if len(metrics) == 0 {
		return nil
	}
	values := make(map[int]T, len(metrics))
	for _, m := range metrics {
		values[m.Column] = m.Value
	}
	return values
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
