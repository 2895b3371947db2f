package differential;

import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/** Draws columns: their names, types and defaults. */
final class Columns {
  /** The one column that every table keeps. No two rows have the same value in it. */
  static final String ID = "id";

  private final Dice dice;
  private final int version;
  private int lastId;

  Columns(Dice dice, int version, int lastId) {
    this.dice = dice;
    this.version = version;
    this.lastId = lastId;
  }

  Schema schema() {
    List<NestedField> fields = new ArrayList<>();
    fields.add(NestedField.required(++lastId, ID, Types.LongType.get()));
    for (int i = dice.between(3, 7); i > 0; i--) {
      // Twins make specs with two decimal, UUID or fixed fields.
      Type last = fields.get(fields.size() - 1).type();
      fields.add(field(isComparable(last) && dice.percent(15) ? last : type(0)));
    }
    return new Schema(fields);
  }

  NestedField field(Type type) {
    boolean required = !type.equals(Types.UnknownType.get()) && dice.percent(20);
    NestedField.Builder field =
        NestedField.builder().withId(++lastId).withName(name()).ofType(type).isOptional(!required);
    if (version >= 3 && isComparable(type) && dice.percent(50)) {
      Literal<?> value = Values.asDefault(type, dice);
      field.withInitialDefault(value).withWriteDefault(value);
    }
    return field.build();
  }

  String name() {
    String stem =
        dice.percent(65)
            ? "c"
            : dice.oneOf("größe", "日付", "a.b", "two words", "1st", "Up-per", "😀");
    return stem + lastId + (char) dice.between('a', 'z');
  }

  Type type(int depth) {
    if (version >= 3 && depth == 0 && dice.percent(8)) {
      return dice.oneOf(
          Types.UnknownType.get(),
          Types.VariantType.get(),
          Types.VariantType.get(),
          Types.GeometryType.crs84(),
          Types.GeographyType.crs84());
    }
    if (depth >= 3 || dice.percent(75)) {
      return primitive();
    }
    return switch (dice.between(0, 3)) {
      case 0 -> list(depth + 1);
      case 1 -> map(depth + 1);
      default -> struct(depth + 1);
    };
  }

  private Type list(int depth) {
    Type element = type(depth);
    return dice.percent(70)
        ? Types.ListType.ofOptional(++lastId, element)
        : Types.ListType.ofRequired(++lastId, element);
  }

  private Type map(int depth) {
    Type key = primitive();
    Type value = type(depth);
    return dice.percent(70)
        ? Types.MapType.ofOptional(++lastId, ++lastId, key, value)
        : Types.MapType.ofRequired(++lastId, ++lastId, key, value);
  }

  private Type struct(int depth) {
    List<NestedField> fields = new ArrayList<>();
    for (int i = dice.between(1, 3); i > 0; i--) {
      fields.add(field(type(depth)));
    }
    return Types.StructType.of(fields);
  }

  private Type primitive() {
    if (version >= 3 && dice.percent(10)) {
      return dice.oneOf(Types.TimestampNanoType.withZone(), Types.TimestampNanoType.withoutZone());
    }
    return switch (dice.between(0, 16)) {
      case 0 -> Types.BooleanType.get();
      case 1 -> Types.IntegerType.get();
      case 2 -> Types.LongType.get();
      case 3 -> Types.FloatType.get();
      case 4, 5 -> Types.DoubleType.get();
      case 6, 7 -> decimal();
      case 8 -> Types.DateType.get();
      case 9 -> Types.TimeType.get();
      case 10 -> dice.oneOf(Types.TimestampType.withZone(), Types.TimestampType.withoutZone());
      case 11, 12 -> Types.StringType.get();
      case 13, 14 -> Types.UUIDType.get();
      case 15 -> Types.FixedType.ofLength(dice.oneOf(1, 4, 16, 20));
      default -> Types.BinaryType.get();
    };
  }

  /** Parquet stores up to 9 digits as an int, up to 18 as a long, and more as bytes. */
  private Type decimal() {
    int precision = dice.oneOf(3, 9, 10, 18, 19, 38);
    return Types.DecimalType.of(precision, dice.oneOf(0, 2, precision));
  }

  /** Whether a column of the type can be filtered, sorted and partitioned by. */
  static boolean isComparable(Type type) {
    return switch (type.typeId()) {
      case STRUCT, LIST, MAP, VARIANT, UNKNOWN, GEOMETRY, GEOGRAPHY -> false;
      default -> true;
    };
  }

  static boolean isFloating(Type type) {
    return type.typeId() == Type.TypeID.FLOAT || type.typeId() == Type.TypeID.DOUBLE;
  }

  /** The comparable fields that are not inside a list or a map. */
  static List<NestedField> comparable(Types.StructType struct) {
    List<NestedField> found = new ArrayList<>();
    for (NestedField field : struct.fields()) {
      if (field.type().isStructType()) {
        found.addAll(comparable(field.type().asStructType()));
      } else if (isComparable(field.type())) {
        found.add(field);
      }
    }
    return found;
  }
}
