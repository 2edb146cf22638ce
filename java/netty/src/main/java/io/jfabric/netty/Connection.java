package io.jfabric.netty;

import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.Request;
import io.jfabric.internal.support.Timer;
import io.jfabric.netty.SharedWorker.Hold;
import io.netty.buffer.ByteBufAllocator;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What the kernel is to a socket: it buffers both directions of an endpoint's stream, and goes on
 * sending after its channel has closed. The worker's lock guards it and its two buffers.
 */
final class Connection extends Turn {
  /** A reset waits this long for what was written just before it, which a kernel sends at once. */
  private static final Duration SHORTEST_LINGER = Duration.ofMillis(20);

  final Endpoint endpoint;
  final Inbound inbound;
  final Outbound outbound;

  /** See {@link SharedWorker#registers}. */
  final boolean registers;

  private final Loop loop;
  private final SharedWorker shared;
  private final DeferredWrites writes;
  private final Timer sweeper =
      new Timer() {
        @Override
        public void expire() {
          watch();
          sweep();
        }
      };
  private @Nullable Owner channel;
  private @Nullable Duration linger;
  private @Nullable Request closing;
  private volatile @Nullable PeerLostException loss;
  private long closedAt;
  private volatile boolean admitted;
  private volatile boolean ended;

  /** The channel, until it closes this connection. */
  interface Owner {
    void turn();

    void crashed(IOException cause);

    /** Where buffers come from that the pipeline may get whole; null if it may not. */
    @Nullable ByteBufAllocator bulkAllocator();
  }

  Connection(Loop loop, Endpoint endpoint, Owner channel, DeferredWrites writes) {
    this.writes = writes;
    this.loop = loop;
    shared = loop.shared();
    this.endpoint = endpoint;
    this.channel = channel;
    registers = shared.registers;
    inbound = new Inbound(this);
    outbound = new Outbound(this);
    endpoint.connected().onComplete(request -> schedule());
    endpoint.onAdmitted(
        () -> {
          admitted = true;
          schedule();
        });
    endpoint.onLost(
        cause -> {
          loss = cause;
          schedule();
        });
    loop.connections.add(this);
    schedule();
  }

  /** What a socket would report. */
  static IOException reset(Throwable cause) {
    Object why = cause instanceof FabricException ? cause.getMessage() : cause;
    IOException reset = new SocketException("Connection reset. " + why);
    reset.initCause(cause);
    return reset;
  }

  Hold hold() {
    return shared.hold();
  }

  boolean isAdmitted() {
    return admitted;
  }

  /** Why connecting failed, if it has. */
  @Nullable FabricException refusal() {
    try (Hold held = hold()) {
      return endpoint.connected().failure();
    }
  }

  @Nullable InetSocketAddress localAddress() {
    try (Hold held = hold()) {
      return endpoint.localAddress();
    }
  }

  @Nullable ByteBufAllocator bulkAllocator() {
    return channel == null ? null : channel.bulkAllocator();
  }

  void schedule() {
    loop.schedule(this);
  }

  void retry() {
    loop.retry(this);
  }

  /** Whether a write's promise has yet to complete. */
  boolean owesPromises() {
    return writes.isWaiting();
  }

  /** Has {@link #sweep} called from time to time. */
  void watch() {
    if (!sweeper.isScheduled()) {
      // On the same beat for all, so that many connections share a wake-up.
      loop.timers.schedule(
          sweeper, Loop.SWEEP_NANOS - Math.floorMod(System.nanoTime(), Loop.SWEEP_NANOS));
    }
  }

  @Override
  void run() {
    try (Hold held = hold()) {
      if (!ended && channel != null) {
        inbound.advance();
      }
      runUnattended();
    }
    writes.complete();
    if (channel != null) {
      channel.turn();
    }
    if (ended) {
      retire();
    }
  }

  @Override
  void crashed(Throwable cause) {
    IOException reset = reset(cause);
    fail(reset);
    if (channel != null) {
      channel.crashed(reset);
    }
  }

  @Override
  void runUnattended() {
    if (ended) {
      return;
    }
    outbound.advance();
    if (loss != null && !loss.isGraceful() && !outbound.hasFailed()) {
      outbound.abandon(reset(loss));
    }
    if (channel == null && !ended) {
      inbound.advance();
      finishClosing();
    }
  }

  /** Sends what was written, within a time. If that is zero or too short, the peer sees a reset. */
  void close(Duration atMost) {
    try (Hold held = hold()) {
      if (linger != null) {
        return;
      }
      channel = null;
      linger = atMost;
      closedAt = System.nanoTime();
      if (!ended) {
        watch();
        inbound.discardFromNowOn();
        if (atMost.isZero()) {
          runUnattended();
        } else {
          outbound.end();
        }
      }
    }
  }

  /** Closes, or shortens the time that an earlier close has left. */
  void closeWithin(Duration atMost) {
    close(atMost);
    Duration latest = atMost.plusNanos(System.nanoTime() - closedAt);
    if (linger != null && linger.compareTo(latest) > 0) {
      linger = latest;
    }
  }

  /** Whether nothing is left to send, or to wait for. */
  boolean isOver() {
    return ended && !outbound.hasLoans();
  }

  /**
   * Tells when all that was taken so far has been sent, and a close has finished; or has failed.
   */
  BooleanSupplier flushed() {
    long taken = outbound.taken();
    boolean closed = linger != null;
    return () -> ended || outbound.hasFailed() || (!closed && outbound.hasSent(taken));
  }

  private void sweep() {
    Duration closedFor = Duration.ofNanos(System.nanoTime() - closedAt);
    boolean awaitsLoans = outbound.hasFailed() && (outbound.hasLoans() || owesPromises());
    if (ended || awaitsLoans) {
      schedule();
    } else if (linger == null) {
      if (inbound.shrinkIfIdle()) {
        loop.timers.cancel(sweeper);
      }
    } else if (closedFor.compareTo(linger) > 0 && closedFor.compareTo(SHORTEST_LINGER) > 0) {
      fail(new SocketException("The connection is closed."));
    }
  }

  /** Ends the connection at once, and lets go of its memory. */
  void fail(IOException cause) {
    try (Hold held = hold()) {
      if (!ended) {
        endpoint.abort();
        inbound.abandon(cause);
        outbound.abandon(cause);
        ended = true;
        schedule();
      }
    }
  }

  private void retire() {
    try (Hold held = hold()) {
      if (!outbound.hasLoans()) {
        loop.connections.remove(this);
        loop.timers.cancel(sweeper);
      }
    }
    // The last loan may have ended just now.
    writes.complete();
  }

  private void finishClosing() {
    boolean resets = linger != null && linger.isZero();
    if (outbound.hasFailed()
        || (resets && outbound.backlog() == 0)
        || (closing != null && closing.isFinished())) {
      fail(new SocketException("The connection is closed."));
    } else if (!resets && closing == null && linger != null && outbound.hasEnded()) {
      try {
        inbound.stop();
        closing = endpoint.startClose(linger).onComplete(request -> schedule());
      } catch (IllegalStateException fabricClosed) {
        fail(reset(fabricClosed));
      }
    }
  }
}
