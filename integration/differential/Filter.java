package differential;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.iceberg.Accessor;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expression.Operation;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Projections;
import org.apache.iceberg.expressions.UnboundPredicate;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;

/** A predicate on one column, mostly with a value that the table holds. */
final class Filter {
  private final UnboundPredicate<?> predicate;
  private final Evaluator evaluator;
  private final InternalRecordWrapper wrapper;
  private final Function<Record, Object> column;

  private Filter(Schema schema, NestedField field, UnboundPredicate<?> predicate) {
    this.predicate = predicate;
    evaluator = new Evaluator(schema.asStruct(), predicate);
    wrapper = new InternalRecordWrapper(schema.asStruct());
    column = valueOf(schema, field);
  }

  /** Goes round the columns, partition sources first, and starts again if there are few. */
  static List<Filter> draw(int count, Table table, Contents contents, Dice dice) {
    List<NestedField> all = Columns.comparable(contents.schema().asStruct());
    List<NestedField> sources = all.stream().filter(field -> Specs.isSource(table, field)).toList();
    List<NestedField> fields = new ArrayList<>(dice.some(count / 3, sources));
    while (fields.size() < count) {
      fields.addAll(dice.some(count - fields.size(), all));
    }
    return fields.stream().map(field -> on(field, contents, dice)).toList();
  }

  /** Reads a column of a record in Iceberg's internal form. */
  static Function<Record, Object> valueOf(Schema schema, NestedField field) {
    InternalRecordWrapper wrapper = new InternalRecordWrapper(schema.asStruct());
    Accessor<StructLike> accessor = schema.accessorForField(field.fieldId());
    return record -> accessor.get(wrapper.wrap(record));
  }

  /** The narrowest predicate that holds for the value. */
  static UnboundPredicate<?> equalTo(String name, Type type, Object value) {
    if (value == null) {
      return Expressions.isNull(name);
    } else if (Values.isNaN(value)) {
      return Expressions.isNaN(name);
    }
    return Expressions.predicate(Operation.EQ, name, Values.literal(type, value));
  }

  Expression expression() {
    return predicate;
  }

  /** Whether Java's own projection of the filter onto a row's partition rules that row out. */
  boolean misprojects(PartitionSpec spec, Schema schema, Record record) {
    PartitionKey key = new PartitionKey(spec, schema);
    key.partition(wrapper.wrap(record));
    Expression projected = Projections.inclusive(spec).project(predicate);
    return !new Evaluator(spec.partitionType(), projected).eval(key);
  }

  /** Null and NaN match no comparison: Java's evaluator and its pruning disagree about them. */
  boolean matches(Record record) {
    Object value = column.apply(record);
    boolean isComparison = predicate.literals() != null;
    if (isComparison && (value == null || Values.isNaN(value))) {
      return false;
    }
    return evaluator.eval(wrapper.wrap(record));
  }

  @Override
  public String toString() {
    return predicate.toString();
  }

  private static Filter on(NestedField field, Contents contents, Dice dice) {
    Schema schema = contents.schema();
    Object value =
        contents.rows().isEmpty() || dice.percent(10)
            ? Values.edge(field.type(), dice)
            : valueOf(schema, field).apply(dice.pick(contents.rows()).values());
    String name = schema.findColumnName(field.fieldId());
    return new Filter(schema, field, predicate(name, field.type(), value, dice));
  }

  private static UnboundPredicate<?> predicate(String name, Type type, Object value, Dice dice) {
    if (value == null || Values.isNaN(value)) {
      return equalTo(name, type, value);
    } else if (dice.percent(5)) {
      return Expressions.notNull(name);
    } else if (value instanceof String text && !text.isEmpty() && dice.percent(25)) {
      return Expressions.startsWith(name, Character.toString(text.codePointAt(0)));
    }
    Operation operation =
        dice.percent(55)
            ? Operation.EQ
            : dice.oneOf(
                Operation.LT, Operation.LT_EQ, Operation.GT, Operation.GT_EQ, Operation.NOT_EQ);
    return Expressions.predicate(operation, name, Values.literal(type, value));
  }
}
