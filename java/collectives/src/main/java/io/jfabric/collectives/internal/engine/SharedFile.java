package io.jfabric.collectives.internal.engine;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.internal.local.ProcessLocation;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.System.Logger.Level;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;

/**
 * Files in shared memory that only their user can open. Beside each, a symbolic link names the
 * process that made it, so that others can remove what a killed one has left. Thread-safe.
 */
final class SharedFile {
  private static final Path FOLDER = Path.of("/dev/shm");
  private static final String PREFIX = "jfabric-group-";
  private static final String MAKER = ".maker";
  private static final int ZEROS = 1 << 16;

  /** A name is needed for moments. This age stands for a death in another PID namespace. */
  private static final Duration ABANDONED = Duration.ofDays(1);

  private SharedFile() {}

  /** Equal in the processes of a host that can open each other's files; empty if unknown. */
  static String scope() {
    try {
      Object folder = Files.readAttributes(FOLDER, BasicFileAttributes.class).fileKey();
      Object user = Files.getAttribute(Path.of("/proc/self"), "unix:uid");
      return ProcessLocation.HERE.host() + " " + folder + " " + user;
    } catch (IOException absent) {
      return "";
    }
  }

  static Path path(long name) {
    return FOLDER.resolve(PREFIX + HexFormat.of().toHexDigits(name));
  }

  /** Whether a file that only adds speed may be made: half of the room is left to the others. */
  static boolean hasRoomToSpare(long length) {
    File folder = FOLDER.toFile();
    return folder.getUsableSpace() - length >= folder.getTotalSpace() / 2;
  }

  /** It writes every page: touching one that a full file system lacks would kill the process. */
  static Region create(Fabric fabric, long name, long length) {
    Path file = path(name);
    try {
      Files.createSymbolicLink(makerOf(file), thisProcess());
      Files.createFile(
          file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
      try (OutputStream out = Files.newOutputStream(file, StandardOpenOption.WRITE)) {
        byte[] zeros = new byte[ZEROS];
        for (long left = length; left > 0; left -= ZEROS) {
          out.write(zeros, 0, (int) Math.min(left, ZEROS));
        }
      }
      return fabric.map(file, Access.READ_WRITE);
    } catch (IOException | FabricException failed) {
      delete(name);
      throw new FabricException(
          "Cannot keep %s in /dev/shm: %s.".formatted(Units.size(length), failed.getMessage()),
          "",
          0,
          failed);
    }
  }

  /** Makes a file that one other rank will {@link #attach}. */
  static Region create(Fabric fabric, long name, long length, long magic) {
    Region memory = create(fabric, name, length);
    memory.putLongRelease(0, magic);
    return memory;
  }

  /** Maps a file of at least some length that starts with the magic, and deletes its name. */
  static Region attach(Fabric fabric, long name, long length, long magic) {
    // Even for a reader: on RDMA a read-only mapping may be a copy, which misses later writes.
    Region memory = fabric.map(path(name), Access.READ_WRITE);
    if (memory.length() < length || memory.getLongAcquire(0) != magic) {
      memory.close();
      throw new FabricException("The file is of another kind or version.");
    }
    delete(name);
    return memory;
  }

  static void delete(long name) {
    try {
      Files.deleteIfExists(path(name));
      Files.deleteIfExists(makerOf(path(name)));
    } catch (IOException stays) {
      World.LOG.log(Level.DEBUG, "Cannot delete a file in /dev/shm.", stays);
    }
  }

  /** Deletes the files whose makers are dead. */
  static void removeOrphans() {
    String makers = PREFIX + "[0-9a-f]".repeat(16) + MAKER;
    try (DirectoryStream<Path> links = Files.newDirectoryStream(FOLDER, makers)) {
      for (Path link : links) {
        if (isOrphan(link)) {
          String name = String.valueOf(link.getFileName());
          delete(HexFormat.fromHexDigitsToLong(name, PREFIX.length(), PREFIX.length() + 16));
        }
      }
    } catch (IOException | DirectoryIteratorException unreadable) {
      World.LOG.log(Level.DEBUG, "Cannot list /dev/shm.", unreadable);
    }
  }

  private static boolean isOrphan(Path link) {
    try {
      Path maker = Files.readSymbolicLink(link);
      if (maker.getNameCount() == 2 && maker.startsWith(thisProcess().getName(0))) {
        return Files.notExists(Path.of("/proc").resolve(maker.getName(1)));
      }
      Instant made = Files.getLastModifiedTime(link, LinkOption.NOFOLLOW_LINKS).toInstant();
      return made.plus(ABANDONED).isBefore(Instant.now());
    } catch (IOException goneMeanwhile) {
      return false;
    }
  }

  private static Path makerOf(Path file) {
    return Path.of(file + MAKER);
  }

  /** Its PID namespace and its number, as in {@code pid:[4026531836]/1234}. */
  private static Path thisProcess() throws IOException {
    return Files.readSymbolicLink(Path.of("/proc/self/ns/pid"))
        .resolve(Files.readSymbolicLink(Path.of("/proc/self")));
  }
}
