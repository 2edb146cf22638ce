package io.jfabric.collectives;

/** A snapshot of one rank's counters in a group. Immutable. */
public interface GroupStats {
  /** The ranks that this one has talked to, in all groups on its messenger. */
  int connections();

  /** The bytes of collectives that came from other hosts. */
  long bytesFromOtherHosts();

  /** The bytes of collectives that came from ranks on this host. */
  long bytesFromThisHost();

  /**
   * Of those, the bytes that were copied straight from the other rank's buffer or staging buffer.
   */
  long bytesCopiedDirectly();

  /** How many collectives had to wait for their turn; see {@link GroupOptions#BROADCAST_BANKS}. */
  long bankWaits();
}
