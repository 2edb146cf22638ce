package io.jfabric.cli.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.jfabric.cli.shell.Failure;
import io.jfabric.internal.text.Text;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.AccessMode;
import java.nio.file.FileStore;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.UUID;

/**
 * Where a copy goes, by the rules of {@code cp}. A device or a pipe takes the bytes as they come.
 * Otherwise they are collected in a part file, which becomes a new output or is copied into one
 * that exists. Only that keeps the owner, the links and the ACL, which Java cannot even read.
 */
public final class Output {
  private static final int STEP = 1 << 20;

  private static final int LONGEST_NAME = 255;

  private final Path path;
  private final boolean stream;

  /** Whether it is the standard output, to which no result may then be printed. */
  private final boolean standard;

  /** Throws what {@code cp} would refuse the path for. */
  public Output(Path path) throws IOException {
    this.path = path;
    BasicFileAttributes found;
    try {
      found = Files.readAttributes(path, BasicFileAttributes.class);
    } catch (NoSuchFileException absent) {
      if (Files.isSymbolicLink(path)) {
        throw refusal("it is a symbolic link to nothing");
      }
      stream = false;
      standard = false;
      return;
    }
    if (found.isDirectory()) {
      throw refusal("it is a folder");
    }
    path.getFileSystem().provider().checkAccess(path, AccessMode.WRITE);
    stream = !found.isRegularFile();
    standard = isSameAs("/proc/self/fd/1") && !isSameAs("/dev/null");
  }

  /** The path that {@code --output} names. A {@link Path} would forget a last slash. */
  public static Path parse(String flag) {
    Path path = Path.of(flag);
    if (flag.isEmpty() || (flag.endsWith("/") && !Files.isDirectory(path))) {
      throw Failure.usage(
          "--output " + Text.quote(flag) + " is no folder. Name a file or make it.");
    }
    return path;
  }

  /** The path itself, or if that is a folder, the source's name in it. */
  public static Path resolve(Path given, Label source) {
    try {
      return Files.isDirectory(given) ? given.resolve(source.name()) : given;
    } catch (InvalidPathException notInThisLocale) {
      throw Failure.running(
          "This locale cannot spell " + Text.quote(source.name()) + ". Name a file in --output.",
          notInThisLocale);
    }
  }

  /** As it was named. */
  public Path path() {
    return path;
  }

  /** Whether it is a device or a pipe. */
  public boolean isStream() {
    return stream;
  }

  /** Whether it is this process's standard output. */
  public boolean isStandardOutput() {
    return standard;
  }

  /** Opens a device or a pipe. A pipe makes it wait for a reader. */
  public FileChannel openStream() throws IOException {
    return FileChannel.open(path, WRITE);
  }

  /**
   * The name of a working file, the same in each run: beside the file that the path leads to, or in
   * the temporary folder if only the file may be written.
   */
  public Path workingFile(String suffix) throws IOException {
    Path given = path.toAbsolutePath();
    Path file = Files.exists(given) ? given.toRealPath() : given;
    // An earlier release kept them beside a symbolic link.
    Path besideLink = Path.of(given + suffix);
    if (Files.isSymbolicLink(given) && Files.exists(besideLink, NOFOLLOW_LINKS)) {
      return besideLink;
    }
    Path folder = file.resolveSibling(".");
    if (Files.exists(file) && !Files.isWritable(folder)) {
      String owner = System.getProperty("user.name");
      return Path.of(System.getProperty("java.io.tmpdir"), digest(owner + file) + suffix);
    }
    String name = String.valueOf(file.getFileName());
    boolean fits = (name + suffix).getBytes(UTF_8).length <= LONGEST_NAME;
    return file.resolveSibling((fits ? name : digest(name)) + suffix);
  }

  /**
   * Fails before the transfer, so that a file that exists is not lost to a full disk after it.
   *
   * @param missing of the whole size, what the part file lacks
   */
  public void checkRoom(Path part, long missing, long size) throws IOException {
    if (!Files.exists(path)) {
      checkRoom(part, missing);
      return;
    }
    long growth = Math.max(0, size - Files.size(path));
    boolean oneDisk =
        Files.getAttribute(part, "unix:dev").equals(Files.getAttribute(path, "unix:dev"));
    checkRoom(part, oneDisk ? missing + Math.min(growth, Long.MAX_VALUE - missing) : missing);
    checkRoom(path, growth);
  }

  /**
   * Makes the output hold the bytes of a whole part file, durably. The caller then deletes that.
   *
   * @param meanwhile runs between the steps of a long copy
   */
  public void commit(Path part, FileChannel bytes, Label source, Runnable meanwhile)
      throws IOException {
    bytes.force(true);
    if (Files.exists(path, NOFOLLOW_LINKS)) {
      overwrite(bytes, meanwhile);
      return;
    }
    PrivateFile.disclose(part, source.permissions());
    Files.move(part, path, StandardCopyOption.ATOMIC_MOVE);
    Path folder = path.toAbsolutePath().resolveSibling(".");
    if (Files.isReadable(folder)) {
      try (FileChannel entries = FileChannel.open(folder, READ)) {
        entries.force(true);
      }
    }
  }

  private void overwrite(FileChannel bytes, Runnable meanwhile) throws IOException {
    long size = bytes.size();
    ByteBuffer step = ByteBuffer.allocateDirect(STEP);
    boolean regular = Files.isRegularFile(path);
    boolean same = regular && holds(bytes, step, meanwhile);
    if (same && !Files.isWritable(path)) {
      return; // Another rank has just made it, from a source that is read-only.
    }
    try (FileChannel out = FileChannel.open(path, WRITE)) {
      // The output may be the source itself, which must not be cut short even for a moment.
      if (regular && !same) {
        out.truncate(0);
      }
      for (long at = 0; at < size; at += STEP) {
        Disk.append(out, Disk.read(bytes, at, step, (int) Math.min(STEP, size - at)));
        meanwhile.run();
      }
      if (regular) {
        out.force(true);
      }
    }
  }

  private boolean holds(FileChannel bytes, ByteBuffer step, Runnable meanwhile) throws IOException {
    long size = bytes.size();
    if (!Files.isReadable(path) || Files.size(path) != size) {
      return false;
    }
    ByteBuffer theirs = ByteBuffer.allocateDirect(STEP);
    try (FileChannel old = FileChannel.open(path, READ)) {
      for (long at = 0; at < size; at += STEP) {
        int length = (int) Math.min(STEP, size - at);
        if (!Disk.read(bytes, at, step, length).equals(Disk.read(old, at, theirs, length))) {
          return false;
        }
        meanwhile.run();
      }
      return true;
    } catch (EOFException cutByAnotherRank) {
      return false;
    }
  }

  private boolean isSameAs(String other) throws IOException {
    return Files.exists(Path.of(other)) && Files.isSameFile(path, Path.of(other));
  }

  private IOException refusal(String reason) {
    return new FileSystemException(path.toString(), null, reason);
  }

  private static void checkRoom(Path file, long bytes) throws IOException {
    FileStore store = Files.getFileStore(file);
    long room = store.getUnallocatedSpace();
    if (store.getTotalSpace() > 0 && room < bytes) {
      throw new IOException(
          "the disk is too full, with %s bytes free for %s more of %s"
              .formatted(room, bytes, Disk.name(file)));
    }
  }

  private static String digest(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString();
  }
}
