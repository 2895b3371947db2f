package differential;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;

/** Small local files, read and written whole. Hadoop's file system would fork chmod for each. */
public final class LocalFileIO implements FileIO {
  private static final long serialVersionUID = 1;
  private static final String SCHEME = "file://";

  static String location(Path path) {
    return SCHEME + path;
  }

  static Path path(String location) {
    Mismatch.require(location.startsWith(SCHEME), "%s lacks the table's scheme", location);
    return Path.of(location.substring(SCHEME.length()));
  }

  @Override
  public InputFile newInputFile(String location) {
    try {
      return new InMemoryInputFile(location, Files.readAllBytes(path(location)));
    } catch (NoSuchFileException e) {
      throw new NotFoundException(e, "%s is missing", location);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public OutputFile newOutputFile(String location) {
    return new Output(location);
  }

  @Override
  public void deleteFile(String location) {
    try {
      Files.deleteIfExists(path(location));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private record Output(String location) implements OutputFile {
    @Override
    public PositionOutputStream create() {
      return new Buffer(path(location));
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
      return create();
    }

    @Override
    public InputFile toInputFile() {
      return new LocalFileIO().newInputFile(location);
    }
  }

  private static final class Buffer extends PositionOutputStream {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final Path path;

    Buffer(Path path) {
      this.path = path;
    }

    @Override
    public long getPos() {
      return bytes.size();
    }

    @Override
    public void write(int value) {
      bytes.write(value);
    }

    @Override
    public void write(byte[] values, int offset, int length) {
      bytes.write(values, offset, length);
    }

    @Override
    public void close() throws IOException {
      Files.createDirectories(path.getParent());
      Files.write(path, bytes.toByteArray());
    }
  }
}
