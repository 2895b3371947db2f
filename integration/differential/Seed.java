package differential;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Takes a seed's steps. Java cannot read back all that it lets one write. If one of its steps fails
 * in the same history without sinter too, the seed starts again with that step drawn anew.
 */
final class Seed {
  private static final int DRAWS_OF_A_STEP = 3;
  private static final int DRAWS_OF_A_SEED = 12;

  private record Failure(int step, Throwable cause) {}

  private record Pass(Run run, Failure failure) {}

  private final long seed;
  private final Path folder;
  private final List<Step> steps;
  private final int[] draws;

  Seed(long seed, Sinter sinter, Path scratch) {
    this.seed = seed;
    folder = scratch.resolve("seed-" + seed);
    steps = History.draw(seed, sinter);
    draws = new int[steps.size()];
  }

  /** Returns the report of a failure, whose folder is kept, or null. */
  String test(Totals totals) throws IOException {
    for (int draw = 1; ; draw++) {
      Pass pass = pass(folder, true, steps.size());
      Failure failure = pass.failure();
      if (failure == null) {
        totals.add(pass.run().totals);
        Lake.remove(folder);
        return null;
      }
      if (draw == DRAWS_OF_A_SEED || !isJavasOwn(failure)) {
        Files.write(folder.resolve("steps.txt"), pass.run().log);
        return report(pass);
      }
      draws[failure.step()]++;
      totals.add("drawn again, as Java alone fails: " + summary(failure), 1);
    }
  }

  private boolean isJavasOwn(Failure failure) throws IOException {
    if (steps.get(failure.step()).bySinter()) {
      return false;
    }
    if (steps.subList(0, failure.step()).stream().noneMatch(Step::bySinter)) {
      return true;
    }
    Path elsewhere = folder.resolveSibling(folder.getFileName() + "-without-sinter");
    Failure control = pass(elsewhere, false, failure.step() + 1).failure();
    Lake.remove(elsewhere);
    return control != null
        && control.step() == failure.step()
        && control.cause().getClass() == failure.cause().getClass();
  }

  private Pass pass(Path where, boolean withSinter, int count) throws IOException {
    try (Lake lake = new Lake(where)) {
      Run run = new Run(seed, lake);
      for (int i = 0; i < count; i++) {
        Step step = steps.get(i);
        boolean leftOut = step.bySinter() ? !withSinter : draws[i] == DRAWS_OF_A_STEP;
        if (leftOut) {
          run.totals.add("steps left out, as Java alone fails", 1);
          continue;
        }
        try {
          step.action().take(run, new Dice(seed, i, draws[i]));
        } catch (Exception | AssertionError | LinkageError e) {
          return new Pass(run, new Failure(i, e));
        }
        run.totals.add(step.bySinter() ? "sinter's commands" : "Java's steps", 1);
      }
      return new Pass(run, null);
    }
  }

  private String summary(Failure failure) {
    Throwable cause = failure.cause();
    String how = cause instanceof Mismatch ? "wrong rows" : cause.getClass().getSimpleName();
    return steps.get(failure.step()).name() + " (" + how + ")";
  }

  private String report(Pass pass) {
    Failure failure = pass.failure();
    List<String> log = pass.run().log;
    return String.format(
        "FAILED seed %d, step %d: %s%n%s%n  table and steps.txt: %s%n  replay: make differential SEED=%d%n",
        seed,
        failure.step(),
        log.isEmpty() ? "create" : log.get(log.size() - 1),
        describe(failure.cause()).indent(2).stripTrailing(),
        folder,
        seed);
  }

  private static String describe(Throwable cause) {
    if (cause instanceof Mismatch) {
      return cause.getMessage();
    }
    StringBuilder text = new StringBuilder("Java threw " + cause);
    List.of(cause.getStackTrace()).stream()
        .limit(6)
        .forEach(frame -> text.append("\n  at " + frame));
    if (cause.getCause() != null) {
      text.append("\n" + describe(cause.getCause()));
    }
    return text.toString();
  }
}
