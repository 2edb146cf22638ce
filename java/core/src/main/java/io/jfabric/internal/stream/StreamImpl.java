package io.jfabric.internal.stream;

import io.jfabric.ByteStream;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.am.ActiveMessageTransport;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.poll.Waiting;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.ByteChannel;

/** The application's side of a connection's stream. */
public final class StreamImpl implements ByteStream {
  /** What a sender may send before it has heard the receiver's window, which is at least this. */
  static final long FIRST_CREDIT = 64 << 10;

  final Connection connection;
  final StreamSender sender;
  final StreamReceiver receiver;

  private final ThreadGuard guard;
  private final Operations operations;
  private final BlockingStream blocking;

  public StreamImpl(
      WorkerConfig config,
      Poller poller,
      Waiting waiting,
      Operations operations,
      WorkerMemory buffers,
      ActiveMessageTransport transport,
      Connection connection) {
    guard = poller.guard;
    this.operations = operations;
    this.connection = connection;
    sender = new StreamSender(config.limits, operations, buffers, transport, connection);
    receiver =
        new StreamReceiver(config, poller.timers, operations, buffers, transport, connection);
    blocking = new BlockingStream(config, poller, waiting, operations, buffers, this);
    connection.addListener(receiver);
  }

  @Override
  public Request send(Slice bytes) {
    Request request = operations.newRequest();
    return operations.admitted(trySend(request, bytes, 0, bytes.length()), request);
  }

  @Override
  public boolean trySend(Request request, Slice bytes, long offset, long length) {
    int entry = connection.enter(guard);
    try {
      return sender.send(request, bytes, offset, length);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public Request receive(Slice buffer) {
    Request request = operations.newRequest();
    return operations.admitted(tryReceive(request, buffer, 0, buffer.length()), request);
  }

  @Override
  public boolean tryReceive(Request request, Slice buffer, long offset, long length) {
    return receive(request, buffer, offset, length, false);
  }

  @Override
  public Request receiveAll(Slice buffer) {
    Request request = operations.newRequest();
    return operations.admitted(tryReceiveAll(request, buffer, 0, buffer.length()), request);
  }

  @Override
  public boolean tryReceiveAll(Request request, Slice buffer, long offset, long length) {
    return receive(request, buffer, offset, length, true);
  }

  @Override
  public long available() {
    return guard.read(receiver::available);
  }

  @Override
  public Request end() {
    guard.checkThread();
    RequestImpl earlier = sender.ending();
    return earlier != null ? earlier : connection.call(guard, sender::end);
  }

  @Override
  public ByteChannel asChannel() {
    return blocking;
  }

  @Override
  public InputStream asInputStream() {
    return blocking.input();
  }

  @Override
  public OutputStream asOutputStream() {
    return blocking.output();
  }

  @Override
  public String toString() {
    return "Stream with " + connection.name;
  }

  /** Acts on a link frame of the stream. */
  public void receive(int type, long value, IncomingMessage frame) {
    switch (type) {
      case Link.STREAM_DATA -> receiver.data(frame, value);
      case Link.STREAM_CREDIT -> sender.credit(value);
      default -> receiver.end(value);
    }
  }

  private boolean receive(Request request, Slice buffer, long offset, long length, boolean all) {
    int entry = connection.enter(guard);
    try {
      return receiver.receive(request, buffer, offset, length, all);
    } finally {
      guard.exit(entry);
    }
  }
}
