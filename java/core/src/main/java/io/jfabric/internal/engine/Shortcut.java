package io.jfabric.internal.engine;

import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.Pinner;
import io.jfabric.spi.Call;
import io.jfabric.spi.Status;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Bare operations, which have no {@link Op}: messages and puts that end inside the submit, and
 * tagged receives that simply succeed. A record costs as much as the library spends on a small
 * message, so such an operation gets one only when something else happens to it, or someone looks.
 */
final class Shortcut {
  private final Engine engine;
  private final Operations operations;

  /** The bare receives that the library has. */
  private final @Nullable RequestImpl[] bySlot;

  private int posted;

  Shortcut(Engine engine) {
    this.engine = engine;
    operations = engine.operations;
    bySlot = new RequestImpl[operations.slots()];
  }

  /** Begins a bare operation on a checked range, which it pins. If that throws, nothing changes. */
  void begin(
      Kind kind,
      RequestImpl request,
      @Nullable EndpointImpl peer,
      MemorySlice memory,
      long offset,
      long length,
      long tag) {
    Lease lease = memory.lease();
    request.standingPin = engine.pinner.pin(lease);
    request.lease = lease;
    request.address = memory.address() + offset;
    request.room = length;
    request.tag = tag;
    request.beginBare(kind, peer, lease.type());
  }

  /** Acts on what the call for a bare send returned. Its token must be the next. */
  void sent(RequestImpl request, int status) {
    if (status == Status.DONE) {
      EndpointImpl peer = Objects.requireNonNull(request.peer());
      if (request.kind() == Kind.PUT) {
        peer.oneSided.endedAtOnce(true);
      } else {
        peer.lane.passed();
      }
      if (request.header != null) {
        request.header.giveBack();
        request.header = null;
      }
      finish(request, request.room, request.tag);
    } else {
      Op op = record(request);
      op.peer().lane.attempted(op, status);
    }
  }

  /** Gives a bare receive the token, already reserved, with which the library has it. */
  void posted(RequestImpl request, long token) {
    request.token = token;
    bySlot[(int) token] = request;
    posted++;
    if (request.peer() != null) {
      request.peer().waiting++;
    }
  }

  /** Takes back {@link #posted}, and gives the receive a record that the library does not have. */
  Op unpost(long token) {
    RequestImpl request = Objects.requireNonNull(bySlot[(int) token]);
    vacate(request);
    return record(request);
  }

  /** A native completion. Returns false if a record has the token, or has it now. */
  boolean completed(long token, int status, long length, long tag) {
    int slot = (int) token;
    RequestImpl request = slot >= 0 && slot < bySlot.length ? bySlot[slot] : null;
    if (request == null || request.token != token) {
      return false;
    }
    if (status != Status.DONE) {
      recordPosted(request);
      return false;
    }
    vacate(request);
    operations.free(token);
    engine.credits.received(tag, length);
    finish(request, Math.min(length, request.room), tag);
    return true;
  }

  /** Gives a receive that the library has its record, if it is bare. */
  void recordPosted(RequestImpl request) {
    long token = request.token;
    if (token != Op.NO_TOKEN) {
      operations.occupy(unpost(token), token);
    }
  }

  void recordAll() {
    for (int slot = 0; posted > 0; slot++) {
      RequestImpl request = bySlot[slot];
      if (request != null) {
        recordPosted(request);
      }
    }
  }

  /** Gives a bare operation that has no token its record. */
  Op record(RequestImpl request) {
    Kind kind = request.kind();
    Driver driver =
        switch (kind) {
          case SEND -> engine.sends;
          case RECEIVE -> engine.receives;
          case PUT -> Objects.requireNonNull(request.peer()).oneSided;
          default -> engine.carrier;
        };
    Lease lease = Objects.requireNonNull(request.lease);
    Op op =
        operations.adopt(
            kind,
            driver,
            request,
            request.peer(),
            lease,
            request.standingPin,
            request.address,
            request.room);
    request.lease = null;
    op.tag = request.tag;
    op.mask = request.mask;
    op.call = kind == Kind.SEND ? Call.SEND_TAGGED : Call.RECEIVE_TAGGED;
    op.tracked = kind == Kind.SEND;
    if (kind == Kind.PUT) {
      op.peer().oneSided.aimWhole(op, Objects.requireNonNull(request.target), request.targetOffset);
    } else if (kind == Kind.ACTIVE_MESSAGE_SEND) {
      op.call = Call.SEND_ACTIVE;
      op.id = request.id;
      op.headerLength = request.headerLength;
      op.cell = request.header;
      request.header = null;
      if (op.cell != null) {
        engine.pinned.read(op.cell.address(), op.header(), op.headerLength);
      }
    }
    return op;
  }

  private void vacate(RequestImpl request) {
    bySlot[(int) request.token] = null;
    request.token = Op.NO_TOKEN;
    posted--;
    if (request.peer() != null) {
      request.peer().waiting--;
    }
  }

  private void finish(RequestImpl request, long length, long tag) {
    Lease lease = Objects.requireNonNull(request.lease);
    request.lease = null;
    engine.counters.pending--;
    request.done(length, tag);
    Pinner.unpin(lease, request.standingPin);
  }
}
