package differential;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Draws the order of a seed's steps. */
final class History {
  /** One seed in this many has a file that is large enough to be spliced, and takes seconds. */
  private static final int BULK_EVERY = 100;

  /** One in this many has files of many short pages, which can be copied. */
  private static final int PAGED_EVERY = 8;

  private static final Step APPEND = Step.java("append", Writes::append);
  private static final Step APPEND_PAGES = Step.java("append many pages", Writes::appendPages);
  private static final Step BY_POSITION = Step.java("position delete", PositionDeletes::delete);
  private static final Step BY_EQUALITY = Step.java("equality delete", EqualityDeletes::delete);
  private static final Step REPLACE = Step.java("replace a partition", Writes::replacePartition);
  private static final Step PARTITION =
      Step.java("add partition fields", LayoutChanges::addPartitionFields);
  private static final Step UNPARTITION =
      Step.java("remove a partition field", LayoutChanges::removePartitionField);
  private static final Step SORT = Step.java("sort order", LayoutChanges::replaceSortOrder);
  private static final Step REWRITE = Step.java("rewrite manifests", Upkeep::rewriteManifests);
  private static final Step PARTITION_STATISTICS =
      Step.java("partition statistics", Upkeep::partitionStatistics);

  private static final List<Step> WRITES = new ArrayList<>();
  private static final List<List<Step>> CHANGES = new ArrayList<>();

  static {
    WRITES.addAll(Collections.nCopies(7, APPEND));
    WRITES.addAll(Collections.nCopies(5, BY_POSITION));
    WRITES.addAll(Collections.nCopies(4, BY_EQUALITY));
    WRITES.add(REPLACE);
    WRITES.add(Step.java("overwrite a file", Writes::overwriteFile));

    change(4, Step.java("add a column", SchemaChanges::add));
    change(2, Step.java("drop a column", SchemaChanges::drop));
    change(2, Step.java("rename a column", SchemaChanges::rename));
    change(2, Step.java("move a column", SchemaChanges::reorder));
    change(3, Step.java("promote a column", SchemaChanges::promote));
    change(2, PARTITION);
    change(1, UNPARTITION);
    change(1, UNPARTITION, Step.java("drop a former source", SchemaChanges::dropFormerSource));
    change(1, SORT);
    change(3, Step.java("upgrade", LayoutChanges::upgrade));
    change(2, Step.java("tag", Upkeep::tag));
    change(3, Step.java("branch", Upkeep::branch));
    change(3, Step.java("statistics", Upkeep::statistics));
    change(1, PARTITION_STATISTICS);
    change(1, Step.java("stage", Writes::stage));
    change(1, REWRITE);
  }

  private History() {}

  private static void change(int weight, Step... steps) {
    CHANGES.addAll(Collections.nCopies(weight, List.of(steps)));
  }

  static boolean isBulk(long seed) {
    return seed % BULK_EVERY == BULK_EVERY / 4;
  }

  static boolean isPaged(long seed) {
    return seed % PAGED_EVERY == PAGED_EVERY / 2;
  }

  static List<Step> draw(long seed, Sinter sinter) {
    Dice dice = new Dice(seed);
    List<Step> steps = new ArrayList<>();
    steps.add(Step.java("create", NewTable::create));
    if (dice.percent(80)) {
      steps.add(PARTITION);
    }
    if (dice.percent(25)) {
      steps.add(SORT);
    }
    steps.add(APPEND);
    steps.add(isBulk(seed) ? Step.java("append in bulk", Writes::appendBulk) : APPEND);
    addFastPaths(steps, seed, sinter);
    addWrites(steps, dice.between(2, 5), dice);

    List<Step> commands = commands(sinter, dice);
    addMove(commands, sinter, new Dice(seed, -3));
    int pause = dice.percent(40) ? dice.between(1, commands.size() - 1) : commands.size();
    steps.addAll(commands.subList(0, pause));
    if (pause < commands.size()) {
      addWrites(steps, dice.between(1, 2), dice);
      steps.addAll(commands.subList(pause, commands.size()));
    }

    // Java has to be able to go on with what sinter left.
    steps.addAll(dice.some(3, List.of(APPEND, dice.oneOf(BY_POSITION, BY_EQUALITY), REPLACE)));
    if (dice.percent(15)) {
      steps.add(PARTITION_STATISTICS);
    }
    steps.add(REWRITE);
    steps.add(Step.java("expire", Upkeep::expire));
    return steps;
  }

  /** Later writes and changes mostly rule out copying and streaming, so some seeds merge first. */
  private static void addFastPaths(List<Step> steps, long seed, Sinter sinter) {
    if (isBulk(seed)) {
      steps.addAll(List.of(APPEND_PAGES, sinter.step("bin-pack", Commands::binPack)));
    } else if (isPaged(seed)) {
      boolean sorts = seed / PAGED_EVERY % 2 == 1;
      steps.addAll(List.of(APPEND_PAGES, BY_POSITION));
      steps.add(sinter.step("merge", sorts ? Commands::sortById : Commands::binPack));
    }
  }

  private static void addWrites(List<Step> steps, int count, Dice dice) {
    for (int i = 0; i < count; i++) {
      steps.add(dice.pick(WRITES));
      while (dice.percent(50)) {
        steps.addAll(dice.pick(CHANGES));
      }
    }
  }

  /** In two seeds of five the spec changes, and the files move, mostly while they have deletes. */
  private static void addMove(List<Step> commands, Sinter sinter, Dice dice) {
    if (!dice.percent(40)) {
      return;
    }
    List<Step> move = new ArrayList<>();
    move.addAll(
        dice.pick(
            List.of(List.of(PARTITION), List.of(UNPARTITION, PARTITION), List.of(UNPARTITION))));
    if (dice.percent(50)) {
      move.addAll(List.of(APPEND, dice.oneOf(BY_POSITION, BY_EQUALITY)));
    }
    move.add(sinter.step("move", Moves::command));
    commands.addAll(dice.percent(75) ? 0 : commands.size(), move);
  }

  /** A compaction and a few more commands. Starting them is most of a seed's time. */
  private static List<Step> commands(Sinter sinter, Dice dice) {
    Step compact = sinter.step("compact", Commands::compact);
    List<Step> cleanUps =
        List.of(
            sinter.step("manifests", Commands::manifests),
            sinter.step("expire", Commands::expire),
            sinter.step("orphans", Commands::orphans));
    List<Step> commands = new ArrayList<>(dice.some(dice.percent(25) ? 2 : 1, cleanUps));
    // After a compaction there is more to expire, and before it there are more manifests.
    boolean second = dice.percent(commands.get(0).name().equals("manifests") ? 80 : 15);
    commands.add(second ? 1 : 0, compact);
    if (dice.percent(15)) {
      commands.add(compact);
    }
    if (dice.percent(40)) {
      commands.add(0, sinter.step("convert", Commands::convert));
    } else if (dice.percent(40)) {
      commands.add(0, sinter.step("policy", Commands::setPolicy));
      commands.add(1, sinter.step("run", Commands::pass));
    }
    if (dice.percent(30)) {
      Step stats = sinter.step("stats", Statistics::command);
      commands.add(dice.between(0, commands.size()), stats);
      if (dice.percent(50)) {
        commands.add(stats);
      }
    }
    if (dice.percent(20)) {
      commands.add(dice.between(0, commands.size()), sinter.step("erase", Erasure::command));
    }
    return commands;
  }
}
