package io.jfabric.internal.tag;

import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.Retainer;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.op.SendQueue;
import io.jfabric.internal.support.Timers;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Tagged receives. */
public final class TaggedReceives extends Driver {

  /** How long a receive that watches a lost peer may look for what that peer left. */
  private static final long LAST_LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  public final SendQueue queue;

  /** Moves a message from pooled memory to where the application wants it. */
  private interface CopyOut {
    void take(long address, long length);
  }

  private final TransportLimits limits;
  private final Port port;
  private final Timers timers;
  private final WorkerMemory buffers;
  private final NativeMemory raw;
  private final ReceiveCredits credits;

  public TaggedReceives(
      TransportLimits limits,
      Port port,
      Timers timers,
      Operations operations,
      WorkerMemory buffers,
      ReceiveCredits credits) {
    super(operations);
    this.limits = limits;
    this.port = port;
    this.timers = timers;
    this.buffers = buffers;
    raw = buffers.raw;
    this.credits = credits;
    queue = new SendQueue(operations, null);
  }

  /** Posts a receive that is like its request's last one; false leaves it to {@code receive}. */
  public boolean repeat(
      RequestImpl request,
      MemorySlice memory,
      long offset,
      long length,
      Match match,
      @Nullable Connection watched) {
    long token = operations.tokenToRepeat(queue);
    if (token < 0
        || !request.belongsTo(operations)
        || memory.isReadOnly()
        || !limits.allows(match, length)
        || (watched != null && watched.isDown())) {
      return false;
    }
    Operation op = draft(match, watched);
    Retainer.Hold hold = request.repeat(Kind.RECEIVE, watched, memory, offset, length);
    if (hold == null) {
      return false;
    }
    long address = memory.address() + offset;
    int status = port.receiveTagged(token, address, length, hold.registration, op.tag, op.mask);
    operations.adopt(op, queue, request, hold, address, length, status);
    return true;
  }

  /** Returns false at a bound. The connection is the one that the match watches. */
  public boolean receive(
      Request reused,
      Slice slice,
      long offset,
      long length,
      Match match,
      @Nullable Connection watched) {
    RequestImpl request = operations.reusable(reused);
    MemorySlice memory = buffers.target(slice, offset, length);
    if (!admits(match)) {
      return false;
    }
    Operation op = draft(match, watched);
    if (watched != null && watched.isDown()) {
      post(operations.begin(op, request, memory, offset, length));
    } else {
      operations.submit(op, queue, request, memory, offset, length, false);
    }
    return true;
  }

  public boolean receive(
      RequestImpl request, ByteBuffer buffer, Match match, @Nullable Connection watched) {
    if (buffer.isReadOnly()) {
      throw new IllegalArgumentException("The buffer is read-only. Receive into a writable one.");
    }
    ByteBuffer target = buffer.duplicate();
    CopyOut copyOut =
        (address, length) -> {
          raw.read(address, target, target.position(), (int) length);
          buffer.position(Math.min(buffer.limit(), target.position() + (int) length));
        };
    return throughCopy(request, target.remaining(), match, watched, copyOut, null);
  }

  /** Receives one message into several slices. */
  public boolean scatter(
      RequestImpl request, List<? extends Slice> list, Match match, @Nullable Connection watched) {
    BufferList parts = new BufferList(buffers, list, true);
    if (parts.slices.size() == 1) {
      return receive(request, parts.slices.get(0), 0, parts.length, match, watched);
    }
    if (!parts.fits(limits.traits.maxVectorParts())) {
      parts.requireHostMemory();
      CopyOut copyOut = (address, length) -> parts.scatter(raw, address, length);
      return throughCopy(request, parts.length, match, watched, copyOut, parts);
    }
    if (!admits(match)) {
      return false;
    }
    parts.retain();
    Operation op = operations.begin(draft(match, watched), request);
    parts.lendTo(op);
    post(op);
    return true;
  }

  /** Also counts the message that the receive took from the library, if it took one. */
  @Override
  public void onCompletion(Operation op, int status, long length, long tag) {
    if (status == Status.DONE) {
      credits.received(tag, length);
      if (op.context == null && op.cause == null && !op.cancelSent && !op.isScheduled()) {
        operations.completeReceive(op, Math.min(length, op.length), tag);
      } else {
        succeeded(op, length, tag);
      }
      return;
    }
    if (Status.kind(status) == Status.TRUNCATED) {
      long matched = (op.tag & op.mask) | (tag & ~op.mask);
      credits.received(matched, length > op.length ? length : limits.buffering.eagerLimit());
    }
    super.onCompletion(op, status, length, tag);
  }

  @Override
  public int start(Operation op, long token) {
    if (op.context instanceof Buffers parts) {
      return port.receiveTagged(token, parts, op.tag, op.mask);
    }
    long room = Math.min(op.length, limits.maxMessageBytes);
    return port.receiveTagged(token, op.address, room, op.registration, op.tag, op.mask);
  }

  @Override
  public void succeeded(Operation op, long length, long tag) {
    op.length = Math.min(length, op.length);
    op.tag = tag;
    if (op.context != null && !op.abandoned && op.context instanceof CopyOut copyOut) {
      try {
        copyOut.take(op.address, op.length);
      } catch (RuntimeException refused) {
        String why =
            "A message is lost, because its buffer cannot be written. Keep its arena open, and"
                + " usable by the worker's thread, until the receive has ended.";
        operations.complete(op, new FabricException(why, "", 0, refused));
        return;
      }
    }
    operations.complete(op, null);
  }

  @Override
  public void cancel(Operation op) {
    if (!op.inLibrary()) {
      super.cancel(op);
    } else if (!op.cancelSent) {
      op.cancelSent = true;
      port.cancel(op.token);
    }
  }

  @Override
  public void interrupt(Operation op, FabricException cause) {
    if (op.inLibrary() && op.cause == null) {
      // Only the library knows whether a message has matched, so it gets the first word.
      op.cause = cause;
      cancel(op);
      timers.schedule(op, CANCEL_NANOS);
    } else if (!op.inLibrary() || !op.isScheduled()) {
      super.interrupt(op, cause);
    }
  }

  private boolean throughCopy(
      RequestImpl request,
      long length,
      Match match,
      @Nullable Connection watched,
      CopyOut copyOut,
      @Nullable BufferList parts) {
    return buffers.withCopy(
        length,
        copy -> {
          if (!admits(match)) {
            return false;
          }
          if (parts != null) {
            parts.retain();
          }
          Operation op = operations.begin(draft(match, watched), request, copy, 0, length);
          op.context = copyOut;
          op.callback = parts == null ? null : (completed, failure) -> parts.release();
          post(op);
          return true;
        });
  }

  private boolean admits(Match match) {
    limits.checkMatch(match);
    return operations.admission.admits(null, 0);
  }

  private Operation draft(Match match, @Nullable Connection watched) {
    Operation op = operations.draft(Kind.RECEIVE, this, watched, Call.RECEIVE_TAGGED);
    op.tag = match.tag();
    op.mask = limits.mask(match);
    return op;
  }

  private void post(Operation op) {
    if (op.peer != null && op.peer.endCause() != null) {
      timers.schedule(op, LAST_LOOK_NANOS);
    }
    queue.submit(op);
  }
}
