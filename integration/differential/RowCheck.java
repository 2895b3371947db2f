package differential;

import java.util.List;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableScan;

/**
 * Requires that Java reads the same rows after a command as before it, with and without filters.
 */
record RowCheck(Run run, Frozen before, Frozen after, Dice dice) {
  private static final int FILTERS_OF_A_NEW_SNAPSHOT = 10;

  /**
   * The command's branch may have new snapshots. Refs need no scans of their own, because
   * MetadataCheck requires that no other ref moves.
   */
  void require(Command command) {
    String branch = command.branch();
    boolean deleted = !after.files().keySet().containsAll(before.files().keySet());
    for (Snapshot snapshot : after.metadata().snapshots()) {
      long id = snapshot.snapshotId();
      if (before.metadata().snapshot(id) == null) {
        requireNew(id, command);
      } else if (deleted || branch == null) {
        requireRetained(id);
      }
    }
    if (branch != null) {
      Contents expected = run.reader.recall(before.table().newScan().useRef(branch));
      Contents found = run.reader.recall(after.table().newScan().useRef(branch));
      Mismatch.requireSame("the rows of " + branch, expected.texts(), found.texts());
    }
  }

  private void requireNew(long id, Command command) {
    String branch = command.branch();
    Mismatch.require(branch != null, "snapshot %d is new, and the command makes none", id);
    TableScan was = before.table().newScan().useRef(branch);
    TableScan is = after.table().newScan().useSnapshot(id);
    Contents expected = run.reader.recall(was);
    Contents found = run.reader.read(is);
    Mismatch.requireSame("the rows of the new snapshot " + id, expected.texts(), found.texts());
    Moves.requirePartitions(command, after, expected, found, run.totals);
    found.requireLineageOf(expected);
    if (run.version() >= 3) {
      found.rows().forEach(this::requireRowId);
    }
    for (Filter filter : Filter.draw(FILTERS_OF_A_NEW_SNAPSHOT, after.table(), found, dice)) {
      requireFiltered(filter, was, is, found);
    }
    new BoundsCheck(before, after, found, run.totals).require(is.snapshot());
    run.totals.add("commits", 1);
    run.totals.add("rows compared", found.rows().size());
  }

  private void requireRetained(long id) {
    TableScan was = before.table().newScan().useSnapshot(id);
    TableScan is = after.table().newScan().useSnapshot(id);
    Contents expected = run.reader.recall(was);
    Contents found = run.reader.read(is);
    Mismatch.requireSame(
        "the rows of the retained snapshot " + id, expected.texts(), found.texts());
    found.requireLineageOf(expected);
    requireFiltered(Filter.draw(1, after.table(), found, dice).get(0), was, is, found);
    run.totals.add("retained snapshots compared", 1);
    run.totals.add("rows compared", found.rows().size());
  }

  private void requireRowId(Row row) {
    long next = after.metadata().nextRowId();
    boolean assigned = row.rowId() != null && row.rowId() < next;
    Mismatch.require(
        assigned, "row %d has the _row_id %d, and next-row-id is %d", row.id(), row.rowId(), next);
  }

  /**
   * The answer must be the matching rows of the full scan. Java prunes some of its own files
   * wrongly, so a row may be missing or extra, but only one that was so before the command.
   */
  private void requireFiltered(Filter filter, TableScan was, TableScan is, Contents all) {
    List<Long> right =
        all.rows().stream().filter(row -> filter.matches(row.values())).map(Row::id).toList();
    List<Long> found;
    try {
      found = run.reader.ids(is, filter);
    } catch (RuntimeException e) {
      requireThrewBefore(filter, was, e);
      return;
    }
    run.totals.add("filters compared", 1);
    List<Long> missing = Mismatch.minus(right, found);
    List<Long> extra = Mismatch.minus(found, right);
    if (missing.isEmpty() && extra.isEmpty()) {
      return;
    }

    List<Long> earlier = run.reader.ids(was, filter);
    List<Long> lost = Mismatch.minus(missing, Mismatch.minus(right, earlier));
    if (!lost.isEmpty()) { // Java would miss these in that spec, whoever had written them there.
      List<Long> misprojected =
          all.rows().stream()
              .filter(row -> filter.misprojects(all.taskOf(row).spec(), all.schema(), row.values()))
              .map(Row::id)
              .toList();
      lost = Mismatch.minus(lost, misprojected);
    }
    List<Long> gained = Mismatch.minus(extra, Mismatch.minus(earlier, right));
    Mismatch.require(
        lost.isEmpty() && gained.isEmpty(),
        "under the filter %s, snapshot %d lost the rows %s and gained %s",
        filter,
        is.snapshot().snapshotId(),
        first(lost),
        first(gained));
    String fault = extra.isEmpty() ? "loses rows" : "skips deletes";
    run.totals.add("filters under which Java " + fault + ", as it did before", 1);
  }

  private void requireThrewBefore(Filter filter, TableScan was, RuntimeException now) {
    try {
      run.reader.ids(was, filter);
    } catch (RuntimeException earlier) {
      if (earlier.getClass() == now.getClass()) {
        run.totals.add("filters under which Java throws, as it did before", 1);
        return;
      }
    }
    throw new IllegalStateException("only since the command, under the filter " + filter, now);
  }

  private static List<Long> first(List<Long> ids) {
    return ids.subList(0, Math.min(20, ids.size()));
  }
}
