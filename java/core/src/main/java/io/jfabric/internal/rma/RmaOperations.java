package io.jfabric.internal.rma;

import io.jfabric.Access;
import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.TransferList;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.ConnectionListener;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.RangeList;
import io.jfabric.internal.memory.Retainer;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.OperationQueue;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * One connection's puts, gets and atomics, and the flushes that wait for them. Transfers are
 * numbered as they start, and tracked until their data has moved; a flush counts those before it.
 * Small ones on {@link MappedMemory} are done at once, unless they would overtake the send queue.
 */
public final class RmaOperations extends Driver implements ConnectionListener {
  private static final int EXPECTED_AT = 8;
  private static final int RESULT_AT = 16;

  public final RemoteRegions regions;

  private final TransportLimits limits;
  private final Port port;
  private final WorkerMemory buffers;
  private final NativeMemory raw;
  private final Connection connection;
  private final WorkerFlush workerFlush;
  private final Packs packs;
  private final boolean bitwiseAtomics;
  private final long largestPiece;
  private final OperationQueue barriers = new OperationQueue();
  private @Nullable ListTransfers lists;
  private long started;
  private int inFlight;

  /** Writes that have ended here, and how many of them a flush has made visible. */
  private long writes;

  private long flushed;

  /** Whether mapped memory was written since the last flush. */
  private boolean unfenced;

  private @Nullable FabricException unreported;

  /** A write that timed out in the queue, for the next barrier that is submitted. */
  private @Nullable FabricException neverStarted;

  public RmaOperations(
      WorkerConfig config,
      Port port,
      Operations operations,
      WorkerMemory buffers,
      Connection connection,
      ThreadGuard guard,
      WorkerFlush workerFlush,
      Packs packs) {
    super(operations);
    limits = config.limits;
    this.port = port;
    this.buffers = buffers;
    raw = buffers.raw;
    this.connection = connection;
    this.workerFlush = workerFlush;
    this.packs = packs;
    regions = new RemoteRegions(limits, buffers.host(), port, guard, connection);
    bitwiseAtomics = port.hasBitwiseAtomics();
    largestPiece = Math.min(config.option(Option.RMA_MAX_PIECE), limits.maxMessageBytes);
  }

  public boolean transfer(
      Kind kind,
      Request reused,
      Slice local,
      long offset,
      long length,
      RemoteRegion remote,
      long at,
      long tag) {
    limits.require(Capability.RMA);
    RequestImpl request = operations.reusable(reused);
    boolean reads = reads(kind);
    MemorySlice memory =
        reads ? buffers.target(local, offset, length) : buffers.source(local, offset, length);
    WorkerMemory.forRma(memory);
    RemoteRegionImpl region = regions.check(remote, at, length, reads ? Access.READ : Access.WRITE);
    if (!admits(kind, tag)) {
      return false;
    }
    MappedMemory mapped = region.mapped;
    if (mapped != null
        && !kind.notifies()
        && isShortCopy(memory, length)
        && connection.queue.isClear()) {
      // Another thread may close the region meanwhile.
      Retainer.Hold hold = request.retain(buffers.retainer, memory, offset, length);
      copyMapped(mapped, reads, memory.address() + offset, length, at);
      Retainer.release(memory.lease(), hold);
      request.completeInJava(kind, connection, length, 0, hold);
      return true;
    }
    Operation op = draft(kind, reads ? Call.GET : Call.PUT, region, at);
    op.tag = tag;
    boolean oneCall = !kind.notifies() && length <= largestPiece;
    operations.submit(op, connection.queue, request, memory, offset, length, oneCall);
    return true;
  }

  /** Its first step makes no native call, and {@link ListTransfers} takes it from there. */
  public boolean transfer(
      Kind kind, Request reused, TransferList list, RemoteRegion remote, long tag) {
    limits.require(Capability.RMA);
    RequestImpl request = operations.reusable(reused);
    boolean reads = reads(kind);
    RangeList ranges = buffers.ranges(list, reads);
    RemoteRegionImpl region = regions.check(remote, 0, 0, reads ? Access.READ : Access.WRITE);
    if (ranges.remoteEnd() > region.length()) {
      throw new IndexOutOfBoundsException(
          "A range of the list ends at offset %s, out of bounds for a remote region of %s bytes."
              .formatted(ranges.remoteEnd(), region.length()));
    }
    if (!admits(kind, tag)) {
      return false;
    }
    Operation op = draft(kind, reads ? Call.GET : Call.PUT, region, 0);
    WorkerMemory.retainAll(ranges.regions);
    operations.begin(op, request);
    op.list = ranges;
    op.length = ranges.length();
    op.tag = tag;
    connection.queue.submit(op);
    return true;
  }

  /** The mover of lists, which the first list makes. */
  public ListTransfers lists() {
    if (lists == null) {
      lists = new ListTransfers(operations, this, packs, connection);
    }
    return lists;
  }

  public boolean atomic(
      Request reused,
      AtomicKind kind,
      boolean fetch,
      int width,
      RemoteRegion remote,
      long at,
      long operand,
      long expected) {
    limits.require(Capability.ATOMIC);
    RequestImpl request = operations.reusable(reused);
    RemoteRegionImpl region = regions.check(remote, at, width, Access.READ_WRITE);
    region.checkAtomic(at, width);
    if (!admits()) {
      return false;
    }
    MappedMemory mapped = region.mapped;
    if (mapped != null && connection.queue.isClear()) {
      long old =
          width == Long.BYTES
              ? mapped.atomicLong(kind, (int) at, operand, expected)
              : mapped.atomicInt(kind, (int) at, (int) operand, (int) expected);
      accessedMapped(!fetch);
      request.completeInJava(Kind.ATOMIC, connection, width, fetch ? old : 0, null);
      return true;
    }
    Operation op = draft(Kind.ATOMIC, Call.ATOMIC, region, at);
    op.atomic = kind;
    op.fetch = fetch;
    op.operand = operand;
    op.expected = expected;
    op.value = 0;
    operations.submit(op, connection.queue, request, width, !isBySwap(kind));
    return true;
  }

  /** A flush or a fence. */
  public boolean barrier(Kind kind, Request reused) {
    RequestImpl request = operations.reusable(reused);
    if (!admits()) {
      return false;
    }
    boolean oneCall =
        kind == Kind.FLUSH
            && inFlight == 0
            && unreported == null
            && neverStarted == null
            && connection.queue.isClear();
    if (oneCall && flushed == writes) {
      fenceMapped();
      request.completeInJava(kind, connection, 0, 0, null);
      return true;
    }
    // Otherwise its first step does nothing but find its place behind the operations before it.
    Operation op = draftBarrier(kind, oneCall ? Call.FLUSH : Call.CONNECTION, true);
    operations.submit(op, connection.queue, request, 0, oneCall);
    return true;
  }

  /** A flush as part of the worker's. */
  void flush(CompletionCallback callback) {
    Operation op = operations.begin(draftBarrier(Kind.FLUSH, Call.CONNECTION, true), null);
    op.callback = callback;
    connection.queue.submit(op);
  }

  /** The engine's own flush of what has started. It leaves failed writes for the application's. */
  public void flushQuietly(boolean evenIfClean, @Nullable CompletionCallback callback) {
    Operation op = operations.begin(draftBarrier(Kind.FLUSH, Call.FLUSH, false), null);
    op.callback = callback;
    writes += evenIfClean && limits.has(Capability.RMA) ? 1 : 0;
    await(op);
  }

  /** Whether a flush would have anything to wait for or to tell. */
  boolean needsFlush() {
    return isUnconfirmed() || neverStarted != null || connection.queue.queued() > 0;
  }

  @Override
  public void closed(FabricException cause, boolean orderly) {
    if ((started > 0 || unfenced) && isUnconfirmed() && cause instanceof PeerLostException) {
      workerFlush.lostWrites(cause);
    }
  }

  @Override
  public void disconnecting() {
    regions.releaseKeys();
  }

  @Override
  public int start(Operation op, long token) {
    if (op.call == Call.CONNECTION) {
      return Status.DONE;
    }
    if (op.call == Call.SEND_TAGGED) {
      FixedBuffer nothing = buffers.nothing;
      int status =
          port.sendTagged(
              token, connection.handle, nothing.address(), 0, nothing.registration(), op.tag);
      if (status != Status.AGAIN) {
        connection.credit.spend(op.tag, limits.buffering.cost(0));
      }
      return status;
    }
    if (op.call == Call.FLUSH) {
      if (op.writeFailure != null) {
        throw op.writeFailure;
      }
      op.piece = writes;
      return flushWrites(token);
    }
    if (!op.tracked) {
      op.context(RemoteRegionImpl.class).checkNotRevoked();
      // Now, since the notification is urgent and cannot wait.
      if (op.kind.notifies() && !connection.credit.allows(op.tag)) {
        return BLOCKED;
      }
    }
    int status = Status.DONE;
    if (op.call == Call.ATOMIC) {
      status = startAtomic(op, token);
    } else if (op.list == null) {
      status = startPiece(op, op.context(RemoteRegionImpl.class), token);
    }
    if (status != Status.AGAIN && !op.tracked) {
      track(op);
    }
    return status;
  }

  @Override
  public void completedInCall(Operation op) {
    if (op.call == Call.FLUSH) {
      flushed = op.piece;
      return;
    }
    if (op.call == Call.ATOMIC && op.fetch) {
      op.value = resultOf(op);
    }
    moved(op, null);
  }

  @Override
  public void began(Operation op) {
    if (op.context instanceof RemoteRegionImpl region) {
      region.operationBegan();
    }
    if (neverStarted != null && op.reports && isBarrier(op)) {
      op.writeFailure = neverStarted;
      neverStarted = null;
    }
  }

  @Override
  public void succeeded(Operation op, long length, long tag) {
    if (op.abandoned) {
      operations.complete(op, op.cause);
    } else if (op.call == Call.CONNECTION) {
      if (op.kind == Kind.FENCE) {
        connection.queue.fence(op);
      }
      await(op);
    } else if (op.call == Call.FLUSH) {
      flushed = Math.max(flushed, op.piece);
      if (op.kind.notifies()) {
        op.call = Call.SEND_TAGGED;
        connection.queue.submitUrgent(op);
      } else {
        operations.complete(op, null);
      }
    } else if (op.call == Call.PUT || op.call == Call.GET) {
      if (op.list == null) {
        pieceMoved(op);
      } else {
        lists().add(op);
      }
    } else if (op.call == Call.ATOMIC) {
      atomicCompleted(op);
    } else {
      operations.complete(op, null);
    }
  }

  @Override
  public void failed(Operation op, FabricException failure) {
    // A write that was refused before it started is a failed write all the same.
    if (!op.tracked && isWrite(op) && unreported == null) {
      unreported = Failures.earlierWrite(failure);
    }
    super.failed(op, failure);
  }

  @Override
  public void interrupt(Operation op, FabricException cause) {
    if (!op.begun && isWrite(op) && !connection.isDown()) {
      // Barriers that are ahead of it in the queue do not cover it.
      Operation behind = op.next;
      while (behind != null && !isBarrier(behind)) {
        behind = behind.next;
      }
      if (behind == null) {
        neverStarted = Failures.earlierWrite(cause);
      } else {
        behind.writeFailure = Failures.earlierWrite(cause);
      }
    }
    super.interrupt(op, cause);
    // A connection that is down interrupts the parts itself.
    if (op.list != null && op.borrowers > 0 && !connection.isDown()) {
      lists().dropQueued(op, cause);
    }
  }

  @Override
  public void completing(Operation op, @Nullable FabricException failure) {
    if (op.tracked) {
      moved(op, failure);
    }
    if (op.context instanceof RemoteRegionImpl region) {
      region.operationEnded();
    }
    // A flush that was cut short has not told of the write, so the next one must.
    if (op.writeFailure != null && !op.writeFailure.equals(failure) && unreported == null) {
      unreported = op.writeFailure;
    }
    if (op.list != null) {
      WorkerMemory.releaseAll(op.list.regions);
      op.list = null;
    }
    connection.queue.unfence(op);
  }

  /** All bytes of a put or get have moved. */
  void dataMoved(Operation op) {
    if (op.kind.notifies()) {
      moved(op, null);
      await(op);
    } else {
      operations.complete(op, null);
    }
  }

  int startPiece(Operation op, RemoteRegionImpl region, long token) {
    op.piece = Math.min(op.length - op.done, largestPiece);
    if (op.piece == 0) {
      return Status.DONE;
    }
    long local = op.address + op.done;
    long remote = op.remote + op.done;
    return op.call == Call.PUT
        ? port.put(token, connection.handle, local, op.piece, op.registration, remote, region.key)
        : port.get(token, connection.handle, local, op.piece, op.registration, remote, region.key);
  }

  /** Whether {@link #copyMapped} is the best way to move it. */
  static boolean isShortCopy(MemorySlice memory, long length) {
    return length <= MappedMemory.LARGEST_COPY
        && !memory.isTransient()
        && memory.memoryType() == MemoryType.HOST;
  }

  void copyMapped(MappedMemory mapped, boolean reads, long local, long length, long at) {
    if (reads) {
      mapped.get(raw, local, (int) length, (int) at);
    } else {
      mapped.put(raw, local, (int) length, (int) at);
    }
    accessedMapped(!reads);
  }

  private static boolean reads(Kind kind) {
    return kind == Kind.GET || kind == Kind.GET_AND_NOTIFY;
  }

  private static boolean isWrite(Operation op) {
    return op.call == Call.PUT || op.call == Call.ATOMIC;
  }

  private static boolean isBarrier(Operation op) {
    return op.kind == Kind.FLUSH || op.kind == Kind.FENCE || op.kind.notifies();
  }

  private boolean isUnconfirmed() {
    return inFlight > 0 || flushed < writes || unfenced || unreported != null;
  }

  private void accessedMapped(boolean leavesWrite) {
    connection.used = true;
    unfenced |= leavesWrite;
  }

  private void fenceMapped() {
    if (unfenced) {
      unfenced = false;
      VarHandle.fullFence();
    }
  }

  private int flushWrites(long token) {
    fenceMapped();
    return flushed == writes ? Status.DONE : port.flush(token, connection.handle);
  }

  private boolean admits(Kind transfer, long tag) {
    if (transfer.notifies()) {
      limits.checkTag(tag);
    }
    return admits();
  }

  private boolean admits() {
    return operations.admission.admits(connection, connection.queue.queued());
  }

  @SuppressWarnings("ReferenceEquality")
  private Operation draft(Kind kind, Call call, RemoteRegionImpl region, long at) {
    Operation op = operations.draft(kind, this, connection, call);
    if (op.context != region) {
      op.context = region;
    }
    op.remote = region.address + at;
    op.reports = true;
    connection.used = true;
    return op;
  }

  private Operation draftBarrier(Kind kind, Call call, boolean reports) {
    Operation op = operations.draft(kind, this, connection, call);
    op.reports = reports;
    return op;
  }

  private int startAtomic(Operation op, long token) {
    boolean bySwap = isBySwap(op.atomic);
    FixedBuffer scratch = op.buffer(buffers.headers);
    int width = (int) op.length;
    long operand = bySwap ? bitwise(op.atomic, op.expected, op.operand) : op.operand;
    raw.putNative(scratch.address(), width, operand);
    raw.putNative(scratch.address() + EXPECTED_AT, width, op.expected);
    raw.putNative(scratch.address() + RESULT_AT, width, operand);
    return port.atomic(
        token,
        connection.handle,
        bySwap ? AtomicKind.COMPARE_AND_SWAP : op.atomic,
        width,
        bySwap || op.fetch,
        scratch.address(),
        scratch.registration(),
        op.remote,
        op.context(RemoteRegionImpl.class).key);
  }

  private long resultOf(Operation op) {
    return raw.getNative(op.buffer(buffers.headers).address() + RESULT_AT, (int) op.length);
  }

  private void atomicCompleted(Operation op) {
    long old = resultOf(op);
    if (isBySwap(op.atomic) && old != op.expected) {
      op.expected = old;
      connection.queue.submitUrgent(op);
    } else {
      op.value = op.fetch ? old : 0;
      operations.complete(op, null);
    }
  }

  /** Whether it is a loop of compare-and-swap, whose first guess at the old value is 0. */
  private boolean isBySwap(AtomicKind kind) {
    return !bitwiseAtomics
        && (kind == AtomicKind.AND || kind == AtomicKind.OR || kind == AtomicKind.XOR);
  }

  private static long bitwise(AtomicKind kind, long old, long operand) {
    return kind == AtomicKind.AND
        ? old & operand
        : kind == AtomicKind.OR ? old | operand : old ^ operand;
  }

  private void track(Operation op) {
    op.tracked = true;
    op.sequence = started++;
    inFlight++;
    if (op.kind.notifies()) {
      connection.queue.fence(op);
    }
  }

  private void pieceMoved(Operation op) {
    op.done += op.piece;
    if (op.done < op.length) {
      connection.queue.submitUrgent(op);
    } else {
      dataMoved(op);
    }
  }

  /** A transfer's data has moved, or never will. */
  private void moved(Operation op, @Nullable FabricException failure) {
    op.tracked = false;
    inFlight--;
    assert inFlight >= 0;
    boolean write = op.call != Call.GET;
    // An atomic that has fetched has happened, so it leaves nothing to flush.
    writes += write && !(op.call == Call.ATOMIC && op.fetch && failure == null) ? 1 : 0;
    boolean told = !write || failure == null;
    for (Operation barrier = barriers.first(); barrier != null; barrier = barrier.next) {
      if (op.sequence < barrier.sequence) {
        barrier.waitsFor--;
        if (write && failure != null && barrier.reports) {
          barrier.writeFailure = Failures.earlierWrite(failure);
          told = true;
        }
      }
    }
    if (!told && failure != null && unreported == null) {
      unreported = Failures.earlierWrite(failure);
    }
    for (Operation first = barriers.first();
        first != null && first.waitsFor == 0;
        first = barriers.first()) {
      first.dequeue();
      connection.queue.submitUrgent(first);
    }
  }

  /** Flushes once the transfers that have started are over. */
  private void await(Operation op) {
    op.begun = true;
    op.call = Call.FLUSH;
    op.sequence = started;
    op.waitsFor = inFlight;
    if (op.reports && unreported != null) {
      op.writeFailure = unreported;
      unreported = null;
    }
    if (inFlight == 0 || connection.isClosed()) {
      connection.queue.submitUrgent(op);
    } else {
      barriers.add(op);
    }
  }
}
