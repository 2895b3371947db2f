package differential;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/**
 * Seeded choices. Each step has dice of its own, so that it does not depend on what others drew.
 */
final class Dice {
  private final SplittableRandom random;

  Dice(long... parts) {
    long seed = 0;
    for (long part : parts) {
      seed = new SplittableRandom(seed + part).nextLong();
    }
    random = new SplittableRandom(seed);
  }

  long anyLong() {
    return random.nextLong();
  }

  /** Both ends are included. */
  int between(int least, int most) {
    return random.nextInt(least, most + 1);
  }

  boolean percent(int chance) {
    return random.nextInt(100) < chance;
  }

  byte[] bytes(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  @SafeVarargs
  final <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /** Up to that many of the choices, each at most once, in any order. */
  <T> List<T> some(int count, List<T> choices) {
    List<T> shuffled = new ArrayList<>(choices);
    Collections.shuffle(shuffled, new Random(anyLong()));
    return shuffled.subList(0, Math.min(count, shuffled.size()));
  }
}
