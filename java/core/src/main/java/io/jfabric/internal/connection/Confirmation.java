package io.jfabric.internal.connection;

import io.jfabric.FabricException;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Operation;
import org.jspecify.annotations.Nullable;

/**
 * Learns that the peer has all that was reported done: a flush for the writes, then a frame that
 * follows the messages, and that the peer answers.
 */
public final class Confirmation implements CompletionCallback {
  private final Connection connection;
  private int unanswered;

  Confirmation(Connection connection) {
    this.connection = connection;
  }

  /** Whether something that was reported done may not have arrived. */
  boolean isNeeded() {
    return (connection.used && connection.queue.hasPassed()) || isPending();
  }

  public boolean isPending() {
    return unanswered > 0 && !connection.isClosed();
  }

  /** Asks, if anything has completed since the last time; returns whether it did. */
  public boolean ask() {
    if (!connection.used || !connection.queue.hasPassed()) {
      return false;
    }
    connection.used = false;
    unanswered++;
    connection.protocols.flushQuietly(connection.origin == Connection.Origin.FOREIGN, this);
    return true;
  }

  boolean askUnlessPending() {
    return unanswered == 0 && ask();
  }

  void answered() {
    unanswered = Math.max(0, unanswered - 1);
  }

  @Override
  public void completed(Operation flush, @Nullable FabricException failure) {
    if (connection.link.exists()) {
      connection.credit.report();
      connection.link.send(Link.CONFIRM, 0);
    } else {
      answered();
    }
  }
}
