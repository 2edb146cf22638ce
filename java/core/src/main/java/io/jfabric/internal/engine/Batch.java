package io.jfabric.internal.engine;

import io.jfabric.internal.memory.Lease;
import io.jfabric.spi.Call;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Status;
import io.jfabric.spi.Submissions;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the native calls of operations, to make them in one. Every other call that acts on the
 * worker makes them first, so nothing can change between an operation's checks and its call, and no
 * other part of the engine meets a gathered operation.
 */
final class Batch {
  private final Engine engine;
  private final Submissions table;
  private final long[] tokens = new long[Submissions.CAPACITY];

  // An entry is in one of these, or else is a receive that the shortcut knows by its token.
  private final @Nullable RequestImpl[] sends = new RequestImpl[Submissions.CAPACITY];
  private final @Nullable Op[] ops = new Op[Submissions.CAPACITY];

  private boolean open;
  private int count;

  Batch(Engine engine) {
    this.engine = engine;
    table = engine.port.submissions();
  }

  void run(Runnable submits) {
    boolean nested = open;
    boolean inCallback = engine.progress.beginCallback();
    open = true;
    try {
      submits.run();
    } finally {
      open = nested;
      try {
        submit();
      } finally {
        engine.progress.endCallback(inCallback);
      }
    }
  }

  /**
   * Tells whether an operation is to be gathered. If not, or if it would meet a bound that those
   * before it may lift, they are submitted.
   */
  boolean takes(boolean gatherable, Lane lane) {
    if (!open) {
      return false;
    }
    Operations operations = engine.operations;
    if (gatherable && count < Submissions.CAPACITY && lane.isClear() && operations.hasRoom(count)) {
      return true;
    }
    submit();
    return gatherable && lane.isClear() && operations.hasRoom(0);
  }

  /** Gathers a bare send, with the arguments that {@link Submissions#set} explains. */
  void addSend(RequestImpl request, Call call, long peer, Lease lease, long first, long second) {
    sends[count] = request;
    gather(call, peer, request.address, request.room, lease.registration(), first, second);
  }

  /** Gathers a bare receive, which counts as posted unless the library says otherwise. */
  void addReceive(RequestImpl request, Registration memory) {
    long token =
        gather(
            Call.RECEIVE_TAGGED,
            0,
            request.address,
            request.room,
            memory,
            request.tag,
            request.mask);
    engine.shortcut.posted(request, token);
  }

  /** Gathers the first call of an operation towards a peer. */
  void add(Op op, long address, long length, Registration memory, long first, long second) {
    ops[count] = op;
    gather(op.call, op.peer().handle, address, length, memory, first, second);
  }

  void submit() {
    int gathered = count;
    if (gathered == 0) {
      return;
    }
    count = 0;
    int made = table.submit(gathered);
    for (int index = 0; index < made; index++) {
      settle(index, table.status(index));
    }
    for (int index = made; index < gathered; index++) {
      Op op = withdraw(index);
      op.driver.called(op, Status.AGAIN);
      laneOf(op).submit(op);
    }
  }

  private long gather(
      Call call,
      long peer,
      long address,
      long length,
      Registration memory,
      long first,
      long second) {
    long token = engine.operations.reserveToken();
    tokens[count] = token;
    table.set(count++, call, token, peer, address, length, memory, first, second);
    return token;
  }

  private void settle(int index, int status) {
    RequestImpl send = sends[index];
    if (send != null) {
      sends[index] = null;
      engine.operations.makeNext(tokens[index]);
      engine.shortcut.sent(send, status);
    } else if (ops[index] != null || status != Status.PENDING) {
      Op op = withdraw(index);
      laneOf(op).attempted(op, status);
    }
  }

  /** Takes an entry's operation out, with a record, and makes its token the next. */
  private Op withdraw(int index) {
    RequestImpl send = sends[index];
    Op op = ops[index];
    sends[index] = null;
    ops[index] = null;
    engine.operations.makeNext(tokens[index]);
    if (op != null) {
      return op;
    }
    return send != null ? engine.shortcut.record(send) : engine.shortcut.unpost(tokens[index]);
  }

  private Lane laneOf(Op op) {
    return op.kind == Kind.RECEIVE ? engine.receives.lane : op.peer().lane;
  }
}
