package io.jfabric.internal.engine;

import io.jfabric.internal.support.LongMap;
import io.jfabric.internal.support.Timer;
import java.util.HashMap;
import java.util.Map;

/** The ring's bookkeeping for one connection. Frame numbers wrap round. */
final class RingLink extends Timer {
  /** How many frames may be on their way, and so in the library's unbounded unexpected queue. */
  static final int WINDOW = 64;

  int sent;

  /** Frames behind those that are numbered, and wait in a batch. */
  int gathered;

  /** How many of those the peer has taken. */
  int acknowledged;

  int taken;

  /** The count of taken frames that the peer was last told. */
  int told;

  boolean creditQueued;
  long nextCookie;

  /** Sends whose payload the peer may be reading. */
  final LongMap<Op> offers = new LongMap<>();

  /** Frames whose receive completed before that of an earlier one. */
  final Map<Integer, Early> early = new HashMap<>();

  private final EndpointImpl endpoint;
  private boolean gapIsOld;

  record Early(Cells.Cell cell, int length) {}

  private RingLink(EndpointImpl endpoint) {
    this.endpoint = endpoint;
  }

  static RingLink of(EndpointImpl endpoint) {
    if (endpoint.ring == null) {
      endpoint.ring = new RingLink(endpoint);
    }
    return endpoint.ring;
  }

  /** A receive that fails does not say whose frame it lost, so only time shows a lasting gap. */
  void watchGap() {
    if (!isScheduled()) {
      Engine engine = endpoint.engine;
      engine.timers.schedule(this, engine.livenessNanos / 2);
    }
  }

  /** The next frame has come. */
  void gapMoved() {
    gapIsOld = false;
    if (isScheduled() && early.isEmpty()) {
      endpoint.engine.timers.cancel(this);
    }
  }

  void dropEarly() {
    early.values().forEach(frame -> frame.cell().giveBack());
    early.clear();
    gapMoved();
  }

  /** It takes two rounds, so that a worker that was not polled gets time to catch up. */
  @Override
  public void expire() {
    if (gapIsOld) {
      endpoint.life.doom(Failures.misbehaved(endpoint, "one of its frames never arrived"), 0);
    } else {
      gapIsOld = true;
      watchGap();
    }
  }
}
