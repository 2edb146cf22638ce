package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Match;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Port;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Tagged receives. */
final class Receives extends Driver {
  /** How long the library gets to answer a cancel. After that, the receive has half a message. */
  static final long CANCEL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /** How long a receive that watches a lost peer may look for what that peer left. */
  private static final long LAST_LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  final Lane lane;

  /** Moves a message from pooled memory to where the application wants it. */
  private interface CopyOut {
    void take(long address, long length);
  }

  Receives(Engine engine) {
    super(engine);
    lane = new Lane(engine, true);
  }

  boolean receive(Request reused, Slice slice, long offset, long length, Match match) {
    RequestImpl request = RequestImpl.reusable(engine, reused);
    MemorySlice memory = engine.borrowing.target(slice, offset, length);
    EndpointImpl watched = check(match);
    Operations operations = engine.operations;
    boolean plain =
        length <= engine.abilities.maxMessageBytes && (watched == null || !watched.life.isDown());
    boolean gathered = engine.batch.takes(plain, lane);
    if (!gathered && !operations.admits(0)) {
      return false;
    }
    if (!gathered && !(plain && lane.allowsCall())) {
      post(operations.begin(Kind.RECEIVE, this, request, watched, memory, offset, length), match);
      return true;
    }
    long tag = match.tag();
    long mask = engine.abilities.mask(match);
    Registration covers = memory.lease().registration();
    engine.shortcut.begin(Kind.RECEIVE, request, watched, memory, offset, length, tag);
    request.mask = mask;
    if (gathered) {
      engine.batch.addReceive(request, covers);
      return true;
    }
    long token = operations.nextToken();
    int status = engine.port.receiveTagged(token, request.address, length, covers, tag, mask);
    if (status == Status.PENDING) {
      engine.shortcut.posted(request, operations.reserveToken());
    } else {
      lane.attempted(engine.shortcut.record(request), status);
    }
    return true;
  }

  boolean receive(RequestImpl request, ByteBuffer buffer, Match match) {
    if (buffer.isReadOnly()) {
      throw new IllegalArgumentException("The buffer is read-only. Receive into a writable one.");
    }
    ByteBuffer target = buffer.duplicate();
    CopyOut copyOut =
        (address, length) -> {
          engine.pinned.read(address, target, target.position(), (int) length);
          buffer.position(Math.min(buffer.limit(), target.position() + (int) length));
        };
    return throughCopy(request, target.remaining(), match, copyOut, null);
  }

  boolean scatter(RequestImpl request, List<? extends Slice> list, Match match) {
    Parts parts = new Parts(engine.borrowing, list, true);
    if (parts.slices.size() == 1) {
      return receive(request, parts.slices.get(0), 0, parts.length, match);
    }
    if (!parts.fits(engine.abilities.traits.maxVectorParts())) {
      parts.requireHostMemory();
      CopyOut copyOut = (address, length) -> parts.scatter(engine.pinned, address, length);
      return throughCopy(request, parts.length, match, copyOut, parts);
    }
    EndpointImpl watched = check(match);
    if (!engine.operations.admits(0)) {
      return false;
    }
    parts.pin();
    Op op = engine.operations.begin(Kind.RECEIVE, this, request, watched);
    op.length = parts.length;
    op.context = parts.toBuffers();
    op.sequel = (ended, failure) -> parts.unpin();
    post(op, match);
    return true;
  }

  /** Checks a match, and returns the endpoint that it watches. */
  @Nullable EndpointImpl check(Match match) {
    engine.abilities.checkMatch(match);
    return match.watched() == null ? null : EndpointImpl.of(engine, match.watched());
  }

  /** Counts the message that a completed receive took from the library, if it took one. */
  void countIfMatched(Op op, int status, long length, long tag) {
    if (status == Status.DONE || Status.kind(status) == Status.TRUNCATED) {
      long matched = (op.tag & op.mask) | (tag & ~op.mask);
      boolean known = status == Status.DONE || length > op.length;
      engine.credits.received(matched, known ? length : engine.abilities.buffering.eagerLimit());
    }
  }

  @Override
  int start(Op op, long token) {
    Port port = engine.port;
    if (op.context instanceof Buffers parts) {
      return port.receiveTagged(token, parts, op.tag, op.mask);
    }
    long room = Math.min(op.length, engine.abilities.maxMessageBytes);
    return port.receiveTagged(token, op.address, room, op.registration, op.tag, op.mask);
  }

  @Override
  void succeeded(Op op, long length, long tag) {
    op.length = Math.min(length, op.length);
    op.tag = tag;
    if (op.context != null && !op.abandoned && op.context instanceof CopyOut copyOut) {
      try {
        copyOut.take(op.address, op.length);
      } catch (RuntimeException refused) {
        String why =
            "A message is lost, because its buffer cannot be written. Keep its arena open, and"
                + " usable by the worker's thread, until the receive has ended.";
        engine.operations.end(op, new FabricException(why, "", 0, refused));
        return;
      }
    }
    engine.operations.end(op, null);
  }

  @Override
  void cancel(Op op) {
    if (!op.inLibrary()) {
      super.cancel(op);
    } else if (!op.cancelSent) {
      op.cancelSent = true;
      engine.port.cancel(op.token);
    }
  }

  @Override
  void interrupt(Op op, FabricException cause) {
    if (op.inLibrary() && op.cause == null) {
      // Only the library knows whether a message has matched, so it gets the first word.
      op.cause = cause;
      cancel(op);
      engine.timers.schedule(op, CANCEL_NANOS);
    } else if (!op.inLibrary() || !op.isScheduled()) {
      super.interrupt(op, cause);
    }
  }

  private boolean throughCopy(
      RequestImpl request, long length, Match match, CopyOut copyOut, @Nullable Parts parts) {
    EndpointImpl watched = check(match);
    return engine.borrowing.withCopy(
        length,
        copy -> {
          if (!engine.operations.admits(0)) {
            return false;
          }
          if (parts != null) {
            parts.pin();
          }
          Op op = engine.operations.begin(Kind.RECEIVE, this, request, watched, copy, 0, length);
          op.context = copyOut;
          op.sequel = parts == null ? null : (ended, failure) -> parts.unpin();
          post(op, match);
          return true;
        });
  }

  private void post(Op op, Match match) {
    op.tag = match.tag();
    op.mask = engine.abilities.mask(match);
    op.call = Call.RECEIVE_TAGGED;
    if (op.endpoint != null && op.endpoint.life.isDown()) {
      engine.timers.schedule(op, LAST_LOOK_NANOS);
    }
    if (lane.allowsCall()) {
      lane.attempted(op, start(op, engine.operations.nextToken()));
    } else {
      lane.submit(op);
    }
  }
}
