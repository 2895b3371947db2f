package differential;

import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.NullOrder;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.ReplaceSortOrder;
import org.apache.iceberg.Schema;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.UnboundTerm;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;

/** Java's steps that change the partition spec, the sort order and the format version. */
final class LayoutChanges {
  private LayoutChanges() {}

  static void addPartitionFields(Run run, Dice dice) {
    Schema schema = run.table.schema();
    // The ids would give each row a partition of its own.
    List<NestedField> unused =
        Columns.comparable(schema.asStruct()).stream()
            .filter(field -> !field.name().equals(Columns.ID))
            .filter(field -> run.table.spec().getFieldsBySourceId(field.fieldId()).isEmpty())
            .toList();
    UpdatePartitionSpec update = run.table.updateSpec();
    List<UnboundTerm<?>> terms = new ArrayList<>();
    for (NestedField field : dice.some(dice.oneOf(1, 1, 2, 3, 4), unused)) {
      terms.add(term(schema, field, dice));
    }
    terms.forEach(update::addField);
    run.note("partition by %s", terms);
    update.commit();
  }

  /** In version 1 the field stays, with the transform void. */
  static void removePartitionField(Run run, Dice dice) {
    List<PartitionField> fields =
        run.table.spec().fields().stream().filter(field -> !field.transform().isVoid()).toList();
    if (fields.isEmpty()) {
      return;
    }
    String name = dice.pick(fields).name();
    run.note("stop partitioning by %s", name);
    run.table.updateSpec().removeField(name).commit();
  }

  static void replaceSortOrder(Run run, Dice dice) {
    Schema schema = run.table.schema();
    ReplaceSortOrder order = run.table.replaceSortOrder();
    for (NestedField field : dice.some(dice.between(1, 3), Columns.comparable(schema.asStruct()))) {
      UnboundTerm<?> term = term(schema, field, dice);
      NullOrder nulls = dice.oneOf(NullOrder.values());
      if (dice.percent(50)) {
        order.asc(term, nulls);
      } else {
        order.desc(term, nulls);
      }
    }
    run.note("sort by %s", order.apply().fields());
    order.commit();
  }

  static void upgrade(Run run, Dice dice) {
    if (run.version() == 3) {
      return;
    }
    int version = dice.between(run.version() + 1, 3);
    run.note("upgrade to version %d", version);
    run.table.updateProperties().set("format-version", Integer.toString(version)).commit();
  }

  private static UnboundTerm<?> term(Schema schema, NestedField field, Dice dice) {
    String name = schema.findColumnName(field.fieldId());
    Type type = field.type();
    List<Transform<?, ?>> all =
        List.of(
            Transforms.bucket(dice.oneOf(2, 16, 1000)),
            Transforms.truncate(dice.oneOf(1, 3, 10)),
            Transforms.year(),
            Transforms.month(),
            Transforms.day(),
            Transforms.hour());
    List<Transform<?, ?>> fitting = all.stream().filter(each -> each.canTransform(type)).toList();
    // Only an identity field puts UUIDs into partition summaries.
    if (fitting.isEmpty() || dice.percent(type.typeId() == Type.TypeID.UUID ? 80 : 40)) {
      return Expressions.ref(name);
    }
    Transform<?, ?> transform = dice.pick(fitting);
    return Expressions.transform(name, transform);
  }
}
