package io.jfabric.internal.stream;

import io.jfabric.NativeStream;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;

/** The library's own stream on one connection. */
public final class NativeStreamImpl extends Driver implements NativeStream {
  private final Port port;
  private final ThreadGuard guard;
  private final WorkerMemory buffers;
  private final Connection connection;

  public NativeStreamImpl(
      Port port,
      ThreadGuard guard,
      Operations operations,
      WorkerMemory buffers,
      Connection connection) {
    super(operations);
    this.port = port;
    this.guard = guard;
    this.buffers = buffers;
    this.connection = connection;
  }

  @Override
  public Request send(Slice bytes) {
    Request request = operations.newRequest();
    return operations.admitted(trySend(request, bytes, 0, bytes.length()), request);
  }

  @Override
  public boolean trySend(Request request, Slice bytes, long offset, long length) {
    return submit(Kind.NATIVE_STREAM_SEND, request, bytes, offset, length, true);
  }

  @Override
  public Request receive(Slice buffer) {
    Request request = operations.newRequest();
    return operations.admitted(tryReceive(request, buffer, 0, buffer.length()), request);
  }

  @Override
  public boolean tryReceive(Request request, Slice buffer, long offset, long length) {
    return submit(Kind.NATIVE_STREAM_RECEIVE, request, buffer, offset, length, false);
  }

  @Override
  public Request receiveAll(Slice buffer) {
    Request request = operations.newRequest();
    return operations.admitted(tryReceiveAll(request, buffer, 0, buffer.length()), request);
  }

  @Override
  public boolean tryReceiveAll(Request request, Slice buffer, long offset, long length) {
    return submit(Kind.NATIVE_STREAM_RECEIVE, request, buffer, offset, length, true);
  }

  @Override
  public String toString() {
    return "Native stream with " + connection.name;
  }

  @Override
  public int start(Operation op, long token) {
    if (op.length == 0) {
      return super.start(op, token);
    }
    return op.call == Call.SEND_STREAM
        ? port.sendStream(token, connection.handle, op.address, op.length, op.registration)
        : port.receiveStream(
            token, connection.handle, op.address, op.length, op.registration, op.all);
  }

  @Override
  public void succeeded(Operation op, long length, long tag) {
    if (op.call == Call.RECEIVE_STREAM) {
      op.length = Math.min(length, op.length);
    }
    operations.complete(op, null);
  }

  private boolean submit(
      Kind kind, Request reused, Slice slice, long offset, long length, boolean all) {
    int entry = connection.enter(guard);
    try {
      boolean sends = kind == Kind.NATIVE_STREAM_SEND;
      RequestImpl request = operations.reusable(reused);

      MemorySlice memory =
          sends ? buffers.source(slice, offset, length) : buffers.target(slice, offset, length);
      if (length == 0 && !all) {
        throw new IllegalArgumentException("The buffer is empty. Pass one with room for a byte.");
      }
      if (!operations.admission.admits(connection, connection.queue.queued())) {
        return false;
      }
      Operation op =
          operations.draft(kind, this, connection, sends ? Call.SEND_STREAM : Call.RECEIVE_STREAM);
      op.all = all;
      connection.used |= sends;
      operations.submit(op, connection.queue, request, memory, offset, length, sends);
      return true;
    } finally {
      guard.exit(entry);
    }
  }
}
