package io.jfabric.internal.op;

import io.jfabric.BackPressureException;
import io.jfabric.Option;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.events.Counters;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** The bounds on the operations that the application may submit. */
public final class Admission {
  private final WorkerConfig config;
  private final Counters counters;
  private final IntSupplier connections;
  private final int limit;
  private final int reserve;
  private final int queueLimit;
  private int quarantined;

  /** Below so many pending operations, no peer is refused for the worker's sake. */
  private int roomy;

  private Option<Integer> boundReached = Option.WORKER_MAX_OPERATIONS;
  private @Nullable Peer crowding;

  Admission(WorkerConfig config, Counters counters, IntSupplier connections) {
    this.config = config;
    this.counters = counters;
    this.connections = connections;
    limit = config.option(Option.WORKER_MAX_OPERATIONS);
    queueLimit = config.option(Option.ENDPOINT_MAX_QUEUED);
    reserve = limit / 8;
    roomy = limit - reserve;
  }

  /** Whether the application may submit an operation that would wait behind so many others. */
  public boolean admits(@Nullable Peer peer, int queued) {
    return (isRoomy() && queued < queueLimit) || admitsNearBound(peer, queued);
  }

  /** Requests that have completed, while the library still has their operations. */
  public int quarantined() {
    return quarantined;
  }

  boolean isRoomy() {
    return counters.pending < roomy;
  }

  void countQuarantined(@Nullable Peer peer, int change) {
    quarantined += change;
    roomy -= change;
    assert quarantined >= 0;
    if (peer != null) {
      peer.abandoned += change;
    }
  }

  /** Explains the last refusal. */
  BackPressureException refusal() {
    Peer peer = crowding;
    crowding = null;
    if (peer != null) {
      return new BackPressureException(
          "Too many operations towards %s: %s are pending and %s in quarantine, and the rest of %s is kept for other peers. Poll until some have ended, or abort the endpoint if that peer does not answer."
              .formatted(peer.name, peer.outgoing, peer.abandoned, Option.WORKER_MAX_OPERATIONS));
    }
    return new BackPressureException(
        "Too many operations: %s are pending and %s in quarantine, and %s is %s. Poll until some have ended, or raise that option."
            .formatted(counters.pending, quarantined, boundReached, config.option(boundReached)));
  }

  /**
   * The last slots are kept from a peer that has many already, so that one which answers nothing
   * cannot take them all.
   */
  private boolean admitsNearBound(@Nullable Peer peer, int queued) {
    long room = limit - counters.pending - quarantined;
    boolean crowds =
        peer != null
            && room > 0
            && room <= reserve
            && peer.outgoing + peer.abandoned > room
            && connections.getAsInt() > 1;
    if (!crowds && room > 0 && queued < queueLimit) {
      return true;
    }
    boundReached = queued < queueLimit ? Option.WORKER_MAX_OPERATIONS : Option.ENDPOINT_MAX_QUEUED;
    crowding = crowds ? peer : null;
    counters.backPressure++;
    return false;
  }
}
