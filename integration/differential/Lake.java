package differential;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.metrics.MetricsReport;
import org.apache.iceberg.metrics.MetricsReporter;

/** A folder with a JDBC catalog on SQLite, and its one table. */
final class Lake implements AutoCloseable {
  static final String TABLE = "db.t";

  final Path folder;
  private final JdbcCatalog catalog = new JdbcCatalog();

  /** Empties the folder first. */
  Lake(Path folder) throws IOException {
    this.folder = folder;
    remove(folder);
    Files.createDirectories(folder);
    catalog.initialize(
        "default",
        Map.of(
            "uri", "jdbc:sqlite:" + database(),
            "warehouse", LocalFileIO.location(warehouse()),
            "io-impl", LocalFileIO.class.getName(),
            "metrics-reporter-impl", Unreported.class.getName()));
  }

  Path database() {
    return folder.resolve("catalog.db");
  }

  Path warehouse() {
    return folder.resolve("warehouse");
  }

  Table create(Schema schema, PartitionSpec spec, Map<String, String> properties) {
    return catalog.createTable(TableIdentifier.parse(TABLE), schema, spec, properties);
  }

  Table load() {
    return catalog.loadTable(TableIdentifier.parse(TABLE));
  }

  /** Fails at once on bad metadata, which the catalog would try again for a minute and a half. */
  Frozen freeze() throws IOException, SQLException {
    String query = "SELECT metadata_location FROM iceberg_tables";
    try (Connection connection = DriverManager.getConnection("jdbc:sqlite:" + database());
        ResultSet result = connection.createStatement().executeQuery(query)) {
      Mismatch.require(result.next(), "the catalog has no table");
      return Frozen.of(warehouse(), result.getString(1));
    }
  }

  @Override
  public void close() {
    catalog.close();
  }

  static void remove(Path folder) throws IOException {
    if (!Files.exists(folder)) {
      return;
    }
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    }
  }

  /** Drops Java's reports of scans and commits. */
  public static final class Unreported implements MetricsReporter {
    @Override
    public void report(MetricsReport report) {}
  }
}
