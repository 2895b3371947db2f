package differential;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.InclusiveMetricsEvaluator;
import org.apache.iceberg.expressions.ManifestEvaluator;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Asks Java's planner about each value that a new manifest or data file holds: it must not rule the
 * manifest or the file out. Scans can afford to try only a few of them.
 */
record BoundsCheck(Frozen before, Frozen after, Contents contents, Totals totals) {
  private static final int ROWS_OF_A_FILE = 200;

  void require(Snapshot snapshot) {
    FileIO io = after.table().io();
    Map<Integer, PartitionSpec> specs = after.table().specs();
    Map<String, List<Row>> rows =
        contents.rows().stream().collect(Collectors.groupingBy(Row::file));
    for (ManifestFile manifest : snapshot.allManifests(io)) {
      if (!isNew(manifest.path())) {
        continue;
      }
      if (manifest.content() == ManifestContent.DELETES) {
        for (DeleteFile file : Reader.all(ManifestFiles.readDeleteManifest(manifest, io, specs))) {
          requireSummaries(manifest, file);
          requireFormat(file);
        }
        continue;
      }
      for (DataFile file : Reader.all(ManifestFiles.read(manifest, io, specs))) {
        requireSummaries(manifest, file);
        requireFormat(file);
        if (isNew(file.location())) {
          requireBounds(file, rows.getOrDefault(file.location(), List.of()));
        }
      }
    }
  }

  private boolean isNew(String location) {
    return !before.files().containsKey(location);
  }

  private void requireFormat(ContentFile<?> file) {
    if (isNew(file.location())) {
      Formats.requireTables(after.metadata().properties(), file, totals);
    }
  }

  private void requireSummaries(ManifestFile manifest, ContentFile<?> file) {
    PartitionSpec spec = after.metadata().spec(file.specId());
    List<NestedField> fields = spec.partitionType().fields();
    for (int i = 0; i < fields.size(); i++) {
      NestedField field = fields.get(i);
      if (Columns.isComparable(field.type())) {
        Expression filter =
            Filter.equalTo(field.name(), field.type(), file.partition().get(i, Object.class));
        boolean kept = ManifestEvaluator.forPartitionFilter(filter, spec, true).eval(manifest);
        Mismatch.require(
            kept, "under %s, the partition summaries rule out %s", filter, manifest.path());
        totals.add("values tried on partition summaries", 1);
      }
    }
  }

  private void requireBounds(DataFile file, List<Row> all) {
    Schema schema = contents.schema();
    List<Row> rows = all.stream().limit(ROWS_OF_A_FILE).toList();
    for (NestedField field : Columns.comparable(schema.asStruct())) {
      Function<Record, Object> column = Filter.valueOf(schema, field);
      String name = schema.findColumnName(field.fieldId());
      for (Row row : rows) {
        Expression filter = Filter.equalTo(name, field.type(), column.apply(row.values()));
        boolean kept = new InclusiveMetricsEvaluator(schema, filter).eval(file);
        Mismatch.require(kept, "under %s, the column bounds rule out %s", filter, file.location());
      }
      totals.add("values tried on column bounds", rows.size());
    }
  }
}
