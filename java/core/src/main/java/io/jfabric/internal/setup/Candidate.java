package io.jfabric.internal.setup;

import io.jfabric.internal.support.HostNetwork;
import io.jfabric.internal.support.HostNetwork.Reach;
import io.jfabric.spi.Backend;
import io.jfabric.spi.Offer;
import java.util.Comparator;

/** An offer, with what decides its place among the others. Immutable. */
record Candidate(Backend backend, TransportInfo transport, HostNetwork.Rating rating) {
  /** Adapters by speed, NUMA node and library; then sockets by reach, library, speed and route. */
  static final Comparator<Candidate> BEST_FIRST =
      Comparator.comparingInt(Candidate::tier)
          .thenComparing(Candidate::reach)
          .thenComparingInt(one -> one.tier() == 0 ? 0 : one.offer().rank())
          .thenComparingLong(one -> one.offer().available() ? -one.rating.mbit() : Long.MIN_VALUE)
          .thenComparing(one -> one.rating.isFar())
          .thenComparingInt(one -> one.offer().rank())
          .thenComparingLong(one -> one.rating.route())
          .thenComparing(one -> one.offer().device().contains(":"));

  Offer offer() {
    return transport.offer();
  }

  /** What is unavailable comes early, so that the log can name it as passed over. */
  Reach reach() {
    return offer().available() ? rating.reach() : Reach.OUTWARD;
  }

  private int tier() {
    int rank = offer().rank();
    return rank < Offer.RANK_TCP ? 0 : rank < Offer.NEVER_AUTOMATIC ? 1 : 2;
  }
}
