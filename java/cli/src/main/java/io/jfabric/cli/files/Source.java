package io.jfabric.cli.files;

import io.jfabric.cli.shell.Failure;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/**
 * The file to send, as it was when it was opened.
 *
 * @param stamp attributes of which any write changes at least one
 */
public record Source(Path path, FileChannel file, Map<String, Object> stamp)
    implements AutoCloseable {
  /** Opens a regular file, or throws a {@link Failure}. */
  public static Source open(Path path) {
    try {
      Map<String, Object> stamp = stampOf(path);
      if (!Files.isRegularFile(path)) {
        throw Failure.usage(
            Disk.name(path) + " is not a regular file. Pack a folder or a pipe into one first.");
      }
      Source source = new Source(path, FileChannel.open(path), stamp);
      if (source.size() == 0 && source.file.read(ByteBuffer.allocate(1), 0) > 0) {
        source.close();
        throw Failure.usage(Disk.name(path) + " does not tell its size. Copy it to a file first.");
      }
      return source;
    } catch (IOException failed) {
      throw Failure.usage("Cannot read " + Disk.name(path) + ": " + Disk.reason(failed) + ".");
    }
  }

  private static Map<String, Object> stampOf(Path path) throws IOException {
    return Files.readAttributes(path, "unix:size,lastModifiedTime,ctime,ino,mode");
  }

  /** Whether it has been written or replaced since it was opened. */
  public boolean hasChanged() throws IOException {
    return !stampOf(path).equals(stamp);
  }

  /** What a copy takes from it besides the bytes. */
  public Label label() {
    int mode = (Integer) Objects.requireNonNull(stamp.get("mode"));
    return new Label(String.valueOf(path.getFileName()), mode & Label.PERMISSIONS);
  }

  /** In bytes. */
  public long size() {
    return (Long) Objects.requireNonNull(stamp.get("size"));
  }

  /** In nanoseconds since 1970. */
  public long modified() {
    FileTime time = (FileTime) Objects.requireNonNull(stamp.get("lastModifiedTime"));
    return time.to(TimeUnit.NANOSECONDS);
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
