package differential;

import java.util.Map;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.data.GenericFileWriterFactory;

/** Chooses between Parquet and Avro for Java's files, and checks the choice for sinter's. */
final class Formats {
  static final String DATA = "write.format.default";
  static final String DELETES = "write.delete.format.default";

  private Formats() {}

  /** Only Parquet is copied, so seeds with many pages, and half of those in bulk, have no Avro. */
  static boolean allowsAvro(long seed) {
    if (History.isPaged(seed)) {
      return false;
    }
    return !History.isBulk(seed) || seed / 100 % 2 == 1;
  }

  /** As a writer's option does, this overrides the table's format. Some seeds mix the two. */
  static FileFormat draw(Run run) {
    int share = allowsAvro(run.seed) ? new Dice(run.seed, -1).oneOf(0, 0, 50, 50, 100) : 0;
    return new Dice(run.seed, -2, run.nextFile()).percent(share)
        ? FileFormat.AVRO
        : FileFormat.PARQUET;
  }

  static GenericFileWriterFactory.Builder writers(Run run, FileFormat format) {
    run.totals.add("files that Java wrote as " + format, 1);
    return new GenericFileWriterFactory.Builder(run.table)
        .dataFileFormat(format)
        .deleteFileFormat(format);
  }

  /** Requires that a new file of sinter's is in the format that the table asks for. */
  static void requireTables(Map<String, String> properties, ContentFile<?> file, Totals totals) {
    if (file.format() == FileFormat.PUFFIN) {
      return;
    }
    boolean data = file.content() == FileContent.DATA;
    String name = properties.getOrDefault(DATA, "parquet");
    FileFormat wanted = FileFormat.fromString(data ? name : properties.getOrDefault(DELETES, name));
    Mismatch.require(
        file.format() == wanted && FileFormat.fromFileName(file.location()) == wanted,
        "%s is listed as %s, and the table asks for %s",
        file.location(),
        file.format(),
        wanted);
    totals.add((data ? "data" : "delete") + " files that sinter wrote as " + wanted, 1);
  }
}
