package differential;

import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.ReplacePartitions;
import org.apache.iceberg.SnapshotUpdate;

/** Java's steps that add and remove data files. */
final class Writes {
  /** From this many rows sinter copies a row group's pages without decoding them. */
  private static final int SPLICED_ROWS = 50_000;

  private static final int PAGED_ROWS = 50;

  private Writes() {}

  static void append(Run run, Dice dice) throws IOException {
    append(run, dice, run.anyBranch(dice), Batch.small(run, dice));
  }

  static void appendBulk(Run run, Dice dice) throws IOException {
    append(run, dice, Run.MAIN, Batch.write(run, dice, List.of(SPLICED_ROWS)));
  }

  static void appendPages(Run run, Dice dice) throws IOException {
    List<Integer> sizes = Collections.nCopies(Records.PARTITIONS, PAGED_ROWS);
    append(run, dice, Run.MAIN, Batch.write(run, dice, sizes));
  }

  private static void append(Run run, Dice dice, String branch, Batch batch) {
    run.note("append %s to %s", batch, branch);
    Contents before = run.head(branch);
    AppendFiles append = dice.percent(50) ? run.table.newFastAppend() : run.table.newAppend();
    batch.files().forEach(append::appendFile);
    commit(append, branch);
    run.expect(branch, before, row -> false, batch.records());
  }

  /** Leaves a snapshot that no ref reaches. */
  static void stage(Run run, Dice dice) throws IOException {
    Batch batch = Batch.small(run, dice);
    run.note("stage %s", batch);
    AppendFiles append = run.table.newAppend().stageOnly();
    batch.files().forEach(append::appendFile);
    commit(append, Run.MAIN);
  }

  /** A dynamic overwrite, for which Java finds the old files by the partition summaries. */
  static void replacePartition(Run run, Dice dice) throws IOException {
    String branch = run.anyBranch(dice);
    Batch batch = Batch.write(run, dice, List.of(dice.between(1, 4)));
    Set<String> partitions =
        batch.files().stream()
            .map(file -> Text.partition(file.specId(), file.partition()))
            .collect(Collectors.toSet());
    run.note("replace %s of %s with %s", partitions, branch, batch);
    Contents before = run.head(branch);
    ReplacePartitions replace = run.table.newReplacePartitions();
    batch.files().forEach(replace::addFile);
    commit(replace, branch);
    boolean whole = run.table.spec().isUnpartitioned();
    run.expect(
        branch, before, row -> whole || partitions.contains(row.partition()), batch.records());
  }

  /** Removes one data file and adds others, as a copy-on-write statement does. */
  static void overwriteFile(Run run, Dice dice) throws IOException {
    String branch = run.anyBranch(dice);
    Contents before = run.head(branch);
    List<Row> rows = before.changeableRows();
    if (rows.isEmpty()) {
      return;
    }
    DataFile file = before.taskOf(dice.pick(rows)).file();
    Batch batch = Batch.small(run, dice);
    run.note("overwrite %s of %s with %s", file.location(), branch, batch);
    OverwriteFiles overwrite = run.table.newOverwrite().deleteFile(file);
    batch.files().forEach(overwrite::addFile);
    commit(overwrite, branch);
    run.expect(branch, before, row -> row.file().equals(file.location()), batch.records());
  }

  static void commit(SnapshotUpdate<?> update, String branch) {
    update.scanManifestsWith(DeletedRows.SAME_THREAD);
    update.toBranch(branch);
    update.commit();
  }
}
