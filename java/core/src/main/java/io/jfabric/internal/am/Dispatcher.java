package io.jfabric.internal.am;

import io.jfabric.ActiveMessage;
import io.jfabric.Capability;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.events.Counters;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.poll.Callbacks;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.support.Log;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Hands arriving active messages to the link or to the application's handlers. */
public final class Dispatcher {
  private final Set<MessageImpl> kept = new LinkedHashSet<>();

  private final WorkerConfig config;

  private final ThreadGuard guard;
  private final Callbacks callbacks;
  private final Counters counters;
  private final ActiveMessageTransport transport;
  private final ActiveMessage.@Nullable Handler[] handlers =
      new ActiveMessage.Handler[ActiveMessage.MAX_ID + 1];
  private final BitSet reportedIds = new BitSet();
  private final MessageImpl lent;
  private final ArrayDeque<MessageImpl> deferred = new ArrayDeque<>(0);

  Dispatcher(
      WorkerConfig config,
      Poller poller,
      Operations operations,
      WorkerMemory buffers,
      ActiveMessageTransport transport) {
    this.config = config;

    guard = poller.guard;
    callbacks = poller.callbacks;
    counters = poller.counters;
    this.transport = transport;
    lent = new MessageImpl(guard, operations, buffers, transport, kept);
  }

  public void setHandler(int id, ActiveMessage.@Nullable Handler handler) {
    config.limits.require(Capability.AM);
    checkId(id);
    handlers[id] = handler;
    transport.expect(id);
  }

  /** Called inside a poll. Afterwards a rendezvous is fetched, kept or declined. */
  void dispatch(IncomingMessage arrival) {
    handleDeferred();
    if (arrival.isFrame()) {
      if (arrival.sender != null) {
        arrival.sender.link.receive(arrival);
      }
    } else if (!guard.isClosing() && (arrival.sender == null || !arrival.sender.isDown())) {
      if (callbacks.held) {
        lent.lend(arrival);
        deferred.add(lent.moveToPool());
        callbacks.later(this::handleDeferred);
      } else {
        handle(arrival);
      }
    }
    transport.decline(arrival);
  }

  /** Runs the handlers of the messages that came in a poll that the application did not ask for. */
  private void handleDeferred() {
    while (!deferred.isEmpty() && !callbacks.held) {
      MessageImpl message = deferred.remove();
      handle(message.arrival());
      message.release();
    }
  }

  public void releaseKept() {
    deferred.clear();
    List.copyOf(kept).forEach(MessageImpl::release);
  }

  private void handle(IncomingMessage arrival) {
    ActiveMessage.Handler handler = arrival.id < handlers.length ? handlers[arrival.id] : null;
    if (handler == null) {
      unhandled(arrival);
      return;
    }
    lent.lend(arrival);
    try {
      handler.onMessage(lent);
    } catch (Throwable thrown) {
      callbacks.threw(thrown);
    } finally {
      lent.release();
    }
  }

  private void unhandled(IncomingMessage arrival) {
    counters.unhandledMessages++;
    int slot = Math.min(arrival.id, handlers.length);
    if (!reportedIds.get(slot)) {
      reportedIds.set(slot);
      Log.warn(
          "Worker %s dropped an active message from %s, since id %s has no handler. Set one with onActiveMessage. Further ones are only counted."
              .formatted(
                  config.label,
                  arrival.sender == null ? "a peer" : arrival.sender.name,
                  arrival.id));
    }
  }

  static void checkId(int id) {
    if (id < 0 || id > ActiveMessage.MAX_ID) {
      throw new IllegalArgumentException(
          "An active message's id is from 0 to " + ActiveMessage.MAX_ID + ", not " + id + ".");
    }
  }
}
