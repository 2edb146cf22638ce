package io.jfabric.cli.files;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.jfabric.cli.shell.Failure;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/** Working files that only their user can open, at names that another user may have taken first. */
public final class PrivateFile {
  private static final Set<PosixFilePermission> PRIVATE =
      PosixFilePermissions.fromString("rw-------");

  private PrivateFile() {}

  /** Makes the file, or opens the one that an earlier run of this user has left. */
  public static FileChannel open(Path file) throws IOException {
    try {
      return FileChannel.open(
          file, Set.of(CREATE_NEW, READ, WRITE), PosixFilePermissions.asFileAttribute(PRIVATE));
    } catch (FileAlreadyExistsException earlier) {
      PosixFileAttributes found = view(file).readAttributes();
      PosixFileAttributes ours = ofNewFileBeside(file, PRIVATE);
      if (!found.isRegularFile()
          || !found.owner().equals(ours.owner())
          || (Integer) Files.getAttribute(file, "unix:nlink", NOFOLLOW_LINKS) > 1) {
        throw Failure.running(
            Disk.name(file) + " is a link, or no file that this user has left. Remove it first.",
            earlier);
      }
      setPermissions(file, ours.permissions());
      return FileChannel.open(file, READ, WRITE, NOFOLLOW_LINKS);
    }
  }

  /** Gives it the mode that it would have if it had been made with these permissions. */
  static void disclose(Path file, Set<PosixFilePermission> wanted) throws IOException {
    setPermissions(file, ofNewFileBeside(file, wanted).permissions());
  }

  /** Only a try tells what the umask, a default ACL or a mount's fixed owner make of a file. */
  private static PosixFileAttributes ofNewFileBeside(Path file, Set<PosixFilePermission> wanted)
      throws IOException {
    Path probe =
        Files.createTempFile(
            file.toAbsolutePath().getParent(),
            ".jfabric",
            null,
            PosixFilePermissions.asFileAttribute(wanted));
    try {
      return view(probe).readAttributes();
    } finally {
      Files.delete(probe);
    }
  }

  /** A file system without modes refuses every chmod, so none is made without need. */
  private static void setPermissions(Path file, Set<PosixFilePermission> wanted)
      throws IOException {
    if (!view(file).readAttributes().permissions().equals(wanted)) {
      view(file).setPermissions(wanted);
    }
  }

  private static PosixFileAttributeView view(Path file) {
    return Files.getFileAttributeView(file, PosixFileAttributeView.class, NOFOLLOW_LINKS);
  }
}
