package io.jfabric.internal.am;

import io.jfabric.ActiveMessage;
import io.jfabric.Endpoint;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.TransientView;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.ThreadGuard;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An active message that is lent to its handler, or one that the handler kept. */
final class MessageImpl implements ActiveMessage {
  private final ThreadGuard guard;
  private final Operations operations;
  private final WorkerMemory buffers;
  private final NativeMemory raw;
  private final ActiveMessageTransport transport;
  private final Set<MessageImpl> kept;
  private final IncomingMessage own = new IncomingMessage();
  private final TransientView header;
  private final TransientView payload;
  private boolean valid;
  private boolean inline;
  private boolean received;
  private boolean headerShown;
  private boolean payloadShown;
  private @Nullable MemorySlice keptIn;

  MessageImpl(
      ThreadGuard guard,
      Operations operations,
      WorkerMemory buffers,
      ActiveMessageTransport transport,
      Set<MessageImpl> kept) {
    this.guard = guard;
    this.operations = operations;
    this.buffers = buffers;
    raw = buffers.raw;
    this.transport = transport;
    this.kept = kept;
    header = new TransientView(buffers.host(), guard::checkThread);
    payload = new TransientView(buffers.host(), guard::checkThread);
  }

  void lend(IncomingMessage arrival) {
    inline = !arrival.rendezvous;
    own.takeOver(arrival);
    received = false;
    valid = true;
  }

  IncomingMessage arrival() {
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
    transport.decline(own);
    if (keptIn != null) {
      keptIn.lease().close();
      kept.remove(this);
    }
  }

  @Override
  public int id() {
    return checked().id;
  }

  @Override
  public @Nullable Endpoint sender() {
    Connection sender = checked().sender;
    return sender == null ? null : sender.protocols.endpoint();
  }

  @Override
  public Slice header() {
    IncomingMessage arrival = checked();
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
    IncomingMessage arrival = checked();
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
    Request request = operations.newRequest();
    return operations.admitted(tryReceive(request, buffer, 0), request);
  }

  @Override
  public boolean tryReceive(Request reused, Slice buffer, long offset) {
    int entry = guard.enter();
    try {
      IncomingMessage arrival = checked();
      if (received) {
        throw new IllegalStateException("The payload was already received. That works once.");
      }
      RequestImpl request = operations.reusable(reused);
      MemorySlice memory = buffers.target(buffer, offset, arrival.length);
      if (inline && arrival.length > 0) {
        WorkerMemory.onHost(
            memory, "Receiving an inline payload", "set the sender's am.inline-limit to 0");
      }
      if (!operations.admission.admits(null, 0)) {
        return false;
      }
      Operation op = transport.prepareFetch(arrival, request, memory, offset);
      received = true;
      if (inline) {
        op.driver = operations.passive;
        raw.copy(arrival.data, op.address, arrival.length);
        operations.complete(op, null);
      } else {
        transport.fetch(op, arrival);
      }
      return true;
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public ActiveMessage keep() {
    return guard.call(() -> keptIn == null ? moveToPool() : stillKept());
  }

  @Override
  public void close() {
    guard.runUnlessGone(this::release);
  }

  private ActiveMessage stillKept() {
    checked();
    return this;
  }

  MessageImpl moveToPool() {
    IncomingMessage arrival = checked();
    int payloadAt = (arrival.headerLength + 7) & -8;
    long payloadBytes = inline ? arrival.length : 0;
    MemorySlice memory = buffers.bounce(payloadAt + payloadBytes);
    raw.copy(arrival.header, memory.address(), arrival.headerLength);
    raw.copy(arrival.data, memory.address() + payloadAt, payloadBytes);
    MessageImpl copy = new MessageImpl(guard, operations, buffers, transport, kept);
    copy.lend(arrival);
    copy.inline = inline;
    copy.received = received;
    copy.keptIn = memory;
    copy.own.header = memory.address();
    if (inline) {
      copy.own.data = memory.address() + payloadAt;
    }
    kept.add(copy);
    release();
    return copy;
  }

  /** A library may give no address for no bytes. */
  private long somewhere(long address, long length) {
    return length == 0 ? buffers.nothing.address() : address;
  }

  private IncomingMessage checked() {
    guard.checkThread();
    if (!valid) {
      throw new IllegalStateException(
          "The active message is closed, or its handler has returned. To use it later, call keep() in the handler, and use what that returns.");
    }
    return own;
  }
}
