package differential;

import java.util.Map;
import java.util.TreeMap;

/** Counts what was done, so that a run that proves nothing shows. */
final class Totals {
  private final Map<String, Long> counts = new TreeMap<>();

  synchronized void add(String name, long count) {
    counts.merge(name, count, Long::sum);
  }

  void add(Totals other) {
    other.counts.forEach(this::add);
  }

  synchronized void print() {
    counts.forEach((name, count) -> System.out.printf("%9d  %s%n", count, name));
  }
}
