package io.jfabric.messaging.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.messaging.internal.wire.Kind;

/** A put or a get, and after its success an empty tagged message. */
final class Notification extends Op {
  private final Outgoing transfer;
  private Outgoing step;

  private Notification(Outgoing transfer, long tag) {
    super(transfer.engine, transfer.to, transfer.name);
    this.transfer = transfer;
    this.tag = tag;
    step = transfer;
  }

  /** Takes a transfer that has yet to be submitted. */
  static Notification after(Outgoing transfer, long tag) {
    Notification whole = new Notification(transfer, tag);
    whole.hold();
    transfer.afterwards(whole::next);
    return whole;
  }

  @Override
  boolean hasBegun() {
    return transfer.hasBegun();
  }

  @Override
  boolean unqueue() {
    step.giveUp(new CancelledException("The " + this + " was cancelled."));
    return true;
  }

  @Override
  void giveUp(FabricException why) {
    end(why);
    if (!step.isCompleting()) {
      step.giveUp(why);
    }
  }

  private void next() {
    Session to = transfer.to;
    moved = transfer.moved;
    boolean due = step.equals(transfer) && step.failure() == null && !isCompleting();
    if (due && !to.hasEnded() && !to.hasSaidBye()) {
      step = new Outgoing(to, Kind.TAGGED, "notification");
      step.first = tag;
      step.afterwards(this::next);
      to.outbox.add(step);
      to.needsService();
      return;
    }
    if (due) {
      end(
          to.hasEnded()
              ? to.ending()
              : new CancelledException("This side has closed " + to + " before the notification."));
    }
    end(step.failure());
    unhold();
  }
}
