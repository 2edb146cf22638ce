package io.jfabric.internal.engine;

import io.jfabric.Access;
import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.Pinner;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Status;
import org.jspecify.annotations.Nullable;

/**
 * One connection's puts, gets and atomics, and the flushes that wait for them. Transfers are
 * numbered as they start, and tracked until their data has moved; a flush counts those before it.
 * Where nothing is in the way, the native call comes first, and an operation that ends inside it,
 * as on shared memory, never gets a record.
 */
final class OneSided extends Driver {
  private static final int EXPECTED_AT = 8;
  private static final int RESULT_AT = 16;

  private final EndpointImpl endpoint;
  private final long largestPiece;
  private final OpQueue barriers = new OpQueue();
  private long started;
  private int inFlight;

  /** Writes that have ended here, and how many of them a flush has made visible. */
  private long writes;

  private long flushed;
  private @Nullable FabricException unreported;

  /** A write that timed out in the queue, for the next barrier that is submitted. */
  private @Nullable FabricException neverStarted;

  OneSided(Engine engine, EndpointImpl endpoint) {
    super(engine);
    this.endpoint = endpoint;
    largestPiece =
        Math.min(
            engine.fabric.option(Option.RMA_MAX_PIECE), engine.abilities.traits.maxMessageBytes());
  }

  boolean transfer(
      Kind kind,
      Request reused,
      Slice local,
      long offset,
      long length,
      RemoteRegion remote,
      long at,
      long tag) {
    engine.abilities.require(Capability.RMA);
    RequestImpl request = RequestImpl.reusable(engine, reused);
    boolean reads = kind == Kind.GET;
    Borrowing borrowing = engine.borrowing;
    MemorySlice memory =
        reads ? borrowing.target(local, offset, length) : borrowing.source(local, offset, length);
    RemoteRegionImpl region =
        endpoint.regions.check(remote, at, length, reads ? Access.READ : Access.WRITE);
    if (kind == Kind.PUT_AND_NOTIFY) {
      engine.abilities.checkTag(tag);
    }
    boolean oneCall =
        kind != Kind.PUT_AND_NOTIFY
            && length > 0
            && length <= largestPiece
            && !memory.isTransient();
    if (engine.batch.takes(oneCall && !reads, endpoint.lane)) {
      engine.shortcut.begin(kind, request, endpoint, memory, offset, length, 0);
      if (request.target != region) {
        request.target = region;
      }
      request.targetOffset = at;
      engine.batch.addSend(
          request, Call.PUT, endpoint.handle, memory.lease(), region.address + at, region.key);
      return true;
    }
    if (!engine.operations.admits(endpoint, endpoint.lane.queued())) {
      return false;
    }
    if (oneCall && endpoint.lane.allowsCall()) {
      transferNow(kind, request, memory.lease(), memory.address() + offset, length, region, at);
      return true;
    }
    Op op = engine.operations.begin(kind, this, request, endpoint, memory, offset, length);
    op.tag = tag;
    aim(op, reads ? Call.GET : Call.PUT, region, at);
    queue(op);
    return true;
  }

  boolean atomic(
      Request reused,
      AtomicKind kind,
      boolean fetch,
      int width,
      RemoteRegion remote,
      long at,
      long operand,
      long expected) {
    engine.abilities.require(Capability.ATOMIC);
    RequestImpl request = RequestImpl.reusable(engine, reused);
    RemoteRegionImpl region = endpoint.regions.check(remote, at, width, Access.READ_WRITE);
    region.checkAligned(at, width);
    if (!engine.operations.admits(endpoint, endpoint.lane.queued())) {
      return false;
    }
    Cells.Cell scratch = null;
    int status = Status.AGAIN;
    if (endpoint.lane.allowsCall() && !isBySwap(kind) && engine.smallCells.hasFree()) {
      scratch = engine.smallCells.take();
      long token = engine.operations.nextToken();
      status =
          callAtomic(
              token,
              scratch,
              kind,
              fetch,
              width,
              region.address + at,
              region.key,
              operand,
              expected);
      if (status == Status.DONE) {
        endedAtOnce(!fetch);
        request.fetchedAtOnce(endpoint, width, fetch ? resultIn(scratch, width) : 0);
        scratch.giveBack();
        return true;
      }
    }
    Op op = engine.operations.begin(Kind.ATOMIC, this, request, endpoint);
    op.cell = scratch;
    op.length = width;
    op.atomic = kind;
    op.fetch = fetch;
    op.operand = operand;
    op.expected = expected;
    aim(op, Call.ATOMIC, region, at);
    if (scratch == null) {
      queue(op);
    } else {
      endpoint.lane.attempted(op, status);
    }
    return true;
  }

  boolean barrier(Kind kind, Request reused) {
    RequestImpl request = RequestImpl.reusable(engine, reused);
    if (!engine.operations.admits(endpoint, endpoint.lane.queued())) {
      return false;
    }
    if (kind != Kind.FLUSH || !flushNow(request)) {
      queueBarrier(engine.operations.begin(kind, this, request, endpoint));
    }
    return true;
  }

  /** A flush as part of the worker's. */
  void flush(Op.Sequel sequel) {
    Op op = engine.operations.begin(Kind.FLUSH, this, null, endpoint);
    op.sequel = sequel;
    queueBarrier(op);
  }

  /** The engine's own flush of what has started. It leaves failed writes for the application's. */
  void flushQuietly(boolean evenIfClean, Op.@Nullable Sequel sequel) {
    Op op = engine.operations.begin(Kind.FLUSH, this, null, endpoint);
    op.sequel = sequel;
    op.reports = false;
    writes += evenIfClean && engine.abilities.has(Capability.RMA) ? 1 : 0;
    await(op);
  }

  /** An operation without a record has succeeded. */
  void endedAtOnce(boolean leavesWrite) {
    endpoint.used = true;
    endpoint.lane.passed();
    started++;
    writes += leavesWrite ? 1 : 0;
  }

  /** Fills in the record of a put or get whose one call was made without it. */
  void aimWhole(Op op, RemoteRegionImpl region, long at) {
    op.piece = op.length;
    aim(op, op.kind == Kind.PUT ? Call.PUT : Call.GET, region, at);
  }

  /** Whether a flush would have anything to wait for or to tell. */
  boolean needsFlush() {
    return isUnconfirmed() || neverStarted != null || endpoint.lane.queued() > 0;
  }

  void connectionEnded(FabricException cause) {
    if (started > 0 && isUnconfirmed() && cause instanceof PeerLostException) {
      engine.endpoints.lostWrites = cause;
    }
  }

  @Override
  int start(Op op, long token) {
    Port port = engine.port;
    if (op.call == Call.CONNECTION) {
      return Status.DONE;
    }
    if (op.call == Call.SEND_TAGGED) {
      Cells.Cell nothing = engine.nothing;
      int status =
          port.sendTagged(
              token, endpoint.handle, nothing.address(), 0, nothing.registration(), op.tag);
      if (status != Status.AGAIN) {
        endpoint.credit.spend(op.tag, 0);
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
      if (op.kind == Kind.PUT_AND_NOTIFY && !endpoint.credit.allows(op.tag)) {
        return BLOCKED;
      }
    }
    int status = op.call == Call.ATOMIC ? startAtomic(op, token) : startPiece(op, token);
    called(op, status);
    return status;
  }

  @Override
  void called(Op op, int status) {
    if (status != Status.AGAIN && !op.tracked && op.call != Call.FLUSH) {
      track(op);
    }
  }

  @Override
  void succeeded(Op op, long length, long tag) {
    if (op.abandoned) {
      engine.operations.end(op, op.cause);
    } else if (op.call == Call.CONNECTION) {
      if (op.kind == Kind.FENCE) {
        endpoint.lane.fence(op);
      }
      await(op);
    } else if (op.call == Call.FLUSH) {
      flushed = Math.max(flushed, op.piece);
      if (op.kind == Kind.PUT_AND_NOTIFY) {
        op.call = Call.SEND_TAGGED;
        endpoint.lane.submitUrgent(op);
      } else {
        engine.operations.end(op, null);
      }
    } else if (op.call == Call.PUT || op.call == Call.GET) {
      pieceMoved(op);
    } else if (op.call == Call.ATOMIC) {
      atomicEnded(op);
    } else {
      engine.operations.end(op, null);
    }
  }

  @Override
  void failed(Op op, FabricException failure) {
    // A write that was refused before it started is a failed write all the same.
    if (!op.tracked && isWrite(op) && unreported == null) {
      unreported = Failures.earlierWrite(failure);
    }
    super.failed(op, failure);
  }

  @Override
  void interrupt(Op op, FabricException cause) {
    if (!op.begun && isWrite(op) && !endpoint.life.isDown()) {
      // Barriers that are ahead of it in the queue do not cover it.
      Op behind = op.next;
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
  }

  @Override
  void ending(Op op, @Nullable FabricException failure) {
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
    endpoint.lane.unfence(op);
  }

  private static boolean isWrite(Op op) {
    return op.call == Call.PUT || op.call == Call.ATOMIC;
  }

  private static boolean isBarrier(Op op) {
    return op.kind == Kind.FLUSH || op.kind == Kind.FENCE || op.kind == Kind.PUT_AND_NOTIFY;
  }

  private boolean isUnconfirmed() {
    return inFlight > 0 || flushed < writes || unreported != null;
  }

  private void transferNow(
      Kind kind,
      RequestImpl request,
      Lease lease,
      long local,
      long length,
      RemoteRegionImpl region,
      long at) {
    boolean standing = engine.pinner.pin(lease);
    Call call = kind == Kind.PUT ? Call.PUT : Call.GET;
    long token = engine.operations.nextToken();
    int status =
        move(call, token, local, length, lease.registration(), region.address + at, region.key);
    if (status == Status.DONE) {
      endedAtOnce(call == Call.PUT);
      request.doneAtOnce(kind, endpoint, lease.type(), length, 0);
      Pinner.unpin(lease, standing);
    } else {
      Op op =
          engine.operations.adopt(kind, this, request, endpoint, lease, standing, local, length);
      aimWhole(op, region, at);
      endpoint.lane.attempted(op, status);
    }
  }

  /** False if the flush has something to wait for or to tell, or the library has no room. */
  private boolean flushNow(RequestImpl request) {
    if (inFlight > 0 || unreported != null || neverStarted != null || !endpoint.lane.allowsCall()) {
      return false;
    }
    int status = flushWrites(engine.operations.nextToken());
    if (status == Status.DONE) {
      flushed = writes;
      request.doneAtOnce(Kind.FLUSH, endpoint, MemoryType.HOST, 0, 0);
    } else if (status != Status.AGAIN) {
      Op op = engine.operations.begin(Kind.FLUSH, this, request, endpoint);
      op.call = Call.FLUSH;
      op.piece = writes;
      endpoint.lane.attempted(op, status);
    }
    return status != Status.AGAIN;
  }

  private int flushWrites(long token) {
    return flushed == writes ? Status.DONE : engine.port.flush(token, endpoint.handle);
  }

  private void queue(Op op) {
    op.reports = true;
    if (neverStarted != null && isBarrier(op)) {
      op.writeFailure = neverStarted;
      neverStarted = null;
    }
    endpoint.lane.submit(op);
  }

  private void aim(Op op, Call call, RemoteRegionImpl region, long at) {
    op.call = call;
    op.context = region;
    op.remote = region.address + at;
    region.operationBegan();
    endpoint.used = true;
  }

  /** Its first step does nothing but find its place behind the operations before it. */
  private void queueBarrier(Op op) {
    op.call = Call.CONNECTION;
    queue(op);
  }

  private int startPiece(Op op, long token) {
    op.piece = Math.min(op.length - op.done, largestPiece);
    if (op.piece == 0) {
      return Status.DONE;
    }
    long key = op.context(RemoteRegionImpl.class).key;
    return move(
        op.call, token, op.address + op.done, op.piece, op.registration, op.remote + op.done, key);
  }

  private int move(
      Call call, long token, long local, long length, Registration memory, long remote, long key) {
    return call == Call.PUT
        ? engine.port.put(token, endpoint.handle, local, length, memory, remote, key)
        : engine.port.get(token, endpoint.handle, local, length, memory, remote, key);
  }

  private int startAtomic(Op op, long token) {
    boolean bySwap = isBySwap(op.atomic);
    return callAtomic(
        token,
        op.cell(engine.smallCells),
        bySwap ? AtomicKind.COMPARE_AND_SWAP : op.atomic,
        bySwap || op.fetch,
        (int) op.length,
        op.remote,
        op.context(RemoteRegionImpl.class).key,
        bySwap ? bitwise(op.atomic, op.expected, op.operand) : op.operand,
        op.expected);
  }

  private int callAtomic(
      long token,
      Cells.Cell scratch,
      AtomicKind kind,
      boolean fetch,
      int width,
      long remote,
      long key,
      long operand,
      long expected) {
    engine.pinned.putNative(scratch.address(), width, operand);
    engine.pinned.putNative(scratch.address() + EXPECTED_AT, width, expected);
    engine.pinned.putNative(scratch.address() + RESULT_AT, width, operand);
    return engine.port.atomic(
        token,
        endpoint.handle,
        kind,
        width,
        fetch,
        scratch.address(),
        scratch.registration(),
        remote,
        key);
  }

  private long resultIn(Cells.Cell scratch, int width) {
    return engine.pinned.getNative(scratch.address() + RESULT_AT, width);
  }

  private void atomicEnded(Op op) {
    long old = resultIn(op.cell(engine.smallCells), (int) op.length);
    if (isBySwap(op.atomic) && old != op.expected) {
      op.expected = old;
      endpoint.lane.submitUrgent(op);
    } else {
      op.value = op.fetch ? old : 0;
      engine.operations.end(op, null);
    }
  }

  /** Whether it is a loop of compare-and-swap, whose first guess at the old value is 0. */
  private boolean isBySwap(AtomicKind kind) {
    return !engine.bitwiseAtomics
        && (kind == AtomicKind.AND || kind == AtomicKind.OR || kind == AtomicKind.XOR);
  }

  private static long bitwise(AtomicKind kind, long old, long operand) {
    return kind == AtomicKind.AND
        ? old & operand
        : kind == AtomicKind.OR ? old | operand : old ^ operand;
  }

  private void track(Op op) {
    op.tracked = true;
    op.sequence = started++;
    inFlight++;
    if (op.kind == Kind.PUT_AND_NOTIFY) {
      endpoint.lane.fence(op);
    }
  }

  private void pieceMoved(Op op) {
    op.done += op.piece;
    if (op.done < op.length) {
      endpoint.lane.submitUrgent(op);
    } else if (op.kind == Kind.PUT_AND_NOTIFY) {
      moved(op, null);
      await(op);
    } else {
      engine.operations.end(op, null);
    }
  }

  /** A transfer's data has moved, or never will. */
  private void moved(Op op, @Nullable FabricException failure) {
    op.tracked = false;
    inFlight--;
    boolean write = op.call != Call.GET;
    // An atomic that has fetched has happened, so it leaves nothing to flush.
    writes += write && !(op.call == Call.ATOMIC && op.fetch && failure == null) ? 1 : 0;
    boolean told = !write || failure == null;
    for (Op barrier = barriers.first(); barrier != null; barrier = barrier.next) {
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
    for (Op first = barriers.first();
        first != null && first.waitsFor == 0;
        first = barriers.first()) {
      first.dequeue();
      endpoint.lane.submitUrgent(first);
    }
  }

  /** Flushes once the transfers that have started are over. */
  private void await(Op op) {
    op.begun = true;
    op.call = Call.FLUSH;
    op.sequence = started;
    op.waitsFor = inFlight;
    if (op.reports && unreported != null) {
      op.writeFailure = unreported;
      unreported = null;
    }
    if (inFlight == 0 || endpoint.life.isReleased()) {
      endpoint.lane.submitUrgent(op);
    } else {
      barriers.add(op);
    }
  }
}
