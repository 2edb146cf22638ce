package io.jfabric.cli.files;

import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A source's name, for a copy in a folder, and its permission bits, for a copy that is new. */
public record Label(String name, int mode) {
  static final int PERMISSIONS = 0777;

  /** Reads a peer's {@link #toText}; null unless it holds one name that stays in its folder. */
  public static @Nullable Label parse(String text) {
    return text.matches("[0-7]{3} [^/\\x00]+") && !text.matches("... \\.\\.?")
        ? new Label(text.substring(4), Integer.parseInt(text, 0, 3, 8))
        : null;
  }

  /** As in {@code 644 model.bin}. */
  public String toText() {
    return "%03o %s".formatted(mode, name);
  }

  Set<PosixFilePermission> permissions() {
    StringBuilder letters = new StringBuilder("rwxrwxrwx");
    for (int at = 0; at < letters.length(); at++) {
      if ((mode & (0400 >> at)) == 0) {
        letters.setCharAt(at, '-');
      }
    }
    return PosixFilePermissions.fromString(letters.toString());
  }
}
