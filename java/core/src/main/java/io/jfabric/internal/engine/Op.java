package io.jfabric.internal.engine;

import io.jfabric.ActiveMessage;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.support.Timer;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Call;
import io.jfabric.spi.Registration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The engine's pooled record of one operation. It is apart from its request, because it outlives
 * that while the library holds its memory, and because the engine's own operations have none.
 */
final class Op extends Timer {
  static final long NO_TOKEN = -1;

  /** Its place among the worker's records. */
  final int number;

  private final Operations operations;

  boolean live;
  Kind kind = Kind.SEND;
  Driver driver;
  @Nullable RequestImpl request;

  /** Its peer, or for a receive the endpoint that it watches. */
  @Nullable EndpointImpl endpoint;

  @Nullable Sequel sequel;

  /** For the driver or the sequel. */
  @Nullable Object context;

  /** The native call that is next, or under way. */
  Call call = Call.CONNECTION;

  long token = NO_TOKEN;
  @Nullable OpQueue queue;
  @Nullable Op previous;
  @Nullable Op next;

  /** Whether it has had an effect, so that it can no longer be cancelled. */
  boolean begun;

  /** Whether its request has ended, while its memory is still in use. */
  boolean abandoned;

  /** Why it is being stopped. */
  @Nullable FabricException cause;

  boolean cancelSent;

  /** Other operations, or the peer, that use its memory. */
  int borrowers;

  long address;
  long length;
  Registration registration;
  MemoryType memoryType = MemoryType.HOST;
  @Nullable Lease lease;

  /** What the pin of the lease returned. */
  boolean standingPin;

  Cells.@Nullable Cell cell;

  /** The bytes that earlier steps moved, and those of the step under way. */
  long done;

  long piece;

  long tag;
  long mask;

  /** A handle of the library's or the peer's for a message that waits. */
  long handle;

  long remote;
  long key;

  /** Whether it is counted among, or holds, something that its driver must give back. */
  boolean tracked;

  long sequence;
  int waitsFor;

  /**
   * For a flush: whether it tells the application of failed writes, and the one that it tells of.
   */
  boolean reports;

  @Nullable FabricException writeFailure;

  AtomicKind atomic = AtomicKind.ADD;
  boolean fetch;
  long operand;
  long expected;
  long value;

  /** For a stream receive: whether it fills its buffer. */
  boolean all;

  int id;
  boolean rendezvous;
  int headerLength;
  private final byte[] header = new byte[ActiveMessage.MAX_HEADER];

  /** Runs when an operation has ended, before its record is reused. */
  interface Sequel {
    void after(Op op, @Nullable FabricException failure);
  }

  Op(Operations operations, int number, Driver driver, Registration registration) {
    this.operations = operations;
    this.number = number;
    this.driver = driver;
    this.registration = registration;
  }

  EndpointImpl peer() {
    return Objects.requireNonNull(endpoint);
  }

  <T> T context(Class<T> type) {
    return type.cast(Objects.requireNonNull(context));
  }

  byte[] header() {
    return header;
  }

  /** Its cell, taken on first use and given back at its end. */
  Cells.Cell cell(Cells from) {
    if (cell == null) {
      cell = from.take();
    }
    return cell;
  }

  /** Whether it is the engine's own talk with the peer, and serves no request. */
  boolean isOwn() {
    return kind == Kind.LINK_FRAME
        ? context == null
        : kind == Kind.FLUSH && request == null && !reports;
  }

  boolean inLibrary() {
    return token != NO_TOKEN;
  }

  void dequeue() {
    if (queue != null) {
      queue.remove(this);
    }
  }

  /** Unchanged references are not stored again, which spares the collector's write barrier. */
  @SuppressWarnings("ReferenceEquality")
  void cover(Registration covering, MemoryType type) {
    if (registration != covering) {
      registration = covering;
    }
    if (memoryType != type) {
      memoryType = type;
    }
  }

  /** Uses part of another operation's memory, which the caller keeps alive. */
  void share(Op owner, long offset, long bytes) {
    address = owner.address + offset;
    length = bytes;
    registration = owner.registration;
    memoryType = owner.memoryType;
  }

  /** Forgets what would keep objects alive, and what the next user may leave unset. */
  void clear(Driver idle) {
    driver = idle;
    request = null;
    endpoint = null;
    sequel = null;
    context = null;
    cause = null;
    writeFailure = null;
    begun = false;
    abandoned = false;
    cancelSent = false;
    tracked = false;
    rendezvous = false;
    borrowers = 0;
    done = 0;
    piece = 0;
    tag = 0;
    value = 0;
  }

  @Override
  public void expire() {
    operations.expire(this);
  }
}
