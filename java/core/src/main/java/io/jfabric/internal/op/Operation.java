package io.jfabric.internal.op;

import io.jfabric.ActiveMessage;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.RangeList;
import io.jfabric.internal.memory.Retainer;
import io.jfabric.internal.support.FixedBufferPool;
import io.jfabric.internal.support.Timer;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Registration;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The pooled record of one operation. It is apart from its request, because it outlives that while
 * the library holds its memory, and because the engine's own operations have none.
 *
 * <pre>
 * spare --draft--&gt; draft --completes inside its first call--&gt; spare
 *                    |
 *                  begin
 *                    v
 *                  live: queued, in the library, or waiting for others --complete--&gt; spare
 * </pre>
 */
public final class Operation extends Timer {
  static final long NO_TOKEN = -1;

  private static final byte[] NO_HEADER = {};

  public final Kind kind;
  public Driver driver;
  public @Nullable RequestImpl request;

  /** Its peer, or for a receive the one that it watches. */
  public @Nullable Peer peer;

  public @Nullable CompletionCallback callback;

  /** For the driver or the callback. */
  public @Nullable Object context;

  /** The native call that is next, or under way. */
  public Call call = Call.CONNECTION;

  public long token = NO_TOKEN;
  public @Nullable OperationQueue queue;
  public @Nullable Operation next;

  /** Whether it has had an effect, so that it can no longer be cancelled. */
  public boolean begun;

  /** Whether its request has completed, while its memory is still in use. */
  public boolean abandoned;

  /** Why it is being stopped. */
  public @Nullable FabricException cause;

  public boolean cancelSent;

  /** Other operations, or the peer, that use its memory. */
  public int borrowers;

  /** Whether it is counted among, or holds, something that its driver must give back. */
  public boolean tracked;

  // Its memory.
  public long address;
  public long length;
  public Registration registration;
  public MemoryType memoryType = MemoryType.HOST;

  public @Nullable FixedBuffer buffer;

  /** The bytes that earlier steps moved, and those of the step under way. */
  public long done;

  public long piece;

  // For tagged messages.
  public long tag;
  public long mask;

  /** A handle of the library's or the peer's for a message that waits. */
  public long handle;

  // For puts, gets and atomic operations.
  public long remote;
  public long key;
  public AtomicKind atomic = AtomicKind.ADD;
  public boolean fetch;
  public long operand;
  public long expected;
  public long value;

  /** The ranges of a put or get of a list, whose regions it has retained. */
  public @Nullable RangeList list;

  /** The next step of a list or of its part, and the step before which a part ends. */
  public int index;

  public int end;

  // For flushes, which wait for the transfers before them.
  public long sequence;
  public int waitsFor;

  /** Whether a flush tells the application of failed writes, and the one that it tells of. */
  public boolean reports;

  public @Nullable FabricException writeFailure;

  /** Whether a stream receive fills its buffer. */
  public boolean all;

  // For active messages.
  public int id;
  public boolean rendezvous;
  public int headerLength;
  public final byte[] header;

  /**
   * Its place in the table. Records name each other so, since a stored reference costs a barrier.
   */
  final int number;

  /** Its neighbours among its peer's records. A spare names the next spare as older. */
  int older = OperationTable.NONE;

  int newer = OperationTable.NONE;
  boolean live;
  @Nullable Operation previous;

  /** What it has retained: a lease, or a hold on one. */
  @Nullable Lease lease;

  Retainer.@Nullable Hold hold;

  Operation(int number, Kind kind, Driver driver, Registration registration) {
    this.number = number;
    this.kind = kind;
    this.driver = driver;
    this.registration = registration;
    boolean framed =
        kind == Kind.ACTIVE_MESSAGE_SEND || kind == Kind.LINK_FRAME || kind == Kind.STREAM_SEND;
    header = framed ? new byte[ActiveMessage.MAX_HEADER] : NO_HEADER;
  }

  public <T> T context(Class<T> type) {
    return type.cast(Objects.requireNonNull(context));
  }

  /**
   * Its buffer, which is taken on first use and released when it completes. A draft keeps it for
   * the next.
   */
  public FixedBuffer buffer(FixedBufferPool<FixedBuffer> from) {
    if (buffer == null) {
      buffer = from.take();
    }
    return buffer;
  }

  /** The memory that it has retained. */
  public @Nullable Lease lease() {
    return hold != null ? hold.lease() : lease;
  }

  /** Whether it has retained a lease that passes a test, or any scatter or gather list. */
  public boolean holds(Predicate<Lease> test) {
    for (int at = 0; list != null && at < list.regions.size(); at++) {
      if (test.test(list.regions.get(at).lease())) {
        return true;
      }
    }
    Lease retained = lease();
    return retained == null ? context instanceof Buffers : test.test(retained);
  }

  public void releaseBuffer() {
    if (buffer != null) {
      buffer.release();
      buffer = null;
    }
  }

  /** Whether it is the engine's own talk with the peer, and serves no request. */
  public boolean isOwn() {
    return kind == Kind.LINK_FRAME
        ? context == null
        : kind == Kind.FLUSH && request == null && !reports;
  }

  public boolean inLibrary() {
    return token != NO_TOKEN;
  }

  public void dequeue() {
    if (queue != null) {
      queue.remove(this);
    }
  }

  /** Uses part of another operation's memory, which the caller keeps alive. */
  public void share(Operation owner, long offset, long bytes) {
    point(owner.address + offset, bytes, owner.registration, owner.memoryType);
  }

  /** Uses a slice, which the caller has retained. */
  public void use(MemorySlice slice) {
    point(slice.address(), slice.length(), slice.lease().registration(), slice.memoryType());
  }

  /** Uses part of a buffer, which the caller keeps. */
  public void use(FixedBuffer memory, long offset, long bytes) {
    point(memory.address() + offset, bytes, memory.registration(), MemoryType.HOST);
  }

  @Override
  public void expire() {
    FabricException why = cause == null && peer != null ? peer.endCause() : cause;
    driver.interrupt(this, why == null ? Failures.timedOut(this) : why);
  }

  /** Unchanged references are not stored again, which spares the collector's write barrier. */
  @SuppressWarnings("ReferenceEquality")
  void point(long at, long bytes, Registration covering, MemoryType type) {
    address = at;
    length = bytes;
    if (registration != covering) {
      registration = covering;
    }
    if (memoryType != type) {
      memoryType = type;
    }
  }

  /** Takes over a reference to a lease, which is under the hold if there is one. */
  void retain(@Nullable Lease retained, Retainer.@Nullable Hold under) {
    if (under == null) {
      lease = retained;
    } else {
      hold = under;
    }
  }

  void releaseMemory() {
    Retainer.release(lease, hold);
    lease = null;
    hold = null;
  }

  /** Forgets what would keep objects alive, and what the next user may leave unset. */
  void clear(Driver idle) {
    request = null;
    cancelSent = false;
    begun = false;

    forget(idle);
    callback = null;
    cause = null;
    writeFailure = null;
    abandoned = false;
    tracked = false;
    rendezvous = false;
    borrowers = 0;
    done = 0;
    piece = 0;
    tag = 0;
    value = 0;
  }

  /** Drops what a spare record keeps of its last connection. */
  void forget(Driver idle) {
    peer = null;
    context = null;
    driver = idle;
  }
}
