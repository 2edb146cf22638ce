package io.jfabric.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The memory limit of a process's control group. The JDK tells it only through jdk.management,
 * which a runtime may lack, and JDK 17 misses a v2 limit on a parent group, as a systemd slice has.
 * Thread-safe.
 */
final class Cgroups {
  private static final long NONE = Long.MAX_VALUE;

  /** A line of mountinfo: the group that is mounted, where, the type, and its options. */
  private static final Pattern MOUNT =
      Pattern.compile("(?:\\S+ ){3}(\\S+) (\\S+) .* - (cgroup2?) \\S* (\\S+)");

  private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-7]{3})");

  private Cgroups() {}

  /**
   * The lowest limit of the group and those above it; {@link Long#MAX_VALUE} if none is seen.
   *
   * @param process its folder in /proc
   */
  static long memoryLimit(Path process) {
    List<String> groups = lines(process.resolve("cgroup"));
    long limit = NONE;
    for (String line : lines(process.resolve("mountinfo"))) {
      Matcher mount = MOUNT.matcher(line);
      if (mount.matches()) {
        for (String group : groups) {
          limit = Math.min(limit, limitIn(mount, group.split(":", 3)));
        }
      }
    }
    return limit;
  }

  /** A group is its hierarchy's number, the controllers (none in v2), and its path. */
  private static long limitIn(Matcher mount, String[] group) {
    boolean v2 = "cgroup2".equals(mount.group(3));
    if (group.length < 3
        || !(v2 ? group[1].isEmpty() : hasMemory(group[1]) && hasMemory(mount.group(4)))) {
      return NONE;
    }
    try {
      Path mounted = Path.of(unescape(mount.group(1)));
      Path top = Path.of(unescape(mount.group(2)));
      Path own = Path.of(group[2]);
      if (!own.startsWith(mounted)) {
        return NONE;
      }
      long limit = NONE;
      for (Path folder = top.resolve(mounted.relativize(own));
          folder != null && folder.startsWith(top);
          folder = folder.getParent()) {
        limit = Math.min(limit, v2 ? number(folder.resolve("memory.max"), "") : limitOfV1(folder));
      }
      return limit;
    } catch (InvalidPathException notInThisLocale) {
      return NONE;
    }
  }

  /** The statistics tell of groups above the mounted one too. */
  private static long limitOfV1(Path folder) {
    return Math.min(
        number(folder.resolve("memory.limit_in_bytes"), ""),
        number(folder.resolve("memory.stat"), "hierarchical_memory_limit "));
  }

  /** For no limit, v2 writes "max" and v1 a number of 19 digits. */
  private static long number(Path file, String label) {
    for (String line : lines(file)) {
      if (line.startsWith(label) && line.substring(label.length()).matches("\\d{1,18}")) {
        return Long.parseLong(line.substring(label.length()));
      }
    }
    return NONE;
  }

  private static boolean hasMemory(String withCommas) {
    return ("," + withCommas + ",").contains(",memory,");
  }

  private static String unescape(String path) {
    return OCTAL_ESCAPE
        .matcher(path)
        .replaceAll(
            code ->
                Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 8))));
  }

  private static List<String> lines(Path file) {
    try {
      return Files.readAllLines(file, ISO_8859_1);
    } catch (IOException absent) {
      return List.of();
    }
  }
}
