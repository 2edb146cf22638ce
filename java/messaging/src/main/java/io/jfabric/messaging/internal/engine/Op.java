package io.jfabric.messaging.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.TimedOutException;
import io.jfabric.internal.support.OneShotCompletion;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.Status;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What all operations share. One that has been told to end completes only when no piece holds its
 * memory any more.
 */
class Op extends OneShotCompletion<Operation> implements Operation {
  final Engine engine;
  final String name;
  @Nullable Session peer;

  /** Where a message, a reply or the bytes of a get land. */
  @Nullable Ranges target;

  /** What is landing there. */
  @Nullable Incoming arrival;

  long moved;
  long tag;
  long value;

  /** The bytes that a {@link Borrower} has copied for it. */
  long borrowed;

  private @Nullable Timer deadline;
  private @Nullable FabricException outcome;
  private int holds;
  private boolean completing;

  Op(Engine engine, @Nullable Session peer, String name) {
    super(engine);
    this.engine = engine;
    this.peer = peer;
    this.name = name;
  }

  final Ranges target() {
    return Objects.requireNonNull(target);
  }

  final boolean isCompleting() {
    return completing;
  }

  final void hold() {
    holds++;
  }

  final void unhold() {
    assert holds > 0 : "released more often than held";
    holds--;
    finishIfFree();
  }

  /** The first call decides the outcome. */
  final void end(@Nullable FabricException why) {
    if (!completing) {
      completing = true;
      outcome = why;
      finishIfFree();
    }
  }

  /** Whether the peer, or a message of the peer's, knows of it. */
  boolean hasBegun() {
    return false;
  }

  /** Takes it out of the queue in which it waits to begin; false if there is none. */
  boolean unqueue() {
    return false;
  }

  /** Fails it wherever it stands. */
  void giveUp(FabricException why) {
    if (!hasBegun()) {
      unqueue();
    }
    Incoming landing = arrival;
    end(why);
    if (landing != null) {
      landing.abandon(Status.OK);
    }
  }

  /** Lets go of what it kept for itself. */
  void onFinished() {}

  @Override
  protected final String overdue(String time) {
    return "The %s has not completed within %s, and goes on. Is the peer's messenger polled?"
        .formatted(this, time);
  }

  @Override
  public final Operation deadline(Duration fromNow) {
    engine.checkThread();
    long nanos = Units.nanos(fromNow);
    if (!completing) {
      deadline = deadline == null ? new Deadline() : deadline;
      engine.deadlines.schedule(deadline, nanos);
    }
    return this;
  }

  @Override
  public boolean cancel() {
    engine.checkThread();
    if (completing || hasBegun() || !unqueue()) {
      return false;
    }
    end(new CancelledException("The " + this + " was cancelled."));
    return true;
  }

  @Override
  public final boolean restart() {
    engine.checkThread();
    if (completing || !hasBegun() || peer == null) {
      return false;
    }
    String why = "an operation was restarted";
    return peer.routes.restart(this::hasPieceOn, why)
        || peer.routes.restart(NetworkConnection::isUp, why);
  }

  final boolean hasPieceOn(NetworkConnection connection) {
    return holds > 0 && connection.pieces.stream().anyMatch(piece -> piece.belongsTo(this));
  }

  @Override
  public final long length() {
    engine.checkThread();
    return moved;
  }

  @Override
  public final long tag() {
    engine.checkThread();
    return tag;
  }

  @Override
  public final long value() {
    if (!isFinished()) {
      throw new IllegalStateException("The " + this + " has no value yet. Await it first.");
    }
    return value;
  }

  @Override
  public Reply reply() {
    throw new IllegalStateException("The " + this + " is no call, so it has no reply.");
  }

  @Override
  public final @Nullable Peer peer() {
    engine.checkThread();
    return peer;
  }

  @Override
  public final String toString() {
    return peer == null ? name : name + " with " + peer;
  }

  private void finishIfFree() {
    if (completing && holds == 0 && pending) {
      complete(outcome);
      arrival = null;
      if (deadline != null) {
        engine.deadlines.cancel(deadline);
      }
      engine.noteProgress();
      onFinished();
    }
  }

  private final class Deadline extends Timer {
    @Override
    public void expire() {
      if (!completing) {
        giveUp(new TimedOutException("The " + Op.this + " missed its deadline."));
      }
    }
  }
}
