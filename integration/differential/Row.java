package differential;

import org.apache.iceberg.data.Record;

/** A row as Java read it. It has a row id and a last update only from format version 3 on. */
record Row(
    Record values,
    String text,
    String partition,
    String file,
    long position,
    Long rowId,
    Long lastUpdated) {

  long id() {
    return (Long) values.getField(Columns.ID);
  }
}
