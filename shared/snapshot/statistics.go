package snapshot

import (
	"context"
	"maps"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"sinter/shared/catalog"
	"sinter/shared/names"
	"sinter/shared/snapshot/partitionstats"
)

// maxRecounted is the most manifest entries that a commit reads for partition statistics, while other writers may overtake it.
const maxRecounted = 1_000_000

// Statistics are files that describe a snapshot. Either may be nil.
type Statistics struct {
	Sketches   *table.StatisticsFile
	Partitions *table.PartitionStatisticsFile
}

// SetStatistics registers the files that prepare returns for each freshly loaded table, and adds no snapshot.
// prepare returns none once an attempt has landed. After an error the outcome is unknown: call it again to find out.
func (p Producer) SetStatistics(ctx context.Context, name names.Table, prepare func(*catalog.Table) (Statistics, error)) (dropped []string, _ error) {
	return p.retry(ctx, name, func(t *catalog.Table) (_ []table.Requirement, updates []table.Update, _ error) {
		files, err := prepare(t)
		if files.Sketches != nil {
			updates = append(updates, table.NewSetStatisticsUpdate(*files.Sketches))
		}
		if files.Partitions != nil {
			updates = append(updates, table.NewSetPartitionStatisticsUpdate(*files.Partitions))
		}
		return nil, updates, err
	})
}

// recountPartitions gives a new snapshot partition statistics if its parent has them. They count files, so they cannot be carried.
// A commit is worth more than they are: if they cannot be written, it goes without.
func recountPartitions(ctx context.Context, t *catalog.Table, s *table.Snapshot, list []iceberg.ManifestFile) []table.Update {
	var entries int64
	for _, m := range list {
		entries += int64(m.AddedDataFiles()) + int64(m.ExistingDataFiles()) + int64(m.DeletedDataFiles())
	}
	if _, has := partitionstats.Of(t.Metadata, *s.ParentSnapshotID); !has || entries > maxRecounted {
		return nil
	}
	file, err := partitionstats.Write(ctx, t, s, list, "commit")
	if err != nil {
		return nil
	}
	return []table.Update{table.NewSetPartitionStatisticsUpdate(file)}
}

// carryStatistics gives a snapshot that changes no row its parent's distinct-value counts, in the same file.
// Spark uses only those that name the very snapshot that it reads.
func carryStatistics(m table.Metadata, parent, child int64) []table.Update {
	var carried table.StatisticsFile
	for file := range m.Statistics() {
		if file.SnapshotID == parent {
			carried = file
		}
	}
	carried.SnapshotID = child
	carried.BlobMetadata = sketchesOf(m.CurrentSchema(), carried.BlobMetadata)
	if len(carried.BlobMetadata) == 0 {
		return nil
	}
	return []table.Update{table.NewSetStatisticsUpdate(carried)}
}

// sketchesOf returns the sketches of a schema's columns. A rewrite loses the values of a dropped column,
// and any other kind of blob might describe the files that were replaced.
func sketchesOf(schema *iceberg.Schema, blobs []table.BlobMetadata) (sketches []table.BlobMetadata) {
	for _, blob := range blobs {
		if blob.Type != table.BlobTypeApacheDatasketchesThetaV1 || len(blob.Fields) == 0 {
			continue
		}
		if _, exists := schema.FindTypeByID(int(blob.Fields[0])); !exists {
			continue
		}
		properties := map[string]string{} // a REST server in Java refuses null
		maps.Copy(properties, blob.Properties)
		blob.Properties = properties
		sketches = append(sketches, blob)
	}
	return sketches
}
