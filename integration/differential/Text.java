package differential;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.variants.Variant;

/** Values as text that is equal only if they are: -0.0 is not 0.0, and null is not "null". */
final class Text {
  private static final int LONGEST_STRING = 80;

  private Text() {}

  /** The value may be of an older schema. It then shows as it must read under this one. */
  static String of(Type type, Object value) {
    if (value == null) {
      return "null";
    }
    return switch (type.typeId()) {
      case STRUCT -> struct(type.asStructType(), (Record) value);
      case LIST -> list(type.asListType(), (List<?>) value);
      case MAP -> map(type.asMapType(), (Map<?, ?>) value);
      default -> primitive(value);
    };
  }

  static String partition(int specId, StructLike partition) {
    StringJoiner text = new StringJoiner(", ", "spec " + specId + " (", ")");
    for (int i = 0; i < partition.size(); i++) {
      text.add(primitive(partition.get(i, Object.class)));
    }
    return text.toString();
  }

  private static String struct(Types.StructType type, Record record) {
    StringJoiner text = new StringJoiner(", ", "{", "}");
    for (NestedField field : type.fields()) {
      NestedField stored = record.struct().field(field.fieldId());
      Object value =
          stored == null
              ? GenericDataUtil.internalToGeneric(field.type(), field.initialDefault())
              : record.getField(stored.name());
      text.add(field.name() + "=" + of(field.type(), value));
    }
    return text.toString();
  }

  private static String list(Types.ListType type, List<?> list) {
    return list.stream()
        .map(element -> of(type.elementType(), element))
        .collect(Collectors.joining(", ", "[", "]"));
  }

  private static String map(Types.MapType type, Map<?, ?> map) {
    return map.entrySet().stream()
        .map(
            pair ->
                of(type.keyType(), pair.getKey()) + ": " + of(type.valueType(), pair.getValue()))
        .collect(Collectors.joining(", ", "<", ">"));
  }

  private static String primitive(Object value) {
    if (value instanceof Float number) {
      return Double.toString(number.doubleValue());
    } else if (value instanceof ByteBuffer buffer) {
      return primitive(ByteBuffers.toByteArray(buffer));
    } else if (value instanceof byte[] bytes) {
      return "0x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof CharSequence characters) {
      return string(characters.toString());
    } else if (value instanceof Variant variant) {
      return Variant.toString(variant);
    }
    return String.valueOf(value);
  }

  private static String string(String value) {
    if (value.length() > LONGEST_STRING) {
      return "(" + value.length() + " characters with the hash " + value.hashCode() + ")";
    }
    return '"' + value.replace("\0", "\\0") + '"';
  }
}
