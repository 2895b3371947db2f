package differential;

import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/** Questions about partition specs and their source columns. */
final class Specs {
  private Specs() {}

  static boolean isSource(Table table, NestedField field) {
    return table.specs().values().stream()
        .anyMatch(spec -> !spec.getFieldsBySourceId(field.fieldId()).isEmpty());
  }

  static boolean hasUuidField(PartitionSpec spec) {
    return spec.partitionType().fields().stream()
        .anyMatch(field -> field.type().equals(Types.UUIDType.get()));
  }

  /**
   * Whether a source column was dropped. Java still reads that field's values, but writes null for
   * them, which parts data files from their deletes. Its steps therefore leave such files alone.
   */
  static boolean lostSource(PartitionSpec spec) {
    return spec.fields().stream()
        .anyMatch(field -> spec.schema().findField(field.sourceId()) == null);
  }
}
