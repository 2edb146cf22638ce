package io.jfabric.collectives.internal.join;

import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Text;
import java.net.InetSocketAddress;

/** A process's rank, the group's size, and where the ranks meet. Immutable. */
public record JoinSpec(int rank, int size, String rendezvous) {
  /** The largest group. */
  public static final int MOST_RANKS = 1 << 16;

  /** Refuses what cannot be. */
  public JoinSpec {
    if (size < 1 || size > MOST_RANKS || rank < 0 || rank >= size) {
      throw new IllegalArgumentException(
          "There is no rank %s in a group of %s. Ranks count from 0, and a group has 1 to %s."
              .formatted(rank, size, MOST_RANKS));
    }
    if (size > 1 && !rendezvous.startsWith(Rendezvous.FILE)) {
      InetSocketAddress address = SocketAddresses.parse(rendezvous);
      if (!address.isUnresolved() || address.getPort() == 0) {
        throw new IllegalArgumentException(
            "The rendezvous %s needs rank 0's host, and a port.".formatted(Text.quote(rendezvous)));
      }
    }
  }
}
