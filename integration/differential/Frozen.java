package differential;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/** A copy of a table at one moment, which Java can still scan after its files have been deleted. */
record Frozen(Table table, TableMetadata metadata, Map<String, byte[]> files) {
  static Frozen of(Path folder, String metadataLocation) throws IOException {
    Map<String, byte[]> files = new HashMap<>();
    try (Stream<Path> paths = Files.find(folder, 99, (path, file) -> file.isRegularFile())) {
      for (Path path : paths.toList()) {
        files.put(LocalFileIO.location(path), Files.readAllBytes(path));
      }
    }
    FileIO io = new Copies(files);
    TableMetadata metadata = TableMetadataParser.read(io, metadataLocation);
    Table table = new BaseTable(new StaticTableOperations(metadata, io, null), Lake.TABLE);
    return new Frozen(table, metadata, files);
  }

  private record Copies(Map<String, byte[]> files) implements FileIO {
    @Override
    public InputFile newInputFile(String location) {
      if (!files.containsKey(location)) {
        throw new NotFoundException("%s is missing", location);
      }
      return new InMemoryInputFile(location, files.get(location));
    }

    /** On S3 Java trusts the length that a manifest or a list gives, so it has to be right. */
    @Override
    public InputFile newInputFile(String location, long length) {
      InputFile file = newInputFile(location);
      long actual = file.getLength();
      Mismatch.require(actual == length, "%s has %d bytes, not %d", location, actual, length);
      return file;
    }

    @Override
    public OutputFile newOutputFile(String location) {
      throw new UnsupportedOperationException("a frozen table is read-only");
    }

    @Override
    public void deleteFile(String location) {
      throw new UnsupportedOperationException("a frozen table is read-only");
    }
  }
}
