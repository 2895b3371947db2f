package differential;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/** Draws sinter's commands. */
final class Commands {
  private static final Command.Proof ONLY_THE_ROWS = (before, after) -> {};

  private Commands() {}

  static Command compact(Run run, Dice dice) {
    String branch = run.anyBranch(dice);
    List<String> arguments = new ArrayList<>(List.of("compact", "--option=min-input-files=2"));
    if (!branch.equals(Run.MAIN)) {
      arguments.add("--branch=" + branch);
    }
    if (dice.percent(50)) {
      arguments.add("--option=delete-file-threshold=1");
    }
    Command.Proof proof = (before, after) -> requireOneFileEach(run, after, branch);
    switch (dice.between(0, 9)) {
      case 0, 1 -> arguments.add(order(run.table, dice));
      case 2 -> {
        arguments.add("--option=rewrite-all=true");
        proof = (before, after) -> requireAllNew(run, before, after, branch);
      }
      case 3 -> {
        // Several outputs for each partition.
        int bytes = History.isBulk(run.seed) ? 200_000 : 3000;
        arguments.add("--option=target-file-size-bytes=" + bytes);
        arguments.add(dice.oneOf("--option=rewrite-all=true", order(run.table, dice)));
        return new Command(arguments, branch, ONLY_THE_ROWS, List.of("gave no better files"));
      }
      case 4 -> {
        // The files that stay still need their deletes.
        arguments.add("--where=id " + dice.oneOf("<", ">") + " " + dice.between(5, 25));
        proof = ONLY_THE_ROWS;
      }
      default -> {}
    }
    return new Command(arguments, branch, proof);
  }

  static Command binPack(Run run, Dice dice) {
    return merge("--strategy=binpack");
  }

  /** Java writes rows in the order of their ids. */
  static Command sortById(Run run, Dice dice) {
    return merge("--sort-order=" + Columns.ID);
  }

  private static Command merge(String how) {
    return new Command(
        List.of("compact", "--option=min-input-files=2", how), Run.MAIN, ONLY_THE_ROWS);
  }

  static Command convert(Run run, Dice dice) {
    String branch = run.anyBranch(dice);
    return new Command(
        List.of("convert", "--branch=" + branch),
        branch,
        (before, after) -> requireConverted(run, before, after, branch));
  }

  /** The policy of a pass. The table comes last, as the value of --table. */
  static Command setPolicy(Run run, Dice dice) {
    return new Command(
        List.of(
            "policy",
            "set",
            "written.enable=enable",
            "cow-compact-enable=enable",
            "delete-enable=disable",
            "size-tiers=enable",
            "min-input-files=2",
            "give-way=disable",
            "max-wait-hours=0",
            "quiet-min=" + dice.oneOf(0, 60),
            "equality-deletes=" + dice.oneOf("enable", "auto"),
            "target-file-size-bytes=" + targetSize(run, dice),
            "--table"),
        null,
        ONLY_THE_ROWS);
  }

  /** Against the smaller target, files are not so tiny that they join any merge. Bulk outgrows it. */
  private static String targetSize(Run run, Dice dice) {
    String drawn = dice.oneOf("128MB", "1MB", "1MB");
    return History.isBulk(run.seed) ? "128MB" : drawn;
  }

  static Command pass(Run run, Dice dice) {
    return new Command(List.of("run"), Run.MAIN, ONLY_THE_ROWS);
  }

  static Command manifests(Run run, Dice dice) {
    List<PartitionField> fields = run.table.spec().fields();
    if (!fields.isEmpty() && dice.percent(25)) {
      return new Command(
          List.of("manifests", "--sort-by=`" + dice.pick(fields).name() + "`"),
          Run.MAIN,
          ONLY_THE_ROWS);
    }
    boolean byUuid = run.table.specs().values().stream().anyMatch(Specs::hasUuidField);
    return new Command(
        List.of("manifests"),
        Run.MAIN,
        (before, after) -> requireOneManifestEach(after),
        byUuid ? List.of("gave no fewer manifests") : List.of());
  }

  static Command expire(Run run, Dice dice) throws InterruptedException {
    Thread.sleep(1); // The cut-off has to be later than the newest snapshot.
    Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    int retained = dice.between(1, 3);
    List<Snapshot> expired =
        run.table
            .expireSnapshots()
            .expireOlderThan(now.toEpochMilli())
            .retainLast(retained)
            .apply();
    List<String> arguments =
        new ArrayList<>(
            List.of("expire", "--yes", "--older-than=" + now, "--retain-last=" + retained));
    if (dice.percent(40)) {
      arguments.add("--clean-expired-metadata");
    }
    return new Command(
        arguments,
        null,
        (before, after) ->
            Mismatch.requireSame(
                "the snapshots that Java and sinter expire",
                ids(expired),
                Mismatch.minus(
                    ids(before.metadata().snapshots()), ids(after.metadata().snapshots()))));
  }

  /** Makes every file old enough to be deleted, so that only being in use protects it. */
  static Command orphans(Run run, Dice dice) throws IOException {
    Path root = LocalFileIO.path(run.table.location());
    List<Path> orphans =
        List.of(
            plant(root.resolve("data/lost.parquet")), plant(root.resolve("metadata/lost.avro")));
    FileTime old = FileTime.from(Instant.now().minus(Duration.ofDays(10)));
    try (Stream<Path> paths = Files.walk(root)) {
      for (Path path : paths.toList()) {
        Files.setLastModifiedTime(path, old);
      }
    }
    Path young = plant(root.resolve("data/uncommitted.parquet"));
    return new Command(
        List.of("orphans", "--yes"),
        null,
        (before, after) -> {
          orphans.forEach(path -> Mismatch.require(!Files.exists(path), "%s is still there", path));
          Mismatch.require(Files.exists(young), "%s was new, and is gone", young);
        });
  }

  private static Path plant(Path path) throws IOException {
    Files.createDirectories(path.getParent());
    return Files.writeString(path, "of no snapshot");
  }

  static String order(Table table, Dice dice) {
    if (table.sortOrder().isSorted() && dice.percent(80)) {
      return "--strategy=sort";
    }
    List<NestedField> columns =
        table.schema().columns().stream()
            .filter(field -> Columns.isComparable(field.type()))
            .toList();
    List<String> names =
        dice.some(2, columns).stream().map(field -> "`" + field.name() + "`").toList();
    if (names.size() == 2 && dice.percent(30)) {
      return "--sort-order=zorder(" + String.join(", ", names) + ")";
    }
    return "--sort-order=" + String.join(dice.oneOf(", ", " DESC, ", " NULLS LAST, "), names);
  }

  private static void requireOneFileEach(Run run, Frozen after, String branch) {
    List<String> partitions =
        tasks(run, after, branch).stream()
            .map(task -> Text.partition(task.file().specId(), task.partition()))
            .toList();
    List<String> repeated = Mismatch.minus(partitions, partitions.stream().distinct().toList());
    Mismatch.require(repeated.isEmpty(), "these partitions still have several files: %s", repeated);
  }

  private static void requireConverted(Run run, Frozen before, Frozen after, String branch) {
    Mismatch.requireSame(
        "the data files",
        tasks(run, before, branch).stream().map(task -> task.file().location()).sorted().toList(),
        tasks(run, after, branch).stream().map(task -> task.file().location()).sorted().toList());
    for (FileScanTask task : tasks(run, after, branch)) {
      boolean none =
          task.deletes().stream().noneMatch(file -> file.content() == FileContent.EQUALITY_DELETES);
      Mismatch.require(none, "%s still has equality deletes", task.file().location());
    }
  }

  private static void requireAllNew(Run run, Frozen before, Frozen after, String branch) {
    for (FileScanTask task : tasks(run, after, branch)) {
      String file = task.file().location();
      Mismatch.require(!before.files().containsKey(file), "%s was not rewritten", file);
      Mismatch.require(task.deletes().isEmpty(), "%s still has deletes", file);
    }
  }

  private static void requireOneManifestEach(Frozen after) {
    List<String> groups =
        after.table().currentSnapshot().allManifests(after.table().io()).stream()
            .map(manifest -> groupOf(manifest, after.metadata()))
            .toList();
    List<String> repeated = Mismatch.minus(groups, groups.stream().distinct().toList());
    Mismatch.require(repeated.isEmpty(), "there are still several manifests for %s", repeated);
  }

  /** UUIDs share a manifest only if their halves have the same signs, so that both orders agree. */
  private static String groupOf(ManifestFile manifest, TableMetadata metadata) {
    PartitionSpec spec = metadata.spec(manifest.partitionSpecId());
    StringBuilder group = new StringBuilder(manifest.content() + " of spec " + spec.specId());
    List<PartitionField> fields = spec.fields();
    for (int i = 0; i < fields.size(); i++) {
      ByteBuffer lower = manifest.partitions().get(i).lowerBound();
      if (holdsUuids(fields.get(i), metadata) && lower != null) {
        group.append(
            String.format(", signs of field %d: %b %b", i, lower.get(0) < 0, lower.get(8) < 0));
      }
    }
    return group.toString();
  }

  /** Older schemas count too, since the source column may have been dropped. */
  private static boolean holdsUuids(PartitionField field, TableMetadata metadata) {
    return field.transform().isIdentity()
        && metadata.schemas().stream()
            .anyMatch(schema -> Types.UUIDType.get().equals(schema.findType(field.sourceId())));
  }

  static List<FileScanTask> tasks(Run run, Frozen frozen, String branch) {
    return List.copyOf(run.reader.recall(frozen.table().newScan().useRef(branch)).tasks().values());
  }

  private static List<Long> ids(List<Snapshot> snapshots) {
    return snapshots.stream().map(Snapshot::snapshotId).toList();
  }
}
