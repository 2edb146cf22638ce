package io.jfabric.internal.tag;

import io.jfabric.FabricException;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.Retainer;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.spi.Buffering;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tagged sends. The piece of one is its cost in credit, while the library has it. */
public final class TaggedSends extends Driver {
  private final TransportLimits limits;
  private final Port port;
  private final WorkerMemory buffers;
  private final Buffering buffering;

  public TaggedSends(
      TransportLimits limits, Port port, Operations operations, WorkerMemory buffers) {
    super(operations);
    this.limits = limits;
    this.port = port;
    this.buffers = buffers;
    buffering = limits.buffering;
  }

  /** Sends a message that is like its request's last one; false leaves it to {@link #send}. */
  public boolean repeat(
      Connection to, RequestImpl request, MemorySlice memory, long offset, long length, long tag) {
    long token = operations.tokenToRepeat(to.queue);
    if (token < 0 || !limits.allows(length, tag) || !operations.hasSpare(Kind.SEND)) {
      return false;
    }
    Retainer.Hold hold = request.repeat(Kind.SEND, to, memory, offset, length);
    if (hold == null) {
      return false;
    }
    if (!to.credit.tryTake(buffering.cost(length))) {
      hold.release();
      return false;
    }
    to.used = true;
    long address = memory.address() + offset;
    int status = port.sendTagged(token, to.handle, address, length, hold.registration, tag);
    if (status == Status.DONE) {
      request.repeated(length, tag);
      hold.release();
    } else {
      adopt(to, request, hold, address, length, tag, status);
    }
    return true;
  }

  /** Returns false at a bound. */
  public boolean send(
      boolean matched,
      Connection to,
      Request reused,
      Slice slice,
      long offset,
      long length,
      long tag) {
    RequestImpl request = operations.reusable(reused);
    MemorySlice memory = buffers.source(slice, offset, length);
    if (!admits(to, length, tag)) {
      return false;
    }
    Operation op =
        matched
            ? operations.draft(Kind.MATCHED_SEND, this, to, Call.SEND_MATCHED)
            : operations.draft(Kind.SEND, this, to, Call.SEND_TAGGED);
    op.tag = tag;
    operations.submit(op, to.queue, request, memory, offset, length, true);
    return true;
  }

  /** Sends several slices as one message. */
  public boolean gather(Connection to, RequestImpl request, List<? extends Slice> list, long tag) {
    BufferList parts = new BufferList(buffers, list, false);
    if (parts.slices.size() == 1) {
      return send(false, to, request, parts.slices.get(0), 0, parts.length, tag);
    }
    if (!parts.fits(limits.traits.maxVectorParts())) {
      parts.requireHostMemory();
      return buffers.withCopy(
          parts.length,
          copy -> {
            parts.gather(copy);
            return send(false, to, request, copy, 0, parts.length, tag);
          });
    }
    if (!admits(to, parts.length, tag)) {
      return false;
    }
    parts.retain();
    Operation op =
        operations.begin(operations.draft(Kind.SEND, this, to, Call.SEND_TAGGED), request);
    op.tag = tag;
    parts.lendTo(op);
    to.queue.submit(op);
    return true;
  }

  @Override
  public int start(Operation op, long token) {
    Connection to = Connection.of(op);
    if (!to.credit.allows(op.tag)) {
      return BLOCKED;
    }
    int status;
    if (op.context instanceof Buffers parts) {
      status = port.sendTagged(token, to.handle, parts, op.tag);
    } else if (op.kind == Kind.SEND) {
      status = port.sendTagged(token, to.handle, op.address, op.length, op.registration, op.tag);
    } else {
      status = port.sendMatched(token, to.handle, op.address, op.length, op.registration, op.tag);
    }
    long cost = buffering.cost(op.length);
    if (status == Status.PENDING) {
      op.piece = cost;
      to.credit.countUnfinished(cost);
    }
    if (status != Status.AGAIN) {
      to.credit.spend(op.tag, cost);
    }
    return status;
  }

  @Override
  public void completing(Operation op, @Nullable FabricException failure) {
    Connection.of(op).credit.finished(op.piece, failure == null);
  }

  private void adopt(
      Connection to,
      RequestImpl request,
      Retainer.Hold hold,
      long address,
      long length,
      long tag,
      int status) {
    Operation op = operations.draft(Kind.SEND, this, to, Call.SEND_TAGGED);
    op.tag = tag;
    if (status == Status.PENDING) {
      op.piece = buffering.cost(length);
      to.credit.countUnfinished(op.piece);
    } else if (status == Status.AGAIN) {
      to.credit.giveBack(buffering.cost(length));
    }
    operations.adopt(op, to.queue, request, hold, address, length, status);
  }

  private boolean admits(Connection to, long length, long tag) {
    limits.checkMessage(length, tag);
    if (!operations.admission.admits(to, to.queue.queued())) {
      return false;
    }
    to.used = true;
    return true;
  }
}
