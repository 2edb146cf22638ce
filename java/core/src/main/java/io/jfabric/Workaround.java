package io.jfabric;

import java.util.Set;

/**
 * A group of workarounds that redirect calls inside libfabric or UCX. It is installed wholly or not
 * at all, when the first transport that needs it opens, and then stays for the life of the process.
 * Immutable; holds no native memory.
 *
 * @param name such as {@code tcp}
 * @param offReason why the transport runs without it, and the remedy; empty if it is active
 * @param enables the capabilities that are absent without it
 */
public record Workaround(String name, String offReason, Set<Capability> enables) {
  /** Copies the set. */
  public Workaround {
    enables = Set.copyOf(enables);
  }

  /** Whether a fabric on the transport uses it. */
  public boolean isActive() {
    return offReason.isEmpty();
  }
}
