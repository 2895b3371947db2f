package manifests

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/zeebo/xxh3"

	"sinter/shared/partition"
)

// v1BlockSize is required by version 1, and read by nothing.
const v1BlockSize = 64 << 20

// recordOf returns an entry as it is stored, with an empty partition tuple.
func recordOf(entry iceberg.ManifestEntry) *entryRecord {
	f := entry.DataFile()
	r := &entryRecord{
		Status:       new(int32(entry.Status())),
		SnapshotID:   new(entry.SnapshotID()),
		Sequence:     known(entry.SequenceNum()),
		FileSequence: entry.FileSequenceNum(),
		File: fileRecord{
			Content:       int32(f.ContentType()),
			Path:          f.FilePath(),
			Format:        string(f.FileFormat()),
			Tuple:         map[string]any{},
			Rows:          f.Count(),
			Size:          f.FileSizeBytes(),
			BlockSize:     v1BlockSize,
			Sizes:         metricsOf(f.ColumnSizes()),
			Values:        metricsOf(f.ValueCounts()),
			Nulls:         metricsOf(f.NullValueCounts()),
			NaNs:          metricsOf(f.NaNValueCounts()),
			Lower:         metricsOf(f.LowerBoundValues()),
			Upper:         metricsOf(f.UpperBoundValues()),
			Splits:        nilIfEmpty(f.SplitOffsets()),
			EqualityIDs:   nilIfEmpty(f.EqualityFieldIDs()),
			SortOrder:     f.SortOrderID(),
			FirstRow:      f.FirstRowID(),
			Referenced:    f.ReferencedDataFile(),
			ContentAt:     f.ContentOffset(),
			ContentLength: f.ContentSizeInBytes(),
		},
	}
	if key := f.KeyMetadata(); len(key) > 0 {
		r.File.Key = &key
	}
	return r
}

func metricsOf[T any](values map[int]T) (metrics []metric[T]) {
	for _, column := range slices.Sorted(maps.Keys(values)) {
		metrics = append(metrics, metric[T]{column, new(values[column])})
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

// fingerprint takes in every field of an entry that the table's format version has.
func (w *Writer) fingerprint(sum *xxh3.Hasher, entry iceberg.ManifestEntry, in partition.Partition) {
	f := entry.DataFile()
	// A sum does not depend on the order of a map.
	var metrics uint64
	for kind, counts := range []map[int]int64{f.ColumnSizes(), f.ValueCounts(), f.NullValueCounts(), f.NaNValueCounts()} {
		for id, n := range counts {
			metrics += xxh3.HashSeed(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(n)), uint64(id<<3|kind))
		}
	}
	for kind, bounds := range []map[int][]byte{f.LowerBoundValues(), f.UpperBoundValues()} {
		for id, bound := range bounds {
			metrics += xxh3.HashSeed(bound, uint64(id<<3|4|kind))
		}
	}
	_, _ = fmt.Fprintln(sum, entry.Status(), entry.SnapshotID(), f.ContentType(), f.FilePath(), f.FileFormat(), in.Key(), f.Count(), f.FileSizeBytes(),
		string(f.KeyMetadata()), f.SplitOffsets(), optional(f.SortOrderID()), metrics)
	if w.version >= 2 {
		_, _ = fmt.Fprintln(sum, entry.SequenceNum(), optional(entry.FileSequenceNum()), f.EqualityFieldIDs(), optional(f.ReferencedDataFile()))
	}
	// A vector needs its place in any version, so one that cannot be written must fail.
	if w.version >= 3 || f.FileFormat() == iceberg.PuffinFile {
		_, _ = fmt.Fprintln(sum, optional(f.FirstRowID()), optional(f.ContentOffset()), optional(f.ContentSizeInBytes()))
	}
}

func optional[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}
