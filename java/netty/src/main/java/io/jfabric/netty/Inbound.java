package io.jfabric.netty;

import io.jfabric.ByteStream;
import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.netty.SharedWorker.Hold;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A connection's read buffer, into which a receive is posted whenever it is empty. It is small
 * while little arrives, since every idle connection holds one. At its largest it has a twin, which
 * fills while it is read.
 */
final class Inbound {
  private static final int SMALLEST = 2 << 10;
  private static final int GROWTH = 8;
  private static final int LARGEST = Outbound.LARGEST_PIECE;

  private final Connection connection;
  private final Worker worker;
  private final ByteStream stream;
  private Buffer first;
  private Buffer second;

  /** The unread part of the first buffer. */
  private int position;

  private int limit;
  private int wanted = SMALLEST;
  private boolean idle;
  private boolean discarding;
  private boolean atEnd;
  private @Nullable IOException failure;

  private final class Buffer {
    final Request receive = worker.newRequest().onComplete(request -> connection.schedule());
    @Nullable Region memory;
    int size;
    boolean posted;
    boolean withdrawn;

    void post() {
      // A fabric that has closed gives no new memory to a connection that lingers.
      if (size != wanted && !discarding) {
        release();
      }
      if (memory == null) {
        memory = allocate();
        size = wanted;
      }
      withdrawn = false;
      posted = stream.tryReceive(receive, memory, 0, size);
    }

    boolean isFilled() {
      return posted && receive.isFinished();
    }

    void withdraw() {
      if (posted) {
        withdrawn = true;
        receive.cancel();
      }
    }

    void release() {
      posted = false;
      if (memory != null) {
        memory.close();
        memory = null;
      }
    }
  }

  Inbound(Connection connection) {
    this.connection = connection;
    worker = connection.endpoint.worker();
    stream = connection.endpoint.stream();
    first = new Buffer();
    second = new Buffer();
  }

  /** It needs no lock: a stand-in changes the answer only by failing, and then asks for a turn. */
  boolean hasBytes() {
    return position < limit;
  }

  /** Whether {@link #read} would return something other than 0. It needs no lock either. */
  boolean isReadable() {
    return hasBytes() || atEnd || failure != null;
  }

  /** Moves bytes into a buffer, and counts them; -1 at the end of the stream. */
  int read(ByteBuf target) throws IOException {
    try (Hold held = connection.hold()) {
      Region source = first.memory;
      if (source == null || !hasBytes()) {
        return readEnd();
      }
      int length = Math.min(target.writableBytes(), limit - position);
      copy(source, target, length);
      position += length;
      if (!hasBytes()) {
        refill();
      }
      return length;
    }
  }

  /** Takes what the last poll brought. */
  void advance() {
    if (first.isFilled()) {
      first.posted = false;
      if (!first.withdrawn || first.receive.state() != Request.State.CANCELLED) {
        take(first.receive);
      }
    }
    if (discarding) {
      position = limit;
    }
    if (!first.posted && !hasBytes()) {
      refill();
    }
  }

  /** Gives up large buffers if nothing has come since the last call, and says whether it did. */
  boolean shrinkIfIdle() {
    boolean was = idle;
    idle = true;
    if (was) {
      wanted = SMALLEST;
      second.withdraw();
      first.withdraw();
    }
    return was;
  }

  /** Drops what is here and what comes, so that the peer does not wait for a reader. */
  void discardFromNowOn() {
    try (Hold held = connection.hold()) {
      discarding = true;
      position = limit;
      connection.schedule();
    }
  }

  /** Posts no more receives. */
  void stop() {
    atEnd = true;
  }

  void abandon(IOException cause) {
    if (failure == null && (!atEnd || hasBytes())) {
      failure = cause;
    }
    position = limit;
    atEnd = true;
    refill();
  }

  /** A larger buffer is only faster, so a pool that has none must not end the connection. */
  private Region allocate() {
    try {
      return worker.fabric().allocate(wanted);
    } catch (FabricException full) {
      wanted = SMALLEST;
      return worker.fabric().allocate(wanted);
    }
  }

  private void copy(Region source, ByteBuf target, int length) throws IOException {
    int index = target.writerIndex();
    try {
      if (target.hasArray()) {
        source.getBytes(position, target.array(), target.arrayOffset() + index, length);
      } else if (target.isContiguous()) {
        source.getBytes(position, target.internalNioBuffer(index, length));
      } else {
        target.setBytes(index, source.slice(position, length).toByteArray());
      }
    } catch (IllegalStateException fabricClosed) {
      position = limit;
      throw Connection.reset(fabricClosed);
    }
    target.writerIndex(index + length);
  }

  /** A failure is reported once, as a socket does. */
  private int readEnd() throws IOException {
    IOException cause = failure;
    if (cause != null) {
      failure = null;
      throw cause;
    }
    return atEnd ? -1 : 0;
  }

  private void take(Request receive) {
    FabricException cause = receive.failure();
    position = 0;
    limit = cause == null ? (int) receive.length() : 0;
    atEnd |= limit == 0;
    if (cause != null) {
      failure = Connection.reset(cause);
    }
    idle = false;
    wanted = first.size;
    if (limit > wanted / 2) {
      wanted = Math.min(wanted * GROWTH, LARGEST);
    } else if (limit <= wanted / (2 * GROWTH)) {
      wanted = Math.max(wanted / GROWTH, SMALLEST);
    }
    if (wanted > SMALLEST * GROWTH) {
      connection.watch();
    }
  }

  /** The first buffer has been read. */
  private void refill() {
    if (atEnd) {
      first.release();
      second.release();
      return;
    }
    try {
      if (second.posted) {
        Buffer emptied = first;
        first = second;
        second = emptied;
        connection.schedule();
      } else {
        first.post();
      }
      if (first.posted && wanted == LARGEST && !discarding) {
        second.post();
      } else {
        second.release();
      }
      if (!first.posted) {
        connection.retry();
      }
    } catch (FabricException | IllegalStateException | Error cause) {
      connection.fail(Connection.reset(cause));
    }
  }
}
