package differential;

import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/** Java's steps that change the schema, at any depth. */
final class SchemaChanges {
  /** A field of a struct. The parent's name is null at the top level. */
  private record Member(String parent, Types.StructType struct, String name, NestedField field) {}

  private SchemaChanges() {}

  static void add(Run run, Dice dice) {
    String parent = dice.pick(members(run.table.schema())).parent();
    Columns columns = columns(run, dice);
    NestedField field = columns.field(columns.type(parent == null ? 0 : 1));
    run.note("add the column %s to %s, with the default %s", field, parent, field.initialDefault());
    UpdateSchema update = run.table.updateSchema();
    if (field.isRequired() && field.initialDefault() != null) {
      update.addRequiredColumn(
          parent, field.name(), field.type(), null, field.initialDefaultLiteral());
    } else {
      update.addColumn(parent, field.name(), field.type(), null, field.initialDefaultLiteral());
    }
    run.keepingRows(update::commit);
  }

  static void drop(Run run, Dice dice) {
    List<Member> free = droppable(run.table);
    if (!free.isEmpty()) {
      drop(run, dice.pick(free));
    }
  }

  /** Drops a column that an older spec is partitioned by. */
  static void dropFormerSource(Run run, Dice dice) {
    List<Member> sources =
        droppable(run.table).stream()
            .filter(member -> Specs.isSource(run.table, member.field()))
            .toList();
    if (!sources.isEmpty()) {
      drop(run, dice.pick(sources));
    }
  }

  private static void drop(Run run, Member member) {
    run.note("drop the column %s", member.name());
    run.keepingRows(run.table.updateSchema().deleteColumn(member.name())::commit);
    if (run.table.specs().values().stream().anyMatch(Specs::lostSource)) {
      run.table.updateProperties().set(TableProperties.MANIFEST_MERGE_ENABLED, "false").commit();
    }
  }

  static void rename(Run run, Dice dice) {
    Member member = dice.pick(changeable(run.table.schema()));
    String name = columns(run, dice).name() + run.nextNumber();
    run.note("rename the column %s to %s", member.name(), name);
    run.keepingRows(run.table.updateSchema().renameColumn(member.name(), name)::commit);
  }

  static void reorder(Run run, Dice dice) {
    Member member = dice.pick(changeable(run.table.schema()));
    run.note("move the column %s first", member.name());
    run.keepingRows(run.table.updateSchema().moveFirst(member.name())::commit);
  }

  /** Widens a column's type, or else makes it optional. */
  static void promote(Run run, Dice dice) {
    List<Member> all = changeable(run.table.schema());
    List<Member> narrow = all.stream().filter(m -> wider(m.field().type()) != null).toList();
    UpdateSchema update = run.table.updateSchema();
    if (narrow.isEmpty() || dice.percent(15)) {
      Member member = dice.pick(all);
      run.note("make the column %s optional", member.name());
      update.makeColumnOptional(member.name());
    } else {
      Member member = dice.pick(narrow);
      Type.PrimitiveType type = wider(member.field().type());
      run.note("promote the column %s to %s", member.name(), type);
      update.updateColumn(member.name(), type);
    }
    run.keepingRows(update::commit);
  }

  private static Type.PrimitiveType wider(Type type) {
    if (type instanceof Types.DecimalType decimal && decimal.precision() < 38) {
      return Types.DecimalType.of(Math.min(38, decimal.precision() + 9), decimal.scale());
    }
    return switch (type.typeId()) {
      case INTEGER -> Types.LongType.get();
      case FLOAT -> Types.DoubleType.get();
      default -> null;
    };
  }

  private static Columns columns(Run run, Dice dice) {
    int lastId = ((HasTableOperations) run.table).operations().current().lastColumnId();
    return new Columns(dice, run.version(), lastId);
  }

  private static List<Member> droppable(Table table) {
    List<Integer> used = new ArrayList<>();
    table.spec().fields().forEach(field -> used.add(field.sourceId()));
    table.sortOrder().fields().forEach(field -> used.add(field.sourceId()));
    return changeable(table.schema()).stream()
        .filter(member -> member.struct().fields().size() > (member.parent() == null ? 2 : 1))
        .filter(
            member ->
                used.stream().allMatch(id -> new Schema(member.field()).findField(id) == null))
        .toList();
  }

  private static List<Member> changeable(Schema schema) {
    return members(schema).stream().filter(member -> !member.name().equals(Columns.ID)).toList();
  }

  private static List<Member> members(Schema schema) {
    List<Member> members = new ArrayList<>();
    collect(schema, null, schema.asStruct(), members);
    return members;
  }

  private static void collect(Schema schema, String parent, Type type, List<Member> members) {
    if (!type.isNestedType()) {
      return;
    }
    for (NestedField field : type.asNestedType().fields()) {
      String name = schema.findColumnName(field.fieldId());
      if (type.isStructType()) {
        members.add(new Member(parent, type.asStructType(), name, field));
      }
      collect(schema, name, field.type(), members);
    }
  }
}
