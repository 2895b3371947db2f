package differential;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;

/** All rows of a snapshot, in the order of their ids, and its data files by location. */
record Contents(Schema schema, List<Row> rows, Map<String, FileScanTask> tasks) {
  List<String> texts() {
    return rows.stream().map(Row::text).toList();
  }

  FileScanTask taskOf(Row row) {
    return tasks.get(row.file());
  }

  /** The rows whose files Java can change without harm. */
  List<Row> changeableRows() {
    return rows.stream().filter(row -> !Specs.lostSource(taskOf(row).spec())).toList();
  }

  /** No two rows share a row id, and those that had one keep it, with their last update. */
  void requireLineageOf(Contents earlier) {
    Map<Long, Row> before = new HashMap<>();
    earlier.rows.forEach(row -> before.put(row.id(), row));
    Set<Long> taken = new HashSet<>();
    for (Row row : rows) {
      boolean unique = row.rowId() == null || taken.add(row.rowId());
      Mismatch.require(unique, "two rows have the _row_id %d", row.rowId());

      Row old = before.get(row.id());
      if (old != null && old.rowId() != null) {
        requireKept("_row_id", row, old.rowId(), row.rowId());
        requireKept("_last_updated_sequence_number", row, old.lastUpdated(), row.lastUpdated());
      }
    }
  }

  private static void requireKept(String column, Row row, Long was, Long is) {
    Mismatch.require(
        Objects.equals(was, is), "the %s of row %d was %d, and is %d", column, row.id(), was, is);
  }
}
