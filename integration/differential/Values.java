package differential;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.variants.ShreddedObject;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.VariantMetadata;
import org.apache.iceberg.variants.Variants;

/** Draws single values, in Iceberg's internal form: a date is a count of days. */
final class Values {
  private static final long MICROS_A_DAY = 86_400_000_000L;
  private static final long PAST_DOUBLES = (1L << 53) + 1;
  private static final String LAST_CHARACTER = Character.toString(Character.MAX_CODE_POINT);

  // The first two of each list are the pair that is most easily put in the wrong order.
  private static final List<Integer> INTS = List.of(-1, 0, 1, Integer.MIN_VALUE, Integer.MAX_VALUE);
  private static final List<Long> LONGS =
      List.of(-PAST_DOUBLES, PAST_DOUBLES, 0L, -1L, Long.MIN_VALUE, Long.MAX_VALUE);
  private static final List<Float> FLOATS =
      List.of(-0f, 0f, Float.NaN, 1 / 0f, -1 / 0f, Float.MIN_VALUE, -Float.MAX_VALUE, 0.1f, 1f);
  private static final List<Double> DOUBLES =
      List.of(-0d, 0d, Double.NaN, 1 / 0d, -1 / 0d, Double.MIN_VALUE, -Double.MAX_VALUE, 0.1, 1d);
  // Among them the first and last days of the years 1 to 9999, and days outside those years.
  private static final List<Integer> DAYS =
      List.of(-1, 0, 19_782, -719_162, 2_932_896, -800_000, 3_000_000);
  private static final List<Long> TIMES = List.of(0L, MICROS_A_DAY - 1, 1L, MICROS_A_DAY / 2);
  private static final List<Long> MICROS =
      List.of(-1L, 0L, -719_162 * MICROS_A_DAY, 2_932_897 * MICROS_A_DAY - 1, 1L << 62, -1L << 62);
  private static final List<Long> NANOS =
      List.of(-1L, 0L, 1_700_000_000_123_456_789L, Long.MAX_VALUE, -Long.MAX_VALUE);
  // Bounds are cut after 16 characters, and Parquet drops statistics of over 4096 bytes.
  private static final List<String> STRINGS =
      List.of(
          "\uFFFD",
          "😀",
          "",
          "null",
          "a b/c=d%2F+",
          "é\u0000",
          "..",
          "z".repeat(15) + "\uD7FFz",
          "z".repeat(15) + "😀z",
          LAST_CHARACTER.repeat(17),
          "long".repeat(1100));
  private static final List<UUID> UUIDS =
      List.of(
          new UUID(Long.MAX_VALUE, 1),
          new UUID(Long.MIN_VALUE, 1),
          new UUID(1, Long.MAX_VALUE),
          new UUID(1, Long.MIN_VALUE),
          new UUID(0, 0),
          new UUID(-1, -1),
          new UUID(-1, 0));

  private Values() {}

  static Object edge(Type type, Dice dice) {
    return Columns.isComparable(type) ? dice.pick(edges(type)) : ordinary(type, dice);
  }

  /** One of the type's two most awkward values. */
  static Object ofPair(Type type, Dice dice) {
    return Columns.isComparable(type) ? dice.pick(edges(type).subList(0, 2)) : ordinary(type, dice);
  }

  static Object ordinary(Type type, Dice dice) {
    return switch (type.typeId()) {
      case BOOLEAN -> Boolean.valueOf(dice.percent(50));
      case INTEGER -> Integer.valueOf(dice.between(-1000, 1000));
      case LONG -> Long.valueOf(dice.anyLong() >> dice.between(0, 60));
      case FLOAT -> Float.valueOf(dice.between(-1000, 1000) / 7f);
      case DOUBLE -> Double.valueOf(dice.anyLong() / 1e15);
      case DECIMAL -> decimal((Types.DecimalType) type, dice);
      case DATE -> Integer.valueOf(dice.between(-1000, 22_000));
      case TIME -> Long.valueOf(Math.floorMod(dice.anyLong(), MICROS_A_DAY));
      case TIMESTAMP -> Long.valueOf(dice.anyLong() >> 12);
      case TIMESTAMP_NANO -> Long.valueOf(dice.anyLong() >> 2);
      case STRING -> Long.toString(dice.anyLong(), 36).repeat(dice.between(1, 2));
      case UUID -> new UUID(dice.anyLong(), dice.anyLong());
      case FIXED -> ByteBuffer.wrap(dice.bytes(((Types.FixedType) type).length()));
      case BINARY -> ByteBuffer.wrap(dice.bytes(dice.between(1, 24)));
      case GEOMETRY, GEOGRAPHY -> point(dice);
      case VARIANT -> variant(dice);
      case UNKNOWN -> null;
      default -> throw new IllegalArgumentException(type + " is nested");
    };
  }

  /** Any value that JSON can hold. */
  static Literal<?> asDefault(Type type, Dice dice) {
    Object value = dice.oneOf(ofPair(type, dice), edge(type, dice), ordinary(type, dice));
    boolean finite = !Columns.isFloating(type) || Double.isFinite(((Number) value).doubleValue());
    return finite ? literal(type, value) : asDefault(type, dice);
  }

  static Literal<?> literal(Type type, Object value) {
    // A bare long would be taken for microseconds.
    return type.typeId() == Type.TypeID.TIMESTAMP_NANO
        ? Expressions.nanos((Long) value)
        : Expressions.lit(value);
  }

  static boolean isNaN(Object value) {
    return value instanceof Number number && Double.isNaN(number.doubleValue());
  }

  private static List<?> edges(Type type) {
    return switch (type.typeId()) {
      case BOOLEAN -> List.of(false, true);
      case INTEGER -> INTS;
      case LONG -> LONGS;
      case FLOAT -> FLOATS;
      case DOUBLE -> DOUBLES;
      case DECIMAL -> decimals((Types.DecimalType) type);
      case DATE -> DAYS;
      case TIME -> TIMES;
      case TIMESTAMP -> MICROS;
      case TIMESTAMP_NANO -> NANOS;
      case STRING -> STRINGS;
      case UUID -> UUIDS;
      case FIXED -> {
        int length = ((Types.FixedType) type).length();
        yield Stream.of(0x7F, 0x80, 0, 0xFF).map(value -> filled(length, value)).toList();
      }
      case BINARY ->
          List.of(filled(1, 0x7F), filled(1, 0x80), filled(0, 0), filled(2, 0), filled(17, 0xFF));
      default -> throw new IllegalArgumentException(type + " has no edge values");
    };
  }

  private static List<BigDecimal> decimals(Types.DecimalType type) {
    BigInteger most = BigInteger.TEN.pow(type.precision()).subtract(BigInteger.ONE);
    Stream<BigInteger> small = Stream.of(-1, 128, 0, -129).map(BigInteger::valueOf);
    return Stream.concat(small, Stream.of(most, most.negate()))
        .map(unscaled -> new BigDecimal(unscaled, type.scale()))
        .toList();
  }

  private static BigDecimal decimal(Types.DecimalType type, Dice dice) {
    BigInteger limit = BigInteger.TEN.pow(dice.between(1, type.precision()));
    return new BigDecimal(new BigInteger(dice.bytes(17)).remainder(limit), type.scale());
  }

  private static ByteBuffer filled(int length, int value) {
    byte[] bytes = new byte[length];
    Arrays.fill(bytes, (byte) value);
    return ByteBuffer.wrap(bytes);
  }

  /** A point in well-known binary. */
  private static ByteBuffer point(Dice dice) {
    ByteBuffer point = ByteBuffer.allocate(21).order(ByteOrder.LITTLE_ENDIAN);
    point.put((byte) 1).putInt(1);
    point.putDouble(dice.between(-180, 180)).putDouble(dice.between(-90, 90));
    return ByteBuffer.wrap(point.array());
  }

  private static Variant variant(Dice dice) {
    VariantMetadata metadata = Variants.metadata("n", "s");
    ShreddedObject object = Variants.object(metadata);
    object.put("n", Variants.of(dice.anyLong()));
    object.put("s", Variants.of("😀"));
    return Variant.of(metadata, dice.oneOf(object, Variants.ofNull(), Variants.of(-0d)));
  }
}
