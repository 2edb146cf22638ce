package io.jfabric.internal.am;

import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.support.LongMap;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.support.Timers;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** The ring's bookkeeping for one connection. Frame numbers wrap round. */
final class RingWindow extends Timer {
  /** How many frames may be on their way, and so in the library's unbounded unexpected queue. */
  static final int WINDOW = 64;

  int sent;

  /** How many of those the peer has taken. */
  int acknowledged;

  int taken;

  /** The count of taken frames that the peer was last told. */
  int told;

  boolean creditQueued;
  long nextCookie;

  /** Sends whose payload the peer may be reading. */
  final LongMap<Operation> offers = new LongMap<>();

  /** Frames whose receive completed before that of an earlier one. */
  final Map<Integer, Early> early = new HashMap<>();

  private final Timers timers;
  private final Connection connection;
  private final long gapNanos;
  private boolean gapIsOld;

  record Early(FixedBuffer buffer, int length) {}

  RingWindow(Timers timers, Connection connection, long gapNanos) {
    this.timers = timers;
    this.connection = connection;
    this.gapNanos = gapNanos;
  }

  static RingWindow of(Connection connection) {
    return (RingWindow) Objects.requireNonNull(connection.messageState);
  }

  /** A receive that fails does not say whose frame it lost, so only time shows a lasting gap. */
  void watchGap() {
    if (!isScheduled()) {

      timers.schedule(this, gapNanos);
    }
  }

  /** The next frame has come. */
  void gapMoved() {
    gapIsOld = false;
    if (isScheduled() && early.isEmpty()) {
      timers.cancel(this);
    }
  }

  void dropEarly() {
    early.values().forEach(frame -> frame.buffer().release());
    early.clear();
    gapMoved();
  }

  /** It takes two rounds, so that a worker that was not polled gets time to catch up. */
  @Override
  public void expire() {
    if (gapIsOld) {
      connection.markFailed(Failures.misbehaved(connection, "one of its frames never arrived"), 0);
    } else {
      gapIsOld = true;
      watchGap();
    }
  }
}
