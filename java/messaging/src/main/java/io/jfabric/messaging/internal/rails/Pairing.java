package io.jfabric.messaging.internal.rails;

import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Decides which rail of one messenger talks to which of another; both decide alike. Thread-safe.
 */
public final class Pairing {
  private static final String SHARED = "memory:";
  private static final String LOOPBACK = "loopback:";

  /** A later tier is tried only if the earlier ones do not connect. */
  public enum Tier {
    SHARED_MEMORY,
    SAME_NETWORK,
    ROUTED
  }

  /** Two rails, by their places in the two addresses. Immutable. */
  public record Pair(int mine, int theirs, Tier tier) {}

  private Pairing() {}

  /** Pairs each rail at most once, earliest tier first. */
  public static List<Pair> of(MessengerAddress mine, MessengerAddress theirs) {
    List<Integer> myRest = byNetwork(mine);
    List<Integer> theirRest = byNetwork(theirs);
    List<Pair> pairs = new ArrayList<>();
    for (Tier tier : Tier.values()) {
      for (Integer me : List.copyOf(myRest)) {
        for (Integer them : theirRest) {
          if (fits(mine.rails().get(me), theirs.rails().get(them), tier, mine, theirs)) {
            pairs.add(new Pair(me, them, tier));
            myRest.remove(me);
            theirRest.remove(them);
            break;
          }
        }
      }
    }
    return pairs;
  }

  static String localNetwork(boolean sharedMemory, long host) {
    return (sharedMemory ? SHARED : LOOPBACK) + Long.toHexString(host);
  }

  static boolean isLocal(String network) {
    return network.startsWith(SHARED) || network.startsWith(LOOPBACK);
  }

  private static boolean fits(
      MessengerAddress.Entry me,
      MessengerAddress.Entry them,
      Tier tier,
      MessengerAddress mine,
      MessengerAddress theirs) {
    if (!me.transport().equals(them.transport())) {
      return false;
    }
    boolean sameNetwork = me.network().equals(them.network());
    // Many hosts have a private bridge with one and the same address, which leads to no other.
    boolean twins =
        mine.host() != theirs.host()
            && !me.network().startsWith("rdma:")
            && !Collections.disjoint(me.addresses(), them.addresses());
    return switch (tier) {
      case SHARED_MEMORY -> sameNetwork && me.network().startsWith(SHARED);
      case SAME_NETWORK -> sameNetwork && !twins;
      case ROUTED -> !sameNetwork && !isLocal(me.network()) && !isLocal(them.network());
    };
  }

  private static List<Integer> byNetwork(MessengerAddress address) {
    return new ArrayList<>(
        IntStream.range(0, address.rails().size())
            .boxed()
            .sorted(Comparator.comparing(index -> address.rails().get(index).network()))
            .toList());
  }
}
