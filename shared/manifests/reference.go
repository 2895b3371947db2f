package manifests

import (
	"maps"

	"github.com/apache/iceberg-go"

	"sinter/shared/deletes"
	"sinter/shared/partition"
)

// referenceAsBounds names a position delete's one data file by equal bounds,
// which mean the same: iceberg-go cannot write referenced_data_file in version 2.
func referenceAsBounds(entry iceberg.ManifestEntry, spec *partition.Spec) (iceberg.ManifestEntry, error) {
	f := entry.DataFile()
	b, err := iceberg.NewDataFileBuilder(spec.PartitionSpec, f.ContentType(), f.FilePath(), f.FileFormat(), spec.ValuesOf(f), nil, nil, f.Count(), f.FileSizeBytes())
	if err != nil {
		return nil, err
	}
	with := func(bounds map[int][]byte) map[int][]byte {
		all := map[int][]byte{}
		if maps.Copy(all, bounds); *f.ReferencedDataFile() != "" {
			all[deletes.PathField] = []byte(*f.ReferencedDataFile())
		}
		return all
	}
	b.ColumnSizes(f.ColumnSizes()).ValueCounts(f.ValueCounts()).NullValueCounts(f.NullValueCounts()).NaNValueCounts(f.NaNValueCounts()).
		LowerBoundValues(with(f.LowerBoundValues())).UpperBoundValues(with(f.UpperBoundValues()))
	if len(f.SplitOffsets()) > 0 {
		b.SplitOffsets(f.SplitOffsets())
	}
	if len(f.KeyMetadata()) > 0 {
		b.KeyMetadata(f.KeyMetadata())
	}
	if order := f.SortOrderID(); order != nil {
		b.SortOrderID(*order)
	}
	return iceberg.NewManifestEntry(entry.Status(), new(entry.SnapshotID()), new(entry.SequenceNum()), entry.FileSequenceNum(), b.Build()), nil
}
