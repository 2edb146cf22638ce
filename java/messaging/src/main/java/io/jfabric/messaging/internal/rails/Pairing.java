package io.jfabric.messaging.internal.rails;

import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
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
    List<Integer> myRest = usable(mine, theirs);
    List<Integer> theirRest = usable(theirs, mine);
    List<Pair> pairs = new ArrayList<>();
    for (Tier tier : Tier.values()) {
      for (Integer me : List.copyOf(myRest)) {
        for (Integer them : theirRest) {
          if (fits(mine.rails().get(me), theirs.rails().get(them), tier)) {
            pairs.add(new Pair(me, them, tier));
            myRest.remove(me);
            theirRest.remove(them);
            break;
          }
        }
      }
    }
    pairs.sort(
        Comparator.comparing(Pair::tier)
            .thenComparing(pair -> mine.rails().get(pair.mine).network()));
    return pairs;
  }

  static String localNetwork(boolean sharedMemory, long host) {
    return (sharedMemory ? SHARED : LOOPBACK) + Long.toHexString(host);
  }

  private static boolean isLocal(String network) {
    return network.startsWith(SHARED) || network.startsWith(LOOPBACK);
  }

  private static boolean fits(MessengerAddress.Entry me, MessengerAddress.Entry them, Tier tier) {
    if (!me.transport().equals(them.transport())) {
      return false;
    }
    boolean sameNetwork = me.network().equals(them.network());
    return switch (tier) {
      case SHARED_MEMORY -> sameNetwork && me.network().startsWith(SHARED);
      case SAME_NETWORK -> sameNetwork;
      case ROUTED ->
          !sameNetwork
              && !isLocal(me.network())
              && !isLocal(them.network())
              && sharesFamily(me, them);
    };
  }

  private static boolean sharesFamily(MessengerAddress.Entry me, MessengerAddress.Entry them) {
    return me.addresses().stream()
        .anyMatch(own -> them.addresses().stream().anyMatch(own.getClass()::isInstance));
  }

  /** One side's rails, best first as it lists them. */
  private static List<Integer> usable(MessengerAddress side, MessengerAddress other) {
    return IntStream.range(0, side.rails().size())
        .filter(index -> side.host() == other.host() || !hasTwin(side.rails().get(index), other))
        .boxed()
        .collect(Collectors.toCollection(ArrayList::new));
  }

  /** Many hosts have a private bridge with one and the same address, which leads to no other. */
  private static boolean hasTwin(MessengerAddress.Entry rail, MessengerAddress other) {
    return !rail.network().startsWith("rdma:")
        && !isLocal(rail.network())
        && other.rails().stream()
            .anyMatch(
                its ->
                    its.network().equals(rail.network())
                        && !Collections.disjoint(its.addresses(), rail.addresses()));
  }
}
