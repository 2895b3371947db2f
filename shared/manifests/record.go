package manifests

import (
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
)

// v1BlockSize is required by version 1, and read by nothing.
const v1BlockSize = 64 << 20

// recordOf returns an entry as it is stored, with an empty partition tuple.
func recordOf(entry iceberg.ManifestEntry) *entryRecord {
	file := fileRecordOf(entry.DataFile())
	file.Tuple = map[string]any{}
	file.BlockSize = v1BlockSize
	file.Splits = nilIfEmpty(file.Splits)
	file.EqualityIDs = nilIfEmpty(file.EqualityIDs)
	return &entryRecord{
		Status:       new(int32(entry.Status())),
		SnapshotID:   new(entry.SnapshotID()),
		Sequence:     known(entry.SequenceNum()),
		FileSequence: entry.FileSequenceNum(),
		File:         file,
	}
}

func fileRecordOf(f iceberg.DataFile) fileRecord {
	if read, ok := f.(*dataFile); ok {
		return read.fileRecord
	}
	r := fileRecord{
		Content:       int32(f.ContentType()),
		Path:          f.FilePath(),
		Format:        string(f.FileFormat()),
		Rows:          f.Count(),
		Size:          f.FileSizeBytes(),
		Sizes:         metricsOf(f.ColumnSizes()),
		Values:        metricsOf(f.ValueCounts()),
		Nulls:         metricsOf(f.NullValueCounts()),
		NaNs:          metricsOf(f.NaNValueCounts()),
		Lower:         metricsOf(f.LowerBoundValues()),
		Upper:         metricsOf(f.UpperBoundValues()),
		Splits:        f.SplitOffsets(),
		EqualityIDs:   f.EqualityFieldIDs(),
		SortOrder:     f.SortOrderID(),
		FirstRow:      f.FirstRowID(),
		Referenced:    f.ReferencedDataFile(),
		ContentAt:     f.ContentOffset(),
		ContentLength: f.ContentSizeInBytes(),
	}
	if key := f.KeyMetadata(); len(key) > 0 {
		r.Key = &key
	}
	return r
}

func metricsOf[T any](values map[int]T) (metrics []metric[T]) {
	if len(values) == 0 {
		return nil
	}
	for _, column := range slices.Sorted(maps.Keys(values)) {
		metrics = append(metrics, metric[T]{Column: column, Value: values[column]})
	}
	return metrics
}

func nilIfEmpty[T any](values []T) []T {
	if len(values) == 0 {
		return nil
	}
	return values
}

// known returns nil for a negative number, which is how iceberg-go spells null.
func known[N int32 | int64](n N) *N {
	if n < 0 {
		return nil
	}
	return &n
}

func orUnknown[N int32 | int64](n *N) N {
	if n == nil {
		return -1
	}
	return *n
}
