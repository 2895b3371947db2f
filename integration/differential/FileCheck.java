package differential;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.shaded.org.apache.avro.file.DataFileStream;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericDatumReader;

/** Checks the stored files that a scan does not look at, and the headers of new manifests. */
record FileCheck(Frozen before, Frozen after, Totals totals) {
  void require() throws IOException {
    List<String> named = namedByMetadata();
    before
        .files()
        .forEach(
            (location, was) -> {
              byte[] is = after.files().get(location);
              if (is == null) {
                Mismatch.require(
                    !named.contains(location), "%s is in metadata.json, and was deleted", location);
                totals.add("files deleted", 1);
              } else {
                Mismatch.require(Arrays.equals(was, is), "%s was changed in place", location);
              }
            });

    for (Snapshot snapshot : after.metadata().snapshots()) {
      if (before.metadata().snapshot(snapshot.snapshotId()) != null) {
        continue;
      }
      for (ManifestFile manifest : snapshot.allManifests(after.table().io())) {
        if (!before.files().containsKey(manifest.path())) {
          requireHeader(manifest);
        }
      }
    }
  }

  private List<String> namedByMetadata() {
    TableMetadata metadata = after.metadata();
    List<String> named = new ArrayList<>();
    metadata.statisticsFiles().forEach(file -> named.add(file.path()));
    metadata.partitionStatisticsFiles().forEach(file -> named.add(file.path()));
    metadata.previousFiles().forEach(entry -> named.add(entry.file()));
    return named;
  }

  /** Java takes the spec from the header wherever it reads a manifest without its table. */
  private void requireHeader(ManifestFile manifest) throws IOException {
    String path = manifest.path();
    ByteArrayInputStream bytes = new ByteArrayInputStream(after.files().get(path));
    try (DataFileStream<Object> avro = new DataFileStream<>(bytes, new GenericDatumReader<>())) {
      Schema schema = SchemaParser.fromJson(avro.getMetaString("schema"));
      boolean known = after.metadata().schemas().stream().anyMatch(schema::sameSchema);
      Mismatch.require(
          known,
          "the header of %s has none of the table's schemas: %s",
          path,
          SchemaParser.toJson(schema));

      String json =
          String.format(
              "{\"spec-id\": %s, \"fields\": %s}",
              avro.getMetaString("partition-spec-id"), avro.getMetaString("partition-spec"));
      PartitionSpec spec = PartitionSpecParser.fromJson(schema, json);
      boolean same = spec.equals(after.metadata().spec(manifest.partitionSpecId()));
      Mismatch.require(same, "the header of %s has another spec than its list: %s", path, json);
    }
    totals.add("manifest headers parsed", 1);
  }
}
