package io.jfabric.cli.files;

import io.jfabric.internal.text.Text;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Whole reads and writes, and words for their failures. */
public final class Disk {
  private Disk() {}

  /** Fills the start of a buffer, and leaves it ready to be read. */
  public static ByteBuffer read(FileChannel file, long position, ByteBuffer buffer, int length)
      throws IOException {
    buffer.clear().limit(length);
    while (buffer.hasRemaining()) {
      if (file.read(buffer, position + buffer.position()) < 0) {
        throw new EOFException("it ends early");
      }
    }
    return buffer.flip();
  }

  /** Writes a buffer from its start to its limit. */
  public static void write(FileChannel file, long position, ByteBuffer buffer) throws IOException {
    buffer.rewind();
    while (buffer.hasRemaining()) {
      file.write(buffer, position + buffer.position());
    }
  }

  /** A path, for a message. */
  public static String name(Path file) {
    return Text.quote(file.toString());
  }

  /** Writes what remains of a buffer where the file stands, which a pipe allows too. */
  public static void append(FileChannel file, ByteBuffer buffer) throws IOException {
    while (buffer.hasRemaining()) {
      file.write(buffer);
    }
  }

  /** Keeps other processes from a file until it is closed; false if one has it. */
  public static boolean tryLock(FileChannel file) throws IOException {
    try {
      return file.tryLock() != null;
    } catch (OverlappingFileLockException inThisProcess) {
      return false;
    }
  }

  /** The end of a sentence, without its full stop. */
  public static String reason(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "no such file or folder";
    }
    if (failure instanceof AccessDeniedException) {
      return "permission denied";
    }
    return failure instanceof FileSystemException system && system.getReason() != null
        ? system.getReason()
        : String.valueOf(failure.getMessage());
  }
}
