package io.jfabric.internal.engine;

import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.Pinner;
import io.jfabric.internal.support.Log;
import io.jfabric.spi.Status;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The life of every operation: admission, native slots, exactly one end, and quarantine. */
final class Operations {
  /** Slots beyond the application's, for the engine's own traffic. */
  static final int RESERVED_SLOTS = 1024;

  /** From {@link #start}: the driver threw. */
  private static final int THREW = 4;

  private static final int FIRST_RECORDS = 64;
  private static final long GENERATION = 1L << 32;

  private final Engine engine;
  private final Counters counters;
  private final int limit;
  private final int reserve;
  private final int queueLimit;

  // Records are named by their numbers, since each stored reference costs a write barrier.
  private Op[] all = new Op[FIRST_RECORDS];
  private int made;
  private int[] spare = new int[FIRST_RECORDS];
  private int spareCount;

  /** The record that has, or last had, each slot. */
  private final int[] bySlot;

  /** A token for each free slot, with the generation that the slot has reached. */
  private final long[] freeTokens;

  private int freeCount;
  private int quarantined;
  private Option<Integer> boundReached = Option.WORKER_MAX_OPERATIONS;
  private @Nullable EndpointImpl crowding;
  private @Nullable FabricException thrown;

  Operations(Engine engine, Counters counters, int limit, int queueLimit) {
    this.engine = engine;
    this.counters = counters;
    this.limit = limit;
    reserve = limit / 8;
    this.queueLimit = queueLimit;
    bySlot = new int[limit + RESERVED_SLOTS];
    freeTokens = new long[bySlot.length];
    for (int slot = bySlot.length - 1; slot >= 0; slot--) {
      freeTokens[freeCount++] = slot;
    }
  }

  /** Whether the application may submit an operation that would wait behind so many others. */
  boolean admits(int queued) {
    if (counters.pending + quarantined < limit && queued < queueLimit) {
      return true;
    }
    boundReached = queued < queueLimit ? Option.WORKER_MAX_OPERATIONS : Option.ENDPOINT_MAX_QUEUED;
    counters.backPressure++;
    crowding = null;
    return false;
  }

  /**
   * As {@link #admits(int)}, towards a peer. The last slots are kept from one that has many
   * already, so that a peer which answers nothing cannot take them all.
   */
  boolean admits(EndpointImpl peer, int queued) {
    long room = limit - counters.pending - quarantined;
    if (room > 0
        && room <= reserve
        && peer.outgoing + peer.abandoned > room
        && engine.endpoints.count() > 1) {
      counters.backPressure++;
      crowding = peer;
      return false;
    }
    return admits(queued);
  }

  /** Whether an operation would be admitted and get a slot, whatever became of so many before. */
  boolean hasRoom(int gathered) {
    return counters.pending + quarantined < limit - reserve
        && gathered < queueLimit
        && freeCount > 0;
  }

  /** Explains the last refusal. */
  BackPressureException backPressure() {
    EndpointImpl peer = crowding;
    crowding = null;
    if (peer != null) {
      return new BackPressureException(
          "Too many operations towards %s: %d are pending and %d in quarantine, and the rest of %s is kept for other peers. Poll until some have ended, or abort the endpoint if that peer does not answer."
              .formatted(peer.name, peer.outgoing, peer.abandoned, Option.WORKER_MAX_OPERATIONS));
    }
    return new BackPressureException(
        "Too many operations: %d are pending and %d in quarantine, and %s is %d. Poll until some have ended, or raise that option."
            .formatted(
                counters.pending, quarantined, boundReached, engine.fabric.option(boundReached)));
  }

  int slots() {
    return bySlot.length;
  }

  int quarantined() {
    return quarantined;
  }

  /** Makes an operation without memory. */
  Op begin(Kind kind, Driver driver, @Nullable RequestImpl request, @Nullable EndpointImpl peer) {
    Op op = take(kind, driver, peer);
    op.address = engine.nothing.address();
    op.registration = engine.nothing.registration();
    op.memoryType = MemoryType.HOST;
    op.length = 0;
    return bind(op, request);
  }

  /** Makes an operation on a checked range, which it pins. If this throws, nothing has changed. */
  Op begin(
      Kind kind,
      Driver driver,
      @Nullable RequestImpl request,
      @Nullable EndpointImpl peer,
      MemorySlice memory,
      long offset,
      long length) {
    if (memory.isTransient()) {
      MemorySlice copy = engine.borrowing.bounce(length);
      try {
        engine.pinned.copy(memory.address() + offset, copy.address(), length);
        return begin(kind, driver, request, peer, copy, 0, length);
      } finally {
        copy.lease().close();
      }
    }
    Lease lease = memory.lease();
    boolean standing = engine.pinner.pin(lease);
    return adopt(kind, driver, request, peer, lease, standing, memory.address() + offset, length);
  }

  /** Makes an operation that takes over the caller's pin. */
  Op adopt(
      Kind kind,
      Driver driver,
      @Nullable RequestImpl request,
      @Nullable EndpointImpl peer,
      Lease lease,
      boolean standingPin,
      long address,
      long length) {
    Op op = take(kind, driver, peer);
    op.lease = lease;
    op.standingPin = standingPin;
    op.address = address;
    op.length = length;
    op.cover(lease.registration(), lease.type());
    return bind(op, request);
  }

  /** The token that the next native call must use; {@link Op#NO_TOKEN} if no slot is free. */
  long nextToken() {
    return freeCount == 0 ? Op.NO_TOKEN : freeTokens[freeCount - 1];
  }

  /** Keeps the next token, which must exist, for a call that is made later. */
  long reserveToken() {
    return freeTokens[--freeCount];
  }

  /** Makes a reserved token the next again, as {@link #settle} expects. */
  void makeNext(long token) {
    freeTokens[freeCount++] = token;
  }

  /** Makes an operation's next native call. Unless it must wait, {@link #settle} follows. */
  int start(Op op) {
    try {
      int status = freeCount == 0 ? Status.AGAIN : op.driver.start(op, nextToken());
      counters.retries += status == Status.AGAIN ? 1 : 0;
      return status;
    } catch (FabricException failure) {
      thrown = failure;
      return THREW;
    }
  }

  /** Acts on what a native call returned. */
  void settle(Op op, int status) {
    op.begun = true;
    if (status == Status.PENDING) {
      occupy(op, reserveToken());
    } else if (status == Status.DONE) {
      op.driver.succeeded(op, op.length, op.tag);
    } else if (status == THREW && thrown != null) {
      op.driver.failed(op, thrown);
    } else {
      failed(op, status, 0);
    }
  }

  /** The library has an operation, with a token that was reserved. */
  void occupy(Op op, long token) {
    op.begun = true;
    op.token = token;
    bySlot[(int) token] = op.number;
  }

  /** Frees a token's slot, for the next generation. */
  void free(long token) {
    makeNext((token + GENERATION) & Long.MAX_VALUE);
  }

  /** A native completion of an operation that has a record. */
  void completed(long token, int status, long length, long tag) {
    int slot = (int) token;
    Op op = slot >= 0 && slot < bySlot.length ? all[bySlot[slot]] : null;
    if (op == null || op.token != token) {
      Log.warn("The library completed an operation that it did not have: token " + token + ".");
      return;
    }
    vacate(op);
    if (op.kind == Kind.RECEIVE) {
      engine.receives.countIfMatched(op, status, length, tag);
    }
    if (status == Status.DONE) {
      op.driver.succeeded(op, length, tag);
    } else {
      failed(op, status, length);
    }
  }

  /** Ends an operation whose memory nobody uses any more. */
  void end(Op op, @Nullable FabricException failure) {
    if (!op.live) {
      return;
    }
    op.live = false;
    EndpointImpl peer = op.endpoint;
    if (op.queue != null) {
      op.dequeue();
      if (peer != null) {
        peer.lane.resumeLater();
      }
    }
    if (op.isScheduled()) {
      engine.timers.cancel(op);
    }
    if (op.abandoned) {
      countQuarantined(op, -1);
      if (op.request != null) {
        op.request.bufferReleased(op);
      }
    } else {
      finishRequest(op, failure);
    }
    op.driver.ending(op, failure);
    if (op.lease != null) {
      Pinner.unpin(op.lease, op.standingPin);
      op.lease = null;
    }
    if (op.cell != null) {
      op.cell.giveBack();
      op.cell = null;
    }
    if (op.sequel != null) {
      op.sequel.after(op, failure);
    }
    op.clear(engine.parked);
    spare[spareCount++] = op.number;
  }

  /** Ends the request now, and the operation as soon as nobody uses its memory. */
  void stop(Op op, FabricException cause) {
    if (!op.inLibrary() && op.borrowers == 0) {
      end(op, cause);
    } else if (!op.abandoned) {
      op.dequeue();
      engine.timers.cancel(op);
      op.cause = cause;
      op.abandoned = true;
      countQuarantined(op, 1);
      finishRequest(op, cause);
    }
  }

  void expire(Op op) {
    FabricException cause = op.cause;
    if (cause == null && op.endpoint != null) {
      cause = op.endpoint.life.endCause();
    }
    op.driver.interrupt(op, cause == null ? Failures.timedOut(op) : cause);
  }

  /** Visits every operation that has not ended. The visitor may end or begin any. */
  void forEach(Consumer<Op> visitor) {
    engine.shortcut.recordAll();
    for (int index = 0; index < made; index++) {
      Op op = all[index];
      if (op.live) {
        visitor.accept(op);
      }
    }
  }

  /** Ends what is left, after the port has closed. */
  void endAll(CancelledException cause) {
    forEach(
        op -> {
          if (op.inLibrary()) {
            vacate(op);
            end(op, cause);
          }
        });
    // Operations that lent their memory to others end with the last of those.
    forEach(
        op -> {
          if (op.sequel != null) {
            end(op, cause);
          }
        });
    forEach(op -> end(op, cause));
  }

  private Op take(Kind kind, Driver driver, @Nullable EndpointImpl peer) {
    Op op = spareCount > 0 ? all[spare[--spareCount]] : make(driver);
    op.live = true;
    if (op.kind != kind) {
      op.kind = kind;
    }
    op.driver = driver;
    if (peer != null) {
      op.endpoint = peer;
      peer.count(kind, 1);
    }
    return op;
  }

  private Op make(Driver driver) {
    if (made == all.length) {
      int[] moreSpare = new int[2 * made];
      all = Arrays.copyOf(all, moreSpare.length);
      spare = moreSpare;
    }
    Op op = new Op(this, made, driver, engine.nothing.registration());
    all[made++] = op;
    return op;
  }

  private Op bind(Op op, @Nullable RequestImpl request) {
    if (request != null) {
      op.request = request;
      request.begin(op);
    }
    return op;
  }

  private void finishRequest(Op op, @Nullable FabricException failure) {
    if (op.endpoint != null) {
      op.endpoint.count(op.kind, -1);
      op.endpoint.used |= failure == null && op.request != null && op.kind.isDelivered();
    }
    if (op.request != null) {
      op.request.finish(op, failure);
    }
  }

  private void countQuarantined(Op op, int change) {
    if (op.request != null) {
      quarantined += change;
      if (op.endpoint != null) {
        op.endpoint.abandoned += change;
      }
    }
  }

  private void vacate(Op op) {
    free(op.token);
    op.token = Op.NO_TOKEN;
  }

  private void failed(Op op, int status, long length) {
    FabricException failure =
        op.cause != null && Status.kind(status) == Status.CANCELLED
            ? op.cause
            : Failures.of(engine.port, op, status, length);
    if (failure instanceof PeerLostException loss) {
      if (op.endpoint != null && op.kind != Kind.RECEIVE) {
        failure = op.endpoint.life.libraryFailed(loss);
      } else if (engine.shutdown.hasBegun()) {
        // This worker closed the connection that the message was coming over.
        failure = Failures.cancelled(op);
      }
    }
    op.driver.failed(op, failure);
  }
}
