package differential;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.ExpireSnapshots;
import org.apache.iceberg.GenericBlobMetadata;
import org.apache.iceberg.GenericStatisticsFile;
import org.apache.iceberg.ManageSnapshots;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionStatisticsFile;
import org.apache.iceberg.PartitionStatsHandler;
import org.apache.iceberg.Partitioning;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.puffin.Blob;
import org.apache.iceberg.puffin.Puffin;
import org.apache.iceberg.puffin.PuffinWriter;
import org.apache.iceberg.puffin.StandardBlobTypes;

/** Java's steps that change no row: refs, statistics, and its own maintenance. */
final class Upkeep {
  private static final long YEAR_MS = 365L * 24 * 60 * 60 * 1000;

  private Upkeep() {}

  static void tag(Run run, Dice dice) {
    String name = "tag-é" + run.nextNumber();
    run.note("create the tag %s", name);
    ManageSnapshots refs = run.table.manageSnapshots();
    refs.createTag(name, run.table.snapshot(run.anyBranch(dice)).snapshotId());
    if (dice.percent(30)) {
      refs.setMaxRefAgeMs(name, dice.oneOf(YEAR_MS, Long.MAX_VALUE));
    }
    refs.commit();
  }

  static void branch(Run run, Dice dice) {
    String name = "branch" + run.nextNumber();
    run.note("create the branch %s", name);
    ManageSnapshots refs = run.table.manageSnapshots().createBranch(name);
    if (dice.percent(30)) {
      refs.setMinSnapshotsToKeep(name, 2);
    }
    if (dice.percent(15)) {
      refs.setMaxSnapshotAgeMs(name, YEAR_MS);
    }
    refs.commit();
  }

  static void statistics(Run run, Dice dice) throws IOException {
    Table table = run.table;
    Snapshot head = table.currentSnapshot();
    Map<String, String> properties = dice.percent(50) ? Map.of("ndv", "7") : Map.of();
    run.note("write statistics with the properties %s", properties);
    String location = table.location() + "/metadata/java-" + run.nextNumber() + ".stats";
    PuffinWriter writer = Puffin.write(table.io().newOutputFile(location)).build();
    try (writer) {
      writer.add(
          new Blob(
              StandardBlobTypes.APACHE_DATASKETCHES_THETA_V1,
              List.of(table.schema().findField(Columns.ID).fieldId()),
              head.snapshotId(),
              head.sequenceNumber(),
              ByteBuffer.wrap(dice.bytes(8)),
              null,
              properties));
    }
    GenericStatisticsFile file =
        new GenericStatisticsFile(
            head.snapshotId(),
            location,
            writer.fileSize(),
            writer.footerSize(),
            GenericBlobMetadata.from(writer.writtenBlobsMetadata()));
    table.updateStatistics().setStatistics(file).commit();
  }

  static void partitionStatistics(Run run, Dice dice) throws IOException {
    if (!Partitioning.isPartitioned(run.table)) {
      return;
    }
    run.note("compute partition statistics");
    PartitionStatisticsFile file = PartitionStatsHandler.computeAndWriteStatsFile(run.table);
    if (file != null) {
      run.table.updatePartitionStatistics().setPartitionStatistics(file).commit();
    }
  }

  static void rewriteManifests(Run run, Dice dice) {
    run.note("rewrite manifests");
    Contents before = run.head(Run.MAIN);
    Map<Integer, PartitionSpec> specs = run.table.specs();
    boolean hasDeletes = !run.table.currentSnapshot().deleteManifests(run.table.io()).isEmpty();
    run.table
        .rewriteManifests()
        .clusterBy(file -> "all")
        .rewriteIf(
            manifest -> !hasDeletes || !Specs.lostSource(specs.get(manifest.partitionSpecId())))
        .scanManifestsWith(DeletedRows.SAME_THREAD)
        .commit();
    run.expect(Run.MAIN, before, row -> false, List.of());
  }

  static void expire(Run run, Dice dice) {
    int retained = dice.between(1, 2);
    run.note("expire all but %d snapshots", retained);
    ExpireSnapshots expiry =
        run.table
            .expireSnapshots()
            .expireOlderThan(Long.MAX_VALUE)
            .retainLast(retained)
            .planWith(DeletedRows.SAME_THREAD)
            .executeDeleteWith(DeletedRows.SAME_THREAD);
    if (run.version() >= 3) {
      // Unless it is given ids, Java deletes a Puffin file with the first of its vectors to go.
      expiry.apply().forEach(snapshot -> expiry.expireSnapshotId(snapshot.snapshotId()));
    }
    run.keepingRows(expiry::commit);
  }
}
