package io.jfabric.internal.engine;

import io.jfabric.CancelledException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Closes a worker, on whichever thread gets hold of it first. Any thread may call it. */
final class Shutdown {
  private static final long NAP_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

  /**
   * How long, beyond the close timeout, a closer waits for an owner that is stuck in a callback.
   */
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final Engine engine;
  private boolean begun;
  private long deadline;
  private Deferred deferred = Deferred.NOTHING;

  /** What a callback has asked to close once the poll returns. */
  private enum Deferred {
    NOTHING,
    WORKER,
    FABRIC
  }

  Shutdown(Engine engine) {
    this.engine = engine;
  }

  /** Closes workers side by side, so that those connected to each other can confirm in time. */
  static void closeAll(Collection<Engine> engines) {
    List<Shutdown> open = new ArrayList<>();
    long patience = PATIENCE_NANOS;
    for (Engine engine : engines) {
      engine.guard.requestClose();
      engine.waiting.rouse();
      if (engine.shutdown.isInCallback()) {
        engine.shutdown.deferWorker();
      } else {
        open.add(engine.shutdown);
        patience = PATIENCE_NANOS + engine.closeNanos;
      }
    }
    long start = System.nanoTime();
    // An interrupt forces the close, and is kept from the naps, which it would cut short.
    boolean interrupted = false;
    while (!open.isEmpty()) {
      interrupted |= Thread.interrupted();
      boolean patient = System.nanoTime() - start < patience;
      int work = 0;
      for (Shutdown shutdown : List.copyOf(open)) {
        Guard guard = shutdown.engine.guard;
        if (guard.tryTakeOver()) {
          work += shutdown.step(interrupted);
        } else if (!patient && !guard.isClosed()) {
          Log.warn("Worker " + shutdown.engine.label + " is stuck in a call, and closes after it.");
          open.remove(shutdown);
        }
        if (guard.isClosed()) {
          open.remove(shutdown);
        }
      }
      if (work == 0 && !open.isEmpty()) {
        LockSupport.parkNanos(NAP_NANOS);
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Whether the calling thread is inside a poll of this worker. */
  boolean isInCallback() {
    return engine.guard.isHeld() && engine.progress.isPolling();
  }

  boolean hasBegun() {
    return begun;
  }

  /** From a callback: closes the whole fabric when the poll returns. */
  void closeFabricAfterPoll() {
    deferred = Deferred.FABRIC;
    engine.guard.requestClose();
  }

  /** Whether a callback has asked for the close, so that no other thread is there to do it. */
  boolean isDeferred() {
    return deferred != Deferred.NOTHING;
  }

  void afterPoll() {
    boolean withFabric = deferred == Deferred.FABRIC;
    deferred = Deferred.NOTHING;
    if (withFabric) {
      engine.fabric.close();
    } else {
      closeAll(List.of(engine));
    }
  }

  private void deferWorker() {
    deferred = deferred == Deferred.FABRIC ? deferred : Deferred.WORKER;
  }

  private int step(boolean forced) {
    if (!begun) {
      begun = true;
      deadline = System.nanoTime() + engine.closeNanos;
      engine.listeners.closeAll();
      engine.endpoints.startClosingAll(engine.closeNanos);
    }
    int work = engine.progress.turn();
    if (forced || engine.endpoints.count() == 0 || System.nanoTime() - deadline >= 0) {
      finish();
    }
    return work;
  }

  private void finish() {
    CancelledException cause =
        new CancelledException("Cancelled, because worker " + engine.label + " was closed.");
    try {
      engine.messages.releaseKept();
      engine.endpoints.dropAll(cause);
      engine.receives.lane.fail(cause);
      engine.claims.fail(cause);
      engine.carrier.close(cause);
      engine.operations.forEach(
          op -> {
            if (op.queue != null) {
              engine.operations.stop(op, cause);
            }
          });
      engine.port.close();
      engine.operations.endAll(cause);
      engine.releaseMemory();
      engine.progress.runLastCallbacks();
    } finally {
      engine.fabric.workerClosed(engine);
      engine.guard.markClosed();
    }
    if (deferred == Deferred.FABRIC) {
      afterPoll();
    }
  }
}
