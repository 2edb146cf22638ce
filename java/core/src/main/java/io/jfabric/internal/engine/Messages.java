package io.jfabric.internal.engine;

import io.jfabric.ActiveMessage;
import io.jfabric.Capability;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.support.Log;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The application's active messages: sending them, and running their handlers. */
final class Messages {
  final Set<MessageImpl> kept = new LinkedHashSet<>();

  private final Engine engine;
  private final long inlineLimit;
  private final int largestHeader;
  private final ActiveMessage.@Nullable Handler[] handlers =
      new ActiveMessage.Handler[ActiveMessage.MAX_ID + 1];
  private final BitSet reportedIds = new BitSet();
  private final MessageImpl lent;
  private final ArrayDeque<MessageImpl> deferred = new ArrayDeque<>(0);

  Messages(Engine engine) {
    this.engine = engine;
    inlineLimit = engine.fabric.option(Option.AM_INLINE_LIMIT);
    largestHeader =
        engine.abilities.traits.nativeActiveMessages()
            ? Math.min(ActiveMessage.MAX_HEADER, engine.abilities.traits.maxActiveMessageHeader())
            : ActiveMessage.MAX_HEADER;
    lent = new MessageImpl(engine);
  }

  void setHandler(int id, ActiveMessage.@Nullable Handler handler) {
    engine.abilities.require(Capability.AM);
    checkId(id);
    handlers[id] = handler;
    engine.carrier.expect(id);
  }

  boolean send(
      EndpointImpl to,
      Request reused,
      int id,
      byte[] header,
      Slice payload,
      long offset,
      long length) {
    engine.abilities.require(Capability.AM);
    if (!engine.abilities.traits.nativeActiveMessages()) {
      to.link.require("An active message on this transport");
    }
    RequestImpl request = RequestImpl.reusable(engine, reused);
    checkId(id);
    if (header.length > largestHeader) {
      throw new IllegalArgumentException(
          "A header has at most %d bytes, not %d. Put the rest in the payload."
              .formatted(largestHeader, header.length));
    }
    MemorySlice memory = engine.borrowing.source(payload, offset, length);
    if (engine.abilities.traits.nativeActiveMessages()) {
      engine.abilities.checkLength(length);
    }
    Carrier carrier = engine.carrier;
    Operations operations = engine.operations;
    boolean rendezvous = length > (memory.memoryType() == MemoryType.HOST ? inlineLimit : 0);
    boolean plain = !rendezvous && !memory.isTransient() && carrier.isReady(to, header.length);
    boolean gathered = engine.batch.takes(plain, to.lane);
    if (!gathered && !operations.admits(to, to.lane.queued())) {
      return false;
    }
    to.used = true;
    if (carrier instanceof NativeCarrier own && (gathered || (plain && to.lane.allowsCall()))) {
      own.sendBare(gathered, to, request, id, header, memory, offset, length);
      return true;
    }
    Op op =
        operations.begin(Kind.ACTIVE_MESSAGE_SEND, carrier, request, to, memory, offset, length);
    op.id = id;
    op.headerLength = header.length;
    System.arraycopy(header, 0, op.header(), 0, header.length);
    op.rendezvous = rendezvous;
    if (gathered && carrier instanceof RingCarrier ring) {
      ring.gather(op);
    } else {
      to.lane.submit(op);
    }
    return true;
  }

  /** Called inside a poll. Afterwards a rendezvous is fetched, kept or declined. */
  void dispatch(Arrival arrival) {
    if (Link.isFrame(engine.pinned, arrival)) {
      if (arrival.sender != null) {
        arrival.sender.link.receive(arrival);
      }
    } else if (!engine.shutdown.hasBegun()
        && (arrival.sender == null || !arrival.sender.life.isDown())) {
      if (engine.progress.isQuiet()) {
        lent.lend(arrival);
        deferred.add(lent.moveToPool());
      } else {
        handle(arrival);
      }
    }
    engine.carrier.decline(arrival);
  }

  /** Runs the handlers of the messages that came while another thread polled. */
  void handleDeferred() {
    while (!engine.progress.isQuiet() && !deferred.isEmpty()) {
      MessageImpl message = deferred.remove();
      handle(message.arrival());
      message.release();
    }
  }

  boolean hasDeferred() {
    return !deferred.isEmpty();
  }

  void releaseKept() {
    deferred.clear();
    List.copyOf(kept).forEach(MessageImpl::release);
  }

  private void handle(Arrival arrival) {
    ActiveMessage.Handler handler = arrival.id < handlers.length ? handlers[arrival.id] : null;
    if (handler == null) {
      unhandled(arrival);
      return;
    }
    lent.lend(arrival);
    try {
      handler.onMessage(lent);
    } catch (Throwable thrown) {
      engine.callbacks.threw(thrown);
    } finally {
      lent.release();
    }
  }

  private void unhandled(Arrival arrival) {
    engine.counters.unhandledMessages++;
    int slot = Math.min(arrival.id, handlers.length);
    if (!reportedIds.get(slot)) {
      reportedIds.set(slot);
      Log.warn(
          "Worker %s dropped an active message from %s, since id %d has no handler. Set one with onActiveMessage. Further ones are only counted."
              .formatted(
                  engine.label,
                  arrival.sender == null ? "a peer" : arrival.sender.name,
                  arrival.id));
    }
  }

  private static void checkId(int id) {
    if (id < 0 || id > ActiveMessage.MAX_ID) {
      throw new IllegalArgumentException(
          "An active message's id is from 0 to " + ActiveMessage.MAX_ID + ", not " + id + ".");
    }
  }
}
