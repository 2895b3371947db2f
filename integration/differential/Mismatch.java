package differential;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Something is not as it must be. */
final class Mismatch extends RuntimeException {
  private static final long serialVersionUID = 1;
  private static final int SHOWN = 3;

  Mismatch(String message) {
    super(message);
  }

  static void require(boolean holds, String format, Object... arguments) {
    if (!holds) {
      throw new Mismatch(String.format(format, arguments));
    }
  }

  /** Order does not matter, and repeats do. */
  static <T> void requireSame(String what, List<T> expected, List<T> found) {
    List<T> missing = minus(expected, found);
    List<T> extra = minus(found, expected);
    if (!missing.isEmpty() || !extra.isEmpty()) {
      throw new Mismatch(what + " differ" + show("missing", missing) + show("extra", extra));
    }
  }

  /** Each item of taken cancels one equal item of all. */
  static <T> List<T> minus(List<T> all, List<T> taken) {
    Map<T, Integer> counts = new HashMap<>();
    taken.forEach(item -> counts.merge(item, 1, Integer::sum));
    List<T> left = new ArrayList<>();
    for (T item : all) {
      if (counts.merge(item, -1, Integer::sum) < 0) {
        left.add(item);
      }
    }
    return left;
  }

  private static String show(String label, List<?> items) {
    StringBuilder text = new StringBuilder();
    items.stream().limit(SHOWN).forEach(item -> text.append("\n  " + label + ": " + item));
    if (items.size() > SHOWN) {
      text.append("\n  and " + (items.size() - SHOWN) + " more " + label);
    }
    return text.toString();
  }
}
