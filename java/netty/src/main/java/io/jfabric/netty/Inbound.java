package io.jfabric.netty;

import io.jfabric.ByteStream;
import io.jfabric.Fabric;
import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.netty.SharedWorker.Hold;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A connection's read buffer, into which a receive is posted whenever it is empty. It is small
 * while little arrives, since every idle connection holds one. At its largest it has a twin, which
 * fills while it is read. A large one comes from the channel's allocator if it can, and the
 * pipeline then gets it whole, without a copy. So what the application retains is its allocator's
 * memory, as on NIO, and no receive waits for it.
 */
final class Inbound {
  private static final int SMALLEST = 2 << 10;
  private static final int GROWTH = 8;
  private static final int LARGEST = Outbound.LARGEST_PIECE;

  /** Fewer bytes are cheaper to copy than a buffer is to replace. */
  private static final int SMALLEST_WHOLE = 32 << 10;

  /** For the process, as is the limit on direct memory, which the application needs too. */
  private static final long MOST_BORROWED =
      Math.min(32L << 20, Runtime.getRuntime().maxMemory() / 8);

  private static final AtomicLong BORROWED = new AtomicLong();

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
    int offset;
    int size;

    /** The allocator's buffer that the memory is, if it is not the pool's. */
    @Nullable ByteBuf whole;

    @Nullable Loan loan;
    boolean posted;
    boolean withdrawn;

    void post() {
      // A fabric that has closed gives no new memory to a connection that lingers.
      if (size != wanted && !discarding) {
        release();
      }
      if (memory == null) {
        loan = borrow();
        memory = loan == null ? allocate() : loan.region;
        offset = loan == null ? 0 : loan.offset;
        size = wanted;
      }
      withdrawn = false;
      posted = stream.tryReceive(receive, memory, offset, size);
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
      if (loan != null) {
        loan.end(!receive.isBufferHeld() && (!posted || receive.isFinished()));
        loan = null;
        BORROWED.addAndGet(-size);
      } else if (memory != null) {
        memory.close();
      }
      posted = false;
      memory = null;
      dropWhole();
    }

    /** Null if the pool has to serve. */
    private @Nullable Loan borrow() {
      ByteBufAllocator allocator = wanted < SMALLEST_WHOLE ? null : connection.bulkAllocator();
      if (allocator == null
          || !allocator.isDirectBufferPooled()
          || BORROWED.get() > MOST_BORROWED - wanted) {
        return null;
      }
      Loan made = null;
      try {
        whole = allocator.directBuffer(wanted);
        made = lend(whole);
      } catch (RuntimeException | OutOfMemoryError full) {
        return null;
      } finally {
        if (made == null) {
          dropWhole();
        }
      }
      BORROWED.addAndGet(made == null ? 0 : wanted);
      return made;
    }

    private void dropWhole() {
      ByteBuf dropped = whole;
      whole = null;
      ReferenceCountUtil.release(dropped);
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

  /**
   * Gives away the buffer that the next bytes are in; null if they must be copied. One that is
   * nearly empty stays, since the application may retain it.
   */
  @Nullable ByteBuf takeWhole() {
    if (position > 0 || limit < SMALLEST_WHOLE) {
      return null;
    }
    try (Hold held = connection.hold()) {
      ByteBuf bytes = first.whole;
      if (bytes == null || !hasBytes() || limit < first.size / GROWTH) {
        return null;
      }
      first.whole = null;
      first.release();
      bytes.writerIndex(limit);
      position = limit;
      refill();
      return bytes;
    }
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

  private @Nullable Loan lend(ByteBuf bytes) {
    Fabric fabric = worker.fabric();
    Block block = RegisteredByteBuf.blockOf(bytes);
    if (bytes.capacity() < wanted || bytes.writerIndex() > 0) {
      return null;
    }
    if (block != null && block.pool.fabric.equals(fabric)) {
      return Loan.ofBlock(block, bytes, 0);
    }
    boolean registers = connection.registers && Loan.isRegistrable(bytes);
    return registers ? Loan.register(fabric, bytes, bytes, 0, wanted) : null;
  }

  private void copy(Region source, ByteBuf target, int length) throws IOException {
    int index = target.writerIndex();
    int from = first.offset + position;
    try {
      if (target.hasArray()) {
        source.getBytes(from, target.array(), target.arrayOffset() + index, length);
      } else if (target.isContiguous()) {
        source.getBytes(from, target.internalNioBuffer(index, length));
      } else {
        target.setBytes(index, source.slice(from, length).toByteArray());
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
    } catch (IllegalStateException fabricClosed) {
      // Only the input ends: what was written still goes out while the connection lingers.
      abandon(Connection.reset(fabricClosed));
      connection.schedule();
    } catch (RuntimeException | Error cause) {
      connection.fail(Connection.reset(cause));
    }
  }
}
