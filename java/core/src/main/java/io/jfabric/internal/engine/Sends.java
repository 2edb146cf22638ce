package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.Pinner;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Tagged sends. One is tracked if it took its credit before it was queued, and its piece is its
 * cost while the library has it.
 */
final class Sends extends Driver {
  Sends(Engine engine) {
    super(engine);
  }

  boolean send(
      Kind kind, EndpointImpl to, Request reused, Slice slice, long offset, long length, long tag) {
    RequestImpl request = RequestImpl.reusable(engine, reused);
    MemorySlice memory = engine.borrowing.source(slice, offset, length);
    engine.abilities.checkMessage(length, tag);
    Operations operations = engine.operations;
    boolean plain = kind == Kind.SEND && !memory.isTransient();
    long cost = engine.abilities.buffering.cost(length);
    plain &= to.credit.covers(cost);
    if (engine.batch.takes(plain, to.lane)) {
      engine.shortcut.begin(kind, request, to, memory, offset, length, tag);
      to.credit.take(cost);
      engine.batch.addSend(request, Call.SEND_TAGGED, to.handle, memory.lease(), tag, 0);
      to.used = true;
      return true;
    }
    if (!operations.admits(to, to.lane.queued())) {
      return false;
    }
    to.used = true;
    if (!plain || !to.lane.allowsCall()) {
      submit(operations.begin(kind, this, request, to, memory, offset, length), tag);
      return true;
    }
    // As the shortcut goes, but the native call comes first, for the sake of latency.
    Lease lease = memory.lease();
    boolean standing = engine.pinner.pin(lease);
    to.credit.take(cost);
    long address = memory.address() + offset;
    long token = operations.nextToken();
    int status =
        engine.port.sendTagged(token, to.handle, address, length, lease.registration(), tag);
    if (status == Status.DONE) {
      to.lane.passed();
      request.doneAtOnce(kind, to, lease.type(), length, tag);
      Pinner.unpin(lease, standing);
    } else {
      Op op = operations.adopt(kind, this, request, to, lease, standing, address, length);
      op.tag = tag;
      op.call = Call.SEND_TAGGED;
      op.tracked = true;
      to.lane.attempted(op, status);
    }
    return true;
  }

  boolean gather(EndpointImpl to, RequestImpl request, List<? extends Slice> list, long tag) {
    Parts parts = new Parts(engine.borrowing, list, false);
    if (parts.slices.size() == 1) {
      return send(Kind.SEND, to, request, parts.slices.get(0), 0, parts.length, tag);
    }
    if (!parts.fits(engine.abilities.traits.maxVectorParts())) {
      parts.requireHostMemory();
      return engine.borrowing.withCopy(
          parts.length,
          copy -> {
            parts.gather(copy);
            return send(Kind.SEND, to, request, copy, 0, parts.length, tag);
          });
    }
    engine.abilities.checkMessage(parts.length, tag);
    if (!engine.operations.admits(to, to.lane.queued())) {
      return false;
    }
    parts.pin();
    to.used = true;
    Op op = engine.operations.begin(Kind.SEND, this, request, to);
    op.length = parts.length;
    op.context = parts.toBuffers();
    op.sequel = (ended, failure) -> parts.unpin();
    submit(op, tag);
    return true;
  }

  @Override
  int start(Op op, long token) {
    SendCredit credit = op.peer().credit;
    if (!op.tracked && !credit.allows(op.tag)) {
      return BLOCKED;
    }
    int status = call(op, token);
    called(op, status);
    if (!op.tracked && status != Status.AGAIN) {
      credit.spend(op.tag, op.length);
    }
    return status;
  }

  @Override
  void called(Op op, int status) {
    if (status == Status.PENDING) {
      op.piece = engine.abilities.buffering.cost(op.length);
      op.peer().credit.countUnfinished(op.piece);
    }
  }

  @Override
  void ending(Op op, @Nullable FabricException failure) {
    op.peer().credit.countUnfinished(-op.piece);
    if (op.tracked && !op.begun) {
      op.peer().credit.take(-engine.abilities.buffering.cost(op.length));
    }
  }

  private int call(Op op, long token) {
    Port port = engine.port;
    long peer = op.peer().handle;
    if (op.context instanceof Buffers parts) {
      return port.sendTagged(token, peer, parts, op.tag);
    }
    return op.kind == Kind.SEND
        ? port.sendTagged(token, peer, op.address, op.length, op.registration, op.tag)
        : port.sendMatched(token, peer, op.address, op.length, op.registration, op.tag);
  }

  private static void submit(Op op, long tag) {
    op.tag = tag;
    op.call = op.kind == Kind.SEND ? Call.SEND_TAGGED : Call.SEND_MATCHED;
    op.peer().lane.submit(op);
  }
}
