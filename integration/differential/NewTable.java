package differential;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.types.Types.NestedField;

/** Creates the table, with its properties. */
final class NewTable {
  private static final Map<String, String> SHORT_PLAIN_PAGES =
      Map.of(
          "write.parquet.page-row-limit", "10",
          "write.parquet.page-version", "v1",
          "write.parquet.dict-size-bytes", "64");

  private NewTable() {}

  static void create(Run run, Dice dice) {
    int version = dice.oneOf(1, 2, 2, 3, 3);
    Schema schema = new Columns(dice, version, 0).schema();
    boolean bare = dice.percent(15) && !History.isPaged(run.seed);
    Map<String, String> properties = bare ? new HashMap<>() : properties(schema, dice);
    if (!Formats.allowsAvro(run.seed)) {
      properties.remove(Formats.DATA);
    }
    if (History.isPaged(run.seed)) {
      properties.putAll(SHORT_PLAIN_PAGES);
    }
    properties.put("format-version", Integer.toString(version));
    run.note("create %s with %s", schema.asStruct(), properties);

    // Global equality deletes need the unpartitioned spec, so the first partition field is a step.
    run.table = run.lake.create(schema, PartitionSpec.unpartitioned(), properties);
    if (bare) {
      UpdateProperties update = run.table.updateProperties();
      run.table.properties().keySet().forEach(update::remove);
      update.commit();
    }
  }

  private static Map<String, String> properties(Schema schema, Dice dice) {
    List<NestedField> columns = Columns.comparable(schema.asStruct());
    String column = schema.findColumnName(dice.pick(columns).fieldId());
    List<Setting> settings =
        List.of(
            new Setting(
                70,
                "write.parquet.compression-codec",
                "snappy",
                "gzip",
                "uncompressed",
                "lz4",
                "lz4_raw"),
            new Setting(25, "write.parquet.page-row-limit", "2", "1000"),
            new Setting(15, "write.parquet.page-version", "v2"),
            new Setting(15, "write.parquet.dict-size-bytes", "64"),
            new Setting(15, "write.parquet.row-group-size-bytes", "200", "4096"),
            new Setting(15, "write.parquet.row-group-check-min-record-count", "2"),
            new Setting(20, "write.parquet.bloom-filter-enabled.column." + column, "true"),
            new Setting(100, "write.parquet.bloom-filter-max-bytes", "1024"),
            new Setting(
                35,
                "write.metadata.metrics.default",
                "none",
                "counts",
                "truncate(2)",
                "full",
                "full"),
            new Setting(
                15, "write.metadata.metrics.column." + column, "none", "truncate(1)", "full"),
            new Setting(10, "write.metadata.compression-codec", "gzip"),
            new Setting(15, "write.metadata.previous-versions-max", "2"),
            new Setting(15, "write.metadata.delete-after-commit.enabled", "true"),
            new Setting(10, "write.object-storage.enabled", "true"),
            new Setting(15, "write.summary.partition-limit", "10"),
            new Setting(20, "write.manifest.compression-codec", "zstd", "snappy", "uncompressed"),
            new Setting(30, "commit.manifest.min-count-to-merge", "2", "3"),
            new Setting(10, "commit.manifest-merge.enabled", "false"),
            new Setting(10, "comment", "", "<größe> & \"😀\""),
            new Setting(30, Formats.DATA, "avro", "AVRO"),
            new Setting(20, Formats.DELETES, "avro", "parquet"),
            new Setting(75, "write.avro.compression-codec", "zstd", "snappy", "uncompressed"),
            new Setting(20, "write.delete.avro.compression-codec", "gzip", "zstd"));
    Map<String, String> properties = new HashMap<>();
    for (Setting setting : settings) {
      if (dice.percent(setting.chance())) {
        properties.put(setting.key(), dice.oneOf(setting.values()));
      }
    }
    return properties;
  }

  private record Setting(int chance, String key, String... values) {}
}
