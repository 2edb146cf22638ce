package io.jfabric.internal.support;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;

/**
 * Equal in processes that share a kernel and its network and IPC namespaces. Immutable.
 *
 * @param isCertain false if /proc hides a part, so that other hosts may have the same value
 */
public record HostId(long value, boolean isCertain) {
  /** This process's. */
  public static final HostId LOCAL = read();

  /** A digest of some bytes, for use as a name. */
  public static long digest(byte[] bytes) {
    UUID digest = UUID.nameUUIDFromBytes(bytes);
    return digest.getMostSignificantBits() ^ digest.getLeastSignificantBits();
  }

  private static HostId read() {
    StringBuilder identity = new StringBuilder();
    boolean certain = true;
    for (String part : List.of("sys/kernel/random/boot_id", "self/ns/net", "self/ns/ipc")) {
      Path file = Path.of("/proc", part);
      try {
        identity.append(
            Files.isSymbolicLink(file)
                ? Files.readSymbolicLink(file)
                : Files.readString(file).strip());
      } catch (IOException hidden) {
        certain = false;
      }
    }
    return new HostId(digest(identity.toString().getBytes(StandardCharsets.UTF_8)), certain);
  }
}
