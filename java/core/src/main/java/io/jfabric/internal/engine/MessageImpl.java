package io.jfabric.internal.engine;

import io.jfabric.ActiveMessage;
import io.jfabric.Endpoint;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.TransientView;
import org.jspecify.annotations.Nullable;

/** An active message that is lent to its handler, or one that the handler kept. */
final class MessageImpl implements ActiveMessage {
  private final Engine engine;
  private final Arrival own = new Arrival();
  private final TransientView header;
  private final TransientView payload;
  private boolean valid;
  private boolean inline;
  private boolean received;
  private boolean headerShown;
  private boolean payloadShown;
  private @Nullable MemorySlice keptIn;

  MessageImpl(Engine engine) {
    this.engine = engine;
    header = new TransientView(engine.fabric.domain.host(), engine.guard::checkThread);
    payload = new TransientView(engine.fabric.domain.host(), engine.guard::checkThread);
  }

  void lend(Arrival arrival) {
    inline = !arrival.rendezvous;
    own.takeOver(arrival);
    received = false;
    valid = true;
  }

  Arrival arrival() {
    return own;
  }

  void release() {
    if (!valid) {
      return;
    }
    valid = false;
    if (headerShown || payloadShown) {
      header.expire();
      payload.expire();
      headerShown = false;
      payloadShown = false;
    }
    engine.carrier.decline(own);
    if (keptIn != null) {
      keptIn.lease().close();
      engine.messages.kept.remove(this);
    }
  }

  @Override
  public int id() {
    return checked().id;
  }

  @Override
  public @Nullable Endpoint sender() {
    return checked().sender;
  }

  @Override
  public Slice header() {
    Arrival arrival = checked();
    if (!headerShown) {
      headerShown = true;
      header.point(somewhere(arrival.header, arrival.headerLength), arrival.headerLength);
    }
    return header;
  }

  @Override
  public long length() {
    return checked().length;
  }

  @Override
  public boolean isInline() {
    checked();
    return inline;
  }

  @Override
  public Slice payload() {
    Arrival arrival = checked();
    if (!inline) {
      throw new IllegalStateException(
          "The payload of " + arrival.length + " bytes is not inline. Fetch it with receive.");
    }
    if (!payloadShown) {
      payloadShown = true;
      payload.point(somewhere(arrival.data, arrival.length), arrival.length);
    }
    return payload;
  }

  @Override
  public Request receive(Slice buffer) {
    Request request = engine.newRequest();
    return engine.admitted(tryReceive(request, buffer, 0), request);
  }

  @Override
  public boolean tryReceive(Request reused, Slice buffer, long offset) {
    int entry = engine.guard.enter();
    try {
      Arrival arrival = checked();
      if (received) {
        throw new IllegalStateException("The payload was already received. That works once.");
      }
      RequestImpl request = RequestImpl.reusable(engine, reused);
      MemorySlice memory = engine.borrowing.target(buffer, offset, arrival.length);
      if (inline) {
        Borrowing.onHost(memory, "Receiving an inline payload");
      }
      if (!engine.operations.admits(0)) {
        return false;
      }
      Op op = engine.carrier.prepareFetch(arrival, request, memory, offset);
      received = true;
      if (inline) {
        op.driver = engine.parked;
        engine.pinned.copy(arrival.data, op.address, arrival.length);
        engine.operations.end(op, null);
      } else {
        engine.carrier.fetch(op, arrival);
      }
      return true;
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public ActiveMessage keep() {
    return engine.guard.call(() -> keptIn == null ? moveToPool() : stillKept());
  }

  @Override
  public void close() {
    engine.guard.runUnlessGone(this::release);
  }

  private ActiveMessage stillKept() {
    checked();
    return this;
  }

  MessageImpl moveToPool() {
    Arrival arrival = checked();
    int payloadAt = (arrival.headerLength + 7) & -8;
    long payloadBytes = inline ? arrival.length : 0;
    MemorySlice memory = engine.borrowing.bounce(payloadAt + payloadBytes);
    engine.pinned.copy(arrival.header, memory.address(), arrival.headerLength);
    engine.pinned.copy(arrival.data, memory.address() + payloadAt, payloadBytes);
    MessageImpl copy = new MessageImpl(engine);
    copy.lend(arrival);
    copy.inline = inline;
    copy.received = received;
    copy.keptIn = memory;
    copy.own.header = memory.address();
    if (inline) {
      copy.own.data = memory.address() + payloadAt;
    }
    engine.messages.kept.add(copy);
    release();
    return copy;
  }

  /** A library may give no address for no bytes. */
  private long somewhere(long address, long length) {
    return length == 0 ? engine.nothing.address() : address;
  }

  private Arrival checked() {
    engine.guard.checkThread();
    if (!valid) {
      throw new IllegalStateException(
          "The active message is closed, or its handler has returned. To use it later, call keep() in the handler, and use what that returns.");
    }
    return own;
  }
}
