package io.jfabric.internal.support;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;

/**
 * Equal in processes that share a kernel and some of its namespaces. Immutable.
 *
 * @param isCertain false if /proc hides a part, so that other hosts may have the same value
 */
public record HostId(long value, boolean isCertain) {
  private static final String KERNEL = "sys/kernel/random/boot_id";

  /** This process's host: those that share it have the same IP addresses and loopback. */
  public static final HostId LOCAL = read(KERNEL, "self/ns/net");

  /** Those of this host that can attach this process's System V segments. */
  public static final HostId SHARED_MEMORY = read(KERNEL, "self/ns/net", "self/ns/ipc");

  /** A digest of some bytes, for use as a name. */
  public static long digest(byte[] bytes) {
    UUID digest = UUID.nameUUIDFromBytes(bytes);
    return digest.getMostSignificantBits() ^ digest.getLeastSignificantBits();
  }

  private static HostId read(String... parts) {
    StringBuilder identity = new StringBuilder();
    boolean certain = true;
    for (String part : parts) {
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
