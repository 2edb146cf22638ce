package io.jfabric.internal.connection;

import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.op.Failures;
import io.jfabric.spi.Buffering;

/**
 * What one endpoint may still send in tagged messages, as its peer allows. Any credit at all admits
 * the next message, so none is too large to go.
 */
public final class SendCredit {
  /** No amount in a frame is larger, so that sums cannot overflow. */
  public static final long LARGEST_AMOUNT = 1L << 42;

  private static final long UNLIMITED = Long.MAX_VALUE / 2;
  private static final long LEAST_BYTES = 64 << 10;
  private static final int LEAST_MESSAGES = 16;

  private final Connection connection;

  /** The credit for any tag, what it was at the last report, and when to ask for more. */
  private long open;

  private long reported;
  private long askBelow;

  /** The credit for the tag of the last request alone, and what was spent of it. */
  private long bound;

  private long boundSpent;
  private long tag;
  private boolean asking;

  /** The cost of the messages that the library has not finished, and what the peer last heard. */
  private long unfinished;

  private long unfinishedReported;

  SendCredit(WorkerConfig config, Connection connection) {
    this.connection = connection;
    long least = least(config.limits.buffering);
    open = connection.link.exists() ? least : UNLIMITED;
    reported = open;
    // By address the first frame makes the peer an endpoint, which a few messages do not need.
    askBelow = connection.origin == Connection.Origin.HANDSHAKE ? least : least / 2;
  }

  /** The credit with which a connection starts, and the least that a receiver gives. */
  public static long least(Buffering buffering) {
    return Math.max(LEAST_BYTES, LEAST_MESSAGES * buffering.overhead());
  }

  /** Takes the credit for a message, unless it is time to ask for more. */
  public boolean tryTake(long cost) {
    long left = open - cost;
    if (left < askBelow) {
      return false;
    }
    open = left;
    return true;
  }

  /** Undoes {@link #tryTake}, before anything else has happened. */
  public void giveBack(long cost) {
    open += cost;
  }

  /** The library has taken a message without finishing it. */
  public void countUnfinished(long cost) {
    unfinished += cost;
  }

  /** Such a message has completed. If the peer was told that it might never come, it hears more. */
  public void finished(long cost, boolean sent) {
    unfinished -= cost;
    if (sent && unfinished == 0 && unfinishedReported > 0) {
      report();
    }
  }

  /** Whether a message may go now. If not, the endpoint's queue is resumed when that may change. */
  public boolean allows(long messageTag) {
    boolean allowed = open > 0 || (bound > 0 && messageTag == tag);
    if (!allowed) {
      ask(messageTag);
    }
    return allowed;
  }

  /** A message that was allowed has gone, at the cost that {@link Buffering} gives. */
  public void spend(long messageTag, long cost) {
    if (open <= 0 && bound > 0) {
      bound -= cost;
      boundSpent += cost;
    } else {
      open -= cost;
      if (open < askBelow) {
        ask(messageTag);
      }
    }
  }

  /** Tells the peer what was spent, if anything, so that its count stays right after a loss. */
  void report() {
    if (open != reported || boundSpent > 0 || unfinished != unfinishedReported) {
      send(Link.TAG_REPORT);
    }
  }

  void granted(long amount, boolean anyTag) {
    if (!asking || amount <= 0 || amount > LARGEST_AMOUNT) {
      connection.markFailed(Failures.misbehaved(connection, "it gave a credit that cannot be"), 0);
      return;
    }
    asking = false;
    if (anyTag) {
      open += amount;
      reported += amount;
      askBelow = amount / 2;
    } else {
      bound = amount;
    }
    connection.queue.resume();
  }

  private void ask(long messageTag) {
    if (!asking) {
      asking = true;
      askBelow = 0;
      tag = messageTag;
      send(Link.TAG_REQUEST);
    }
  }

  private void send(int type) {
    long spent = Math.max(0, reported - open);
    long spentBound = boundSpent;
    open = Math.max(0, open);
    reported = open;
    bound = 0;
    boundSpent = 0;
    unfinishedReported = unfinished;
    connection.link.send(type, tag, spent, spentBound, unfinished);
  }
}
