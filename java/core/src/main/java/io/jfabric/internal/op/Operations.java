package io.jfabric.internal.op;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Request;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.Retainer;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.Waiting;
import io.jfabric.internal.support.Log;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** The life of every operation: its submit, exactly one completion, and quarantine. */
public final class Operations {
  /** Slots beyond the application's, for the engine's own traffic. */
  private static final int RESERVED_SLOTS = 1024;

  /** From {@link #start}: the driver threw. */
  private static final int THREW = 4;

  private static final long SWEEP_NANOS = TimeUnit.SECONDS.toNanos(1);

  public final Admission admission;

  /** The driver of operations that make no native call. */
  public final Driver passive = new Driver(this);

  /** For calls that wait behind no other operation, such as fetching a message that has matched. */
  public final SendQueue unordered;

  /** How many parts of lists are under way. */
  public int parts;

  final Poller poller;
  private final WorkerConfig config;
  private final Port port;
  private final Waiting waiting;
  private final WorkerMemory buffers;
  private final Retainer retainer;
  private final OperationTable table;
  private boolean sweepWanted;
  private long lastSweep = System.nanoTime();

  private @Nullable FabricException thrown;

  @SuppressWarnings("NullAway") // The queue only keeps this.
  public Operations(
      WorkerConfig config,
      Port port,
      Poller poller,
      Waiting waiting,
      WorkerMemory buffers,
      IntSupplier connections) {
    this.config = config;
    this.port = port;
    this.poller = poller;
    this.waiting = waiting;
    this.buffers = buffers;
    retainer = buffers.retainer;
    admission = new Admission(config, poller.counters, connections);
    table =
        new OperationTable(
            slotsFor(config.option(Option.WORKER_MAX_OPERATIONS)),
            passive,
            buffers.nothing.registration());
    unordered = new SendQueue(this, null);
  }

  /** The slots that a port needs. */
  public static int slotsFor(int maxOperations) {
    return maxOperations + RESERVED_SLOTS;
  }

  /** Whether one more part of a list leaves the engine enough of its own slots. */
  public boolean hasSlotForPart() {
    return parts < RESERVED_SLOTS / 2;
  }

  public RequestImpl newRequest() {
    return new RequestImpl(config, port, poller, waiting, this, true);
  }

  /** For a connect, a close or the like, which the application may ask for again. */
  public RequestImpl newSingleUseRequest() {
    return new RequestImpl(config, port, poller, waiting, this, false);
  }

  /** Checks a request that the application wants to reuse. */
  public RequestImpl reusable(Request request) {
    if (!(request instanceof RequestImpl own) || !own.belongsTo(this)) {
      Objects.requireNonNull(request, "request");
      throw new IllegalArgumentException(
          "The request is of another worker. Take one from newRequest() of " + config.label + ".");
    }
    own.checkReusable();
    return own;
  }

  /** Turns the result of a reusing form into that of the plain form. */
  public Request admitted(boolean admitted, Request request) {
    if (!admitted) {
      throw admission.refusal();
    }
    return request;
  }

  /**
   * A record for the caller to fill with its arguments, and to pass to {@code submit} or {@code
   * begin} before it drafts another of that kind. It may also drop it.
   */
  @SuppressWarnings("ReferenceEquality")
  public Operation draft(Kind kind, Driver driver, @Nullable Peer peer, Call call) {
    Operation op = table.spare(kind);
    if (op.driver != driver) {
      op.driver = driver;
    }
    if (op.peer != peer) {
      op.peer = peer;
    }
    if (op.call != call) {
      op.call = call;
    }
    return op;
  }

  /**
   * Submits a draft on a checked range, which it retains. If the region is closed, this throws, and
   * nothing has changed.
   *
   * @param oneCall whether the operation is complete if its first native call is
   */
  public void submit(
      Operation op,
      SendQueue queue,
      RequestImpl request,
      MemorySlice memory,
      long offset,
      long length,
      boolean oneCall) {
    if (memory.isTransient()) {
      queue.submit(begin(op, request, memory, offset, length));
      return;
    }
    Lease lease = memory.lease();
    Retainer.Hold hold = request.retain(retainer, memory, offset, length);
    op.point(memory.address() + offset, length, lease.registration(), lease.type());
    submit(op, queue, request, lease, hold, oneCall);
  }

  /** Submits a draft that has no memory of the application's. */
  public void submit(
      Operation op, SendQueue queue, RequestImpl request, long length, boolean oneCall) {
    op.point(buffers.nothing.address(), length, buffers.nothing.registration(), MemoryType.HOST);
    submit(op, queue, request, null, null, oneCall);
  }

  /**
   * The token for a native call that repeats its request's last one, as {@link RequestImpl#repeat}
   * explains. It is negative if a bound is near or anything is in the way.
   */
  public long tokenToRepeat(SendQueue queue) {
    return queue.isClear() && admission.isRoomy() ? table.nextToken : Operation.NO_TOKEN;
  }

  /** Whether {@link #draft} need not allocate, and so cannot fail after a native call. */
  public boolean hasSpare(Kind kind) {
    return table.hasSpare(kind);
  }

  /**
   * Makes a draft live for a repeated call that did not complete, and acts on its status. Its
   * driver gets no {@link Driver#began}.
   */
  public void adopt(
      Operation op,
      SendQueue queue,
      RequestImpl request,
      Retainer.Hold hold,
      long address,
      long length,
      int status) {
    op.point(address, length, hold.registration, hold.type);
    table.add(op);
    op.retain(null, hold);
    op.request = request;
    request.beginRepeat(op);
    if (op.peer != null) {
      op.peer.count(op.kind, 1);
    }
    if (status == Status.PENDING) {
      op.begun = true;
      table.occupy(op);
    } else {
      queue.finishFirst(op, status);
    }
  }

  /** Makes a draft live, without memory and without starting it. */
  public Operation begin(Operation op, @Nullable RequestImpl request) {
    op.point(buffers.nothing.address(), 0, buffers.nothing.registration(), MemoryType.HOST);
    return bind(op, request, null, null);
  }

  /**
   * Makes a draft live on a checked range, which it retains. If this throws, nothing has changed.
   */
  public Operation begin(
      Operation op, @Nullable RequestImpl request, MemorySlice memory, long offset, long length) {
    if (memory.isTransient()) {
      MemorySlice copy = buffers.bounce(length);
      try {
        buffers.raw.copy(memory.address() + offset, copy.address(), length);
        return begin(op, request, copy, 0, length);
      } finally {
        copy.lease().close();
      }
    }
    Lease lease = memory.lease();
    Retainer.Hold hold = retainer.retain(lease);
    op.point(memory.address() + offset, length, lease.registration(), lease.type());
    return bind(op, request, lease, hold);
  }

  /** Makes a live operation that has no arguments yet. */
  public Operation begin(
      Kind kind, Driver driver, @Nullable RequestImpl request, @Nullable Peer peer) {
    return begin(draft(kind, driver, peer, Call.CONNECTION), request);
  }

  /** The library has completed a native call. */
  public void completed(long token, int status, long length, long tag) {
    Operation op = table.byToken(token);
    if (op == null) {
      Log.warn("The library completed an operation that it did not have: token " + token + ".");
      return;
    }
    table.vacate(op);
    op.driver.onCompletion(op, status, length, tag);
  }

  /** Completes an operation whose memory nobody uses any more. */
  public void complete(Operation op, @Nullable FabricException failure) {
    if (!op.live) {
      return;
    }
    op.live = false;
    if (op.queue != null) {
      op.dequeue();
      if (op.peer != null) {
        op.peer.queue.resumeLater();
      }
    }
    if (op.isScheduled()) {
      poller.timers.cancel(op);
    }
    if (!op.abandoned) {
      completeRequest(op, failure);
    } else if (op.request != null) {
      admission.countQuarantined(op.peer, -1);
      op.request.bufferReleased(op);
    }
    op.driver.completing(op, failure);
    op.releaseMemory();
    op.releaseBuffer();
    if (op.callback != null) {
      op.callback.completed(op, failure);
    }
    table.remove(op);
    op.clear(passive);
  }

  /**
   * As {@link #complete}, for a receive that has succeeded, and to which nothing else was done. Its
   * driver gets no {@link Driver#completing}.
   */
  public void completeReceive(Operation op, long length, long tag) {
    op.live = false;
    if (op.peer != null) {
      op.peer.waiting--;
    }
    Objects.requireNonNull(op.request).succeed(length, tag);
    op.request = null;
    op.begun = false;
    op.releaseMemory();
    table.remove(op);
  }

  /** Fails the request now, and completes the operation as soon as nobody uses its memory. */
  public void abandon(Operation op, FabricException cause) {
    if (!op.inLibrary() && op.borrowers == 0) {
      complete(op, cause);
    } else if (!op.abandoned) {
      op.dequeue();
      poller.timers.cancel(op);
      op.cause = cause;
      op.abandoned = true;
      if (op.request != null) {
        admission.countQuarantined(op.peer, 1);
      }
      completeRequest(op, cause);
    }
  }

  /** Visits every operation that has not completed. The visitor may complete or begin any. */
  public void forEach(Consumer<Operation> visitor) {
    table.forEach(visitor);
  }

  /**
   * Visits the operations that a peer has now, the oldest first, unless they complete meanwhile.
   */
  @SuppressWarnings("ReferenceEquality")
  public void forEach(Peer peer, Consumer<Operation> visitor) {
    for (Operation op : table.of(peer)) {
      if (op.live && op.peer == peer) {
        visitor.accept(op);
      }
    }
  }

  /** Has spare records forget a closed connection, at a cost that many closes share. */
  public void connectionClosed() {
    sweepWanted = true;
    sweepIfDue();
  }

  /** Also called when the worker is idle, for the last of several closes. */
  public void sweepIfDue() {
    long now = poller.clock.coarseNanos();
    if (sweepWanted && now - lastSweep >= SWEEP_NANOS) {
      sweepWanted = false;
      lastSweep = now;
      table.sweep();
    }
  }

  /** Completes what is left, after the port has closed. */
  public void completeAll(CancelledException cause) {
    forEach(
        op -> {
          if (op.inLibrary()) {
            table.vacate(op);
            complete(op, cause);
          }
        });
    // Operations that lent their memory to others complete with the last of those.
    forEach(
        op -> {
          if (op.callback != null) {
            complete(op, cause);
          }
        });
    forEach(op -> complete(op, cause));
  }

  /** Makes an operation's next native call. Unless it must wait, {@link #settle} follows. */
  int start(Operation op) {
    try {
      long token = table.nextToken;
      return token == Operation.NO_TOKEN ? Status.AGAIN : op.driver.start(op, token);
    } catch (FabricException failure) {
      thrown = failure;
      return THREW;
    }
  }

  /** Acts on what a native call returned. */
  void settle(Operation op, int status) {
    op.begun = true;
    if (status == Status.PENDING) {
      table.occupy(op);
    } else if (status == Status.DONE) {
      op.driver.succeeded(op, op.length, op.tag);
    } else if (status == THREW && thrown != null) {
      op.driver.failed(op, thrown);
    } else {
      failed(op, status, 0);
    }
  }

  void failed(Operation op, int status, long length) {
    FabricException failure =
        op.cause != null && Status.kind(status) == Status.CANCELLED
            ? op.cause
            : Failures.of(port, op, status, length);
    if (failure instanceof PeerLostException loss) {
      if (op.peer != null && op.kind != Kind.RECEIVE) {
        failure = op.peer.libraryFailed(loss);
      } else if (poller.guard.isClosing()) {
        // This worker closed the connection that the message was coming over.
        failure = Failures.cancelled(op);
      }
    }
    op.driver.failed(op, failure);
  }

  /**
   * The native call comes first if nothing is in its way, and a draft that completes inside it
   * never becomes live.
   */
  private void submit(
      Operation op,
      SendQueue queue,
      RequestImpl request,
      @Nullable Lease lease,
      Retainer.@Nullable Hold hold,
      boolean oneCall) {
    if (!queue.isClear()) {
      queue.submit(bind(op, request, lease, hold));
      return;
    }
    int status;
    try {
      status = queue.startFirst(op);
    } catch (RuntimeException | Error broken) {
      // The library may have the memory and the token, and only closing the worker settles that.
      buffers.heldUntilClose.add(() -> Retainer.release(lease, hold));
      poller.fail(broken);
      throw broken;
    }
    if (status == Status.DONE && oneCall) {
      op.driver.completedInCall(op);
      request.completeInCall(op, hold);
      Retainer.release(lease, hold);
      queue.finishFirst();
    } else {
      queue.finishFirst(bind(op, request, lease, hold), status);
    }
  }

  private Operation bind(
      Operation op,
      @Nullable RequestImpl request,
      @Nullable Lease lease,
      Retainer.@Nullable Hold hold) {
    table.add(op);
    op.retain(lease, hold);
    if (request != null) {
      op.request = request;
      request.begin(op);
    }
    if (op.peer != null) {
      op.peer.count(op.kind, 1);
      op.driver.began(op);
    }
    return op;
  }

  private static void completeRequest(Operation op, @Nullable FabricException failure) {
    if (op.peer != null) {
      op.peer.count(op.kind, -1);
      op.peer.used |= failure == null && op.request != null && op.kind.isDelivered();
    }
    if (op.request != null) {
      op.request.complete(op, failure);
    }
  }
}
