package differential;

import java.util.concurrent.ExecutorService;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.data.DeleteFilter;
import org.apache.iceberg.data.DeleteLoader;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.DeleteCounter;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.MoreExecutors;

/** Java's delete filter, which here finds equality columns in all of a table's schemas. */
final class DeletedRows extends DeleteFilter<Record> {
  /** Java polls work on other threads every 10 ms, which is longer than the work takes. */
  static final ExecutorService SAME_THREAD = MoreExecutors.newDirectExecutorService();

  private final FileIO io;
  private final InternalRecordWrapper wrapper;

  DeletedRows(Table table, FileScanTask task, Schema projection) {
    super(
        task.file().location(),
        task.deletes(),
        id -> Schema.indexFields(table.schemas().values()).get(id),
        projection,
        new DeleteCounter(),
        true);
    io = table.io();
    wrapper = new InternalRecordWrapper(requiredSchema().asStruct());
  }

  @Override
  protected StructLike asStructLike(Record record) {
    return wrapper.wrap(record);
  }

  @Override
  protected InputFile getInputFile(String location) {
    return io.newInputFile(location);
  }

  @Override
  protected DeleteLoader newDeleteLoader() {
    return new BaseDeleteLoader(this::loadInputFile, SAME_THREAD);
  }
}
