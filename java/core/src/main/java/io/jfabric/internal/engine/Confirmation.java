package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import org.jspecify.annotations.Nullable;

/**
 * Learns that the peer has all that was reported done: a flush for the writes, then a frame that
 * follows the messages, and that the peer answers.
 */
final class Confirmation implements Op.Sequel {
  private final EndpointImpl endpoint;
  private int unanswered;

  Confirmation(EndpointImpl endpoint) {
    this.endpoint = endpoint;
  }

  /** Whether something that was reported done may not have arrived. */
  boolean isNeeded() {
    return (endpoint.used && endpoint.lane.hasPassed()) || isPending();
  }

  boolean isPending() {
    return unanswered > 0 && !endpoint.life.isReleased();
  }

  /** Asks, if anything has completed since the last time; returns whether it did. */
  boolean ask() {
    if (!endpoint.used || !endpoint.lane.hasPassed()) {
      return false;
    }
    endpoint.used = false;
    unanswered++;
    endpoint.oneSided.flushQuietly(endpoint.origin == EndpointImpl.Origin.FOREIGN, this);
    return true;
  }

  boolean askUnlessPending() {
    return unanswered == 0 && ask();
  }

  void answered() {
    unanswered = Math.max(0, unanswered - 1);
  }

  @Override
  public void after(Op flush, @Nullable FabricException failure) {
    if (endpoint.link.exists()) {
      endpoint.credit.report();
      endpoint.link.sendUrgent(Link.CONFIRM, 0);
    } else {
      answered();
    }
  }
}
