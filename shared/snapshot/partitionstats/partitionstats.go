// Package partitionstats writes a snapshot's partition statistics file, with the figures that Iceberg's Java library gives it.
package partitionstats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/borrow"
	"sinter/shared/catalog"
	"sinter/shared/job"
	"sinter/shared/layout"
	"sinter/shared/manifests"
	"sinter/shared/merge"
	"sinter/shared/objects"
	"sinter/shared/partition"
)

// maxPartitions bounds the figures in memory to some 200 MB.
const maxPartitions = 500_000

// ErrCannot means that a snapshot can have no partition statistics, however often that is tried.
var ErrCannot = errors.New("no partition statistics were written")

// Of returns the file that a table has for a snapshot.
func Of(m table.Metadata, snapshotID int64) (table.PartitionStatisticsFile, bool) {
	for file := range m.PartitionStatistics() {
		if file.SnapshotID == snapshotID {
			return file, true
		}
	}
	return table.PartitionStatisticsFile{}, false
}

// Write stores the statistics of a snapshot with these manifests, under a new name that has label in it. The table need not have the snapshot yet.
func Write(ctx context.Context, t *catalog.Table, s *table.Snapshot, list []iceberg.ManifestFile, label string) (file table.PartitionStatisticsFile, _ error) {
	m := t.Metadata
	specs := partition.SpecsOf(m)
	fields, err := unifiedType(m, specs)
	if err != nil {
		return file, err
	}
	sums := summing{specs: specs, fields: fields, times: map[int64]int64{s.SnapshotID: s.TimestampMs}, rows: map[partition.Key]*row{}}
	for _, earlier := range borrow.Snapshots(m) {
		sums.times[earlier.SnapshotID] = earlier.TimestampMs
	}
	if err := new(manifests.Reader).Each(ctx, t.Store, list, manifests.WithoutMetrics, sums.add); err != nil {
		return file, err
	}
	if len(sums.rows) == 0 {
		return file, fmt.Errorf("%w: the snapshot has no files", ErrCannot)
	}
	rows := slices.SortedFunc(maps.Values(sums.rows), func(a, b *row) int {
		return cmp.Or(a.Compare(b.Partition), cmp.Compare(a.Spec, b.Spec))
	})

	name := fmt.Sprintf("partition-stats-%d-%s-%s.parquet", s.SnapshotID, label, job.NewOwner())
	location := objects.Join(layout.MetadataFolder(m.Location(), m.Properties()), name)
	schema := fileSchema(fields, m.Version())
	gzipped := map[string]string{"write.parquet.compression-codec": "gzip"} // Java reads that without a further library
	of := merge.Table{Schema: schema, LastColumnID: schema.HighestFieldID(), Properties: gzipped}
	written, err := merge.WriteValues(ctx, t.Store, of, location, len(rows), func(i, id int) []byte { return rows[i].value(fields, id) })
	return table.PartitionStatisticsFile{SnapshotID: s.SnapshotID, StatisticsPath: location, FileSizeInBytes: written.Size}, err
}

// summing adds up the entries of each partition.
type summing struct {
	specs  partition.Specs
	fields []iceberg.NestedField
	// times has those of the snapshots that have not expired.
	times map[int64]int64
	rows  map[partition.Key]*row
}

func (s summing) add(_ iceberg.ManifestFile, entry iceberg.ManifestEntry) error {
	file := entry.DataFile()
	p, err := s.specs.Of(file)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCannot, err)
	}
	key := p.Key()
	r := s.rows[key]
	if r == nil {
		if len(s.rows) == maxPartitions {
			return fmt.Errorf("%w: the table has more than %d partitions", ErrCannot, maxPartitions)
		}
		r = &row{Partition: s.unify(p)}
		s.rows[key] = r
	}
	if at, known := s.times[entry.SnapshotID()]; known && at > r.figures[updatedAt] {
		r.figures[updatedAt] = at
		r.figures[updatedBy] = entry.SnapshotID()
	}
	switch {
	case !manifests.Live(entry):
	case file.ContentType() == iceberg.EntryContentData:
		r.figures[dataRecords] += file.Count()
		r.figures[dataFiles]++
		r.figures[dataBytes] += file.FileSizeBytes()
	case file.ContentType() == iceberg.EntryContentEqDeletes:
		r.figures[equalityRecords] += file.Count()
		r.figures[equalityFiles]++
	case strings.EqualFold(string(file.FileFormat()), string(iceberg.PuffinFile)):
		r.figures[positionRecords] += file.Count()
		r.figures[vectors]++
	default:
		r.figures[positionRecords] += file.Count()
		r.figures[positionFiles]++
	}
	return nil
}

// unify gives a partition a value for each field of the unified type, which is null if its spec lacks the field.
func (s summing) unify(p partition.Partition) partition.Partition {
	unified := partition.Partition{Spec: p.Spec, Values: make([]partition.Value, len(s.fields))}
	for own, column := range s.specs[p.Spec].Columns {
		if i := indexOf(s.fields, column.ID); i >= 0 {
			unified.Values[i] = p.Values[own]
		}
	}
	return unified
}
