package io.jfabric.internal.engine;

import io.jfabric.NativeStream;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.spi.Call;

/** The library's own stream on one connection. */
final class NativeStreamImpl extends Driver implements NativeStream {
  private final EndpointImpl endpoint;

  NativeStreamImpl(EndpointImpl endpoint) {
    super(endpoint.engine);
    this.endpoint = endpoint;
  }

  @Override
  public Request send(Slice bytes) {
    Request request = engine.newRequest();
    return engine.admitted(trySend(request, bytes, 0, bytes.length()), request);
  }

  @Override
  public boolean trySend(Request request, Slice bytes, long offset, long length) {
    return submit(Kind.NATIVE_STREAM_SEND, request, bytes, offset, length, true);
  }

  @Override
  public Request receive(Slice buffer) {
    Request request = engine.newRequest();
    return engine.admitted(tryReceive(request, buffer, 0, buffer.length()), request);
  }

  @Override
  public boolean tryReceive(Request request, Slice buffer, long offset, long length) {
    return submit(Kind.NATIVE_STREAM_RECEIVE, request, buffer, offset, length, false);
  }

  @Override
  public Request receiveAll(Slice buffer) {
    Request request = engine.newRequest();
    return engine.admitted(tryReceiveAll(request, buffer, 0, buffer.length()), request);
  }

  @Override
  public boolean tryReceiveAll(Request request, Slice buffer, long offset, long length) {
    return submit(Kind.NATIVE_STREAM_RECEIVE, request, buffer, offset, length, true);
  }

  @Override
  public String toString() {
    return "Native stream with " + endpoint.name;
  }

  @Override
  int start(Op op, long token) {
    if (op.length == 0) {
      return super.start(op, token);
    }
    return op.call == Call.SEND_STREAM
        ? engine.port.sendStream(token, endpoint.handle, op.address, op.length, op.registration)
        : engine.port.receiveStream(
            token, endpoint.handle, op.address, op.length, op.registration, op.all);
  }

  @Override
  void succeeded(Op op, long length, long tag) {
    if (op.call == Call.RECEIVE_STREAM) {
      op.length = Math.min(length, op.length);
    }
    engine.operations.end(op, null);
  }

  private boolean submit(
      Kind kind, Request reused, Slice slice, long offset, long length, boolean all) {
    int entry = endpoint.enter();
    try {
      boolean sends = kind == Kind.NATIVE_STREAM_SEND;
      RequestImpl request = RequestImpl.reusable(engine, reused);
      Borrowing borrowing = engine.borrowing;
      MemorySlice memory =
          sends ? borrowing.source(slice, offset, length) : borrowing.target(slice, offset, length);
      if (length == 0 && !all) {
        throw new IllegalArgumentException("The buffer is empty. Pass one with room for a byte.");
      }
      if (!engine.operations.admits(endpoint, endpoint.lane.queued())) {
        return false;
      }
      Op op = engine.operations.begin(kind, this, request, endpoint, memory, offset, length);
      op.call = sends ? Call.SEND_STREAM : Call.RECEIVE_STREAM;
      op.all = all;
      endpoint.used |= sends;
      endpoint.lane.submit(op);
      return true;
    } finally {
      engine.guard.exit(entry);
    }
  }
}
