package io.jfabric.internal.stream;

import io.jfabric.FabricException;
import io.jfabric.TimedOutException;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.poll.Waiting;
import io.jfabric.internal.support.StreamAdapter;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.ClosedChannelException;

/** A stream as the JDK's blocking types, through copies. */
final class BlockingStream extends StreamAdapter implements ByteChannel {
  private static final int LARGEST_COPY = 1 << 20;

  private final WorkerConfig config;
  private final Poller poller;
  private final ThreadGuard guard;
  private final Waiting waiting;
  private final Operations operations;
  private final WorkerMemory buffers;
  private final NativeMemory raw;
  private final StreamImpl stream;
  private final Connection connection;

  BlockingStream(
      WorkerConfig config,
      Poller poller,
      Waiting waiting,
      Operations operations,
      WorkerMemory buffers,
      StreamImpl stream) {
    this.config = config;
    this.poller = poller;
    guard = poller.guard;
    this.waiting = waiting;
    this.operations = operations;
    this.buffers = buffers;
    raw = buffers.raw;
    this.stream = stream;
    connection = stream.connection;
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("The buffer is read-only. Read into a writable one.");
    }
    checkOpen();
    if (!target.hasRemaining()) {
      return 0;
    }
    int entry = connection.enter(guard);
    try {
      awaitBytes();
      checkOpen();
      return take(target);
    } catch (FabricException failure) {
      throw asIoException(failure, 0);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    checkOpen();
    if (stream.sender.ending() != null) {
      throw new IOException("The stream has been ended, and takes no more bytes.");
    }
    int start = source.position();
    int entry = connection.enter(guard);
    try {
      poller.refuseInCallback("A blocking write");
      while (source.hasRemaining()) {
        int length = Math.min(source.remaining(), LARGEST_COPY);
        RequestImpl request = operations.newRequest();
        MemorySlice copy = buffers.bounce(length);
        try {
          copy.putBytes(0, source.slice(source.position(), length));
          operations.admitted(stream.trySend(request, copy, 0, length), request);
        } finally {
          copy.lease().close();
        }
        // The send goes on if the wait ends early, so these bytes count as written.
        source.position(source.position() + length);
        request.await();
      }
      return source.position() - start;
    } catch (FabricException failure) {
      throw asIoException(failure, source.position() - start);
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public boolean isOpen() {
    guard.checkThread();
    return !connection.isClosedLocally() && !guard.isCloseRequested();
  }

  @Override
  public void close() {
    connection.protocols.endpoint().close();
  }

  @Override
  protected long available() {
    return stream.available();
  }

  @Override
  protected void closeOutput() throws IOException {
    // A peer that has closed in order has no use for the end.
    if (isOpen() && stream.sender.ending() == null && !connection.peerClosed()) {
      try {
        stream.end().await();
      } catch (FabricException failure) {
        throw asIoException(failure, 0);
      }
    }
  }

  /** Waits without a posted receive, so that a wait which ends early has taken no bytes. */
  private void awaitBytes() {
    StreamReceiver receiver = stream.receiver;
    if (receiver.isReadable()) {
      return;
    }
    receiver.wantsBytes = true;
    try {
      receiver.advance(true);
      if (!waiting.until(receiver::isReadable, config.timeoutNanos)) {
        throw new TimedOutException(
            "No bytes came from "
                + connection.name
                + " in time. Read again, or raise the option timeout.");
      }
    } finally {
      receiver.wantsBytes = false;
    }
  }

  private int take(ByteBuffer target) {
    int room =
        (int) Math.max(1, Math.min(Math.min(target.remaining(), LARGEST_COPY), stream.available()));
    RequestImpl request = operations.newRequest();
    MemorySlice copy = buffers.bounce(room);
    try {
      int length =
          (int)
              operations
                  .admitted(stream.tryReceive(request, copy, 0, room), request)
                  .await()
                  .length();
      raw.read(copy.address(), target, target.position(), length);
      target.position(target.position() + length);
      return length == 0 ? -1 : length;
    } finally {
      copy.lease().close();
    }
  }

  private void checkOpen() throws ClosedChannelException {
    if (!isOpen()) {
      throw new ClosedChannelException();
    }
  }
}
