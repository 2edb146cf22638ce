package io.jfabric.internal.worker;

import io.jfabric.CancelledException;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.support.Log;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Closes a worker, on whichever thread gets hold of it first. If connections linger, a thread of
 * its own keeps the port open for them, unless the library still has memory of the application. Any
 * thread may call it.
 */
final class Shutdown {
  private static final long BACKOFF_NANOS = TimeUnit.MICROSECONDS.toNanos(100);
  private static final long LINGER_BACKOFF_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  /**
   * How long, beyond the close timeout, a closer waits for an owner that is stuck in a callback.
   */
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

  volatile @Nullable Runnable onFabricClose;
  volatile Supplier<? extends Future<?>> onExit = () -> CompletableFuture.completedFuture(true);

  private final Engine engine;
  private boolean begun;
  private long deadline;
  private volatile @Nullable Thread lingerer;
  private @Nullable Throwable broken;

  /** What operations were cancelled with, once the time for a graceful close was up. */
  private @Nullable CancelledException cancelled;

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
      engine.poller.inbox.rouse();
      if (engine.shutdown.isInCallback()) {
        engine.shutdown.deferWorker();
      } else {
        open.add(engine.shutdown);
        patience = PATIENCE_NANOS + engine.config.closeNanos;
      }
    }
    long start = System.nanoTime();
    // An interrupt forces the close, and is kept from the sleeps, which it would cut short.
    boolean interrupted = false;
    while (!open.isEmpty()) {
      interrupted |= Thread.interrupted();
      boolean patient = System.nanoTime() - start < patience;
      int work = 0;
      for (Shutdown shutdown : List.copyOf(open)) {
        ThreadGuard guard = shutdown.engine.guard;
        if (guard.tryTakeOver()) {
          work += shutdown.step(interrupted);
        } else if (!patient && !guard.isClosed()) {
          Log.warn(
              "Worker "
                  + shutdown.engine.config.label
                  + " is stuck in a call, and closes after it.");
          open.remove(shutdown);
        }
        if (guard.isClosed()) {
          open.remove(shutdown);
        }
      }
      if (work == 0 && !open.isEmpty()) {
        LockSupport.parkNanos(BACKOFF_NANOS);
      }
    }
    if (ExitHook.isUnderWay()) {
      // Only a shutdown hook keeps the JVM alive now.
      engines.forEach(engine -> engine.shutdown.awaitLinger());
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Asks a layer that buffers sends to close this worker itself; false if there is none. */
  boolean leaveToLayer() {
    Runnable callback = onFabricClose;
    if (callback != null) {
      callback.run();
    }
    return callback != null;
  }

  /** Whether the calling thread is inside a poll of this worker. */
  boolean isInCallback() {
    return engine.guard.isHeld() && engine.poller.isPolling();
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

  /**
   * The engine's own code has thrown, perhaps for want of memory, so its books cannot be trusted.
   * Closing the worker ends every operation, here and at the peers.
   */
  void abandon(Throwable thrown) {
    if (broken == null && !engine.guard.isClosed()) {
      broken = thrown;
      if (!begun && !engine.poller.callbacks.held) {
        closeAll(List.of(engine));
      }
    }
  }

  private void deferWorker() {
    deferred = deferred == Deferred.FABRIC ? deferred : Deferred.WORKER;
  }

  private int step(boolean forced) {
    if (!begun) {
      begun = true;
      deadline = System.nanoTime() + engine.config.closeNanos;
      engine.listeners.closeAll();
      if (broken == null) {
        engine.connections.startClosingAll(engine.config.closeNanos);
      }
    }
    int work = 0;
    try {
      work = broken == null ? engine.poller.turn() : 0;
    } catch (RuntimeException | Error thrown) {
      Log.warn("Worker " + engine.config.label + " failed while it closed.", thrown);
    }
    boolean due = forced || engine.connections.count() == 0 || System.nanoTime() - deadline >= 0;
    if (cancelled == null && (due || broken != null)) {
      cancelled = cancelAll();
    }
    if (cancelled == null) {
      return work;
    }
    boolean lingers = broken == null && engine.connections.isLingering();
    // The library gets a limited time to answer the cancel of a receive.
    if (lingers && engine.poller.counters.pending > 0) {
      return work;
    }
    // The application may reuse its memory once this returns, so then no other thread can linger.
    if (lingers && holdsApplicationMemory()) {
      if (!forced && engine.fabric.domain.leavesProcess()) {
        return work + ExitHook.pollOwnWorkers();
      }
      lingers = false;
    }
    finish(cancelled, lingers);
    return work;
  }

  private CancelledException cancelAll() {
    String why = broken == null ? "was closed." : "failed with " + broken + ", and was closed.";
    CancelledException cause =
        new CancelledException(
            "Cancelled, because worker " + engine.config.label + " " + why, "", 0, broken);
    try {
      engine.messages.dispatcher.releaseKept();
      engine.connections.stopAll(cause);
      engine.receives.queue.fail(cause);
      if (broken == null && engine.connections.isLingering()) {
        engine.operations.forEach(
            op -> {
              if (op.request != null && !op.abandoned) {
                op.driver.interrupt(op, cause);
              }
            });
      }
    } catch (RuntimeException | Error thrown) {
      Log.warn("Worker " + engine.config.label + " failed while it closed.", thrown);
      broken = thrown;
    }
    return cause;
  }

  private boolean holdsApplicationMemory() {
    boolean[] found = {engine.buffers.lostGrants.stream().anyMatch(Lease::isInReach)};
    engine.operations.forEach(op -> found[0] |= op.request != null && op.holds(Lease::isInReach));
    return found[0];
  }

  private void finish(CancelledException cause, boolean lingers) {
    try {
      if (lingers) {
        // What the library still has is in closed regions, which nobody can reuse.
        engine.operations.forEach(
            op -> {
              if (op.request != null) {
                op.request.bufferReleased(op);
              }
            });
      } else {
        engine.closePort(cause);
      }
      engine.poller.runLastCallbacks();
    } finally {
      engine.fabric.workerClosed(engine);
      if (lingers) {
        startLingering(cause);
      } else {
        released();
        engine.guard.markClosed();
      }
    }
    if (deferred == Deferred.FABRIC) {
      afterPoll();
    }
  }

  private void startLingering(CancelledException cause) {
    Thread thread = new Thread(() -> linger(cause), "jfabric-linger");
    thread.setDaemon(true);
    lingerer = thread;
    try {
      thread.start();
      engine.guard.markClosed();
    } catch (OutOfMemoryError noThread) {
      engine.guard.markClosed();
      linger(cause);
    }
  }

  private void linger(CancelledException cause) {
    try {
      while (engine.connections.isLingering()) {
        if (!engine.guard.isClosed() || engine.poller.turn() == 0) {
          LockSupport.parkNanos(LINGER_BACKOFF_NANOS);
        }
      }
    } finally {
      try {
        engine.closePort(cause);
      } finally {
        released();
      }
    }
  }

  private void awaitLinger() {
    Thread thread = lingerer;
    while (thread != null && thread.isAlive()) {
      LockSupport.parkNanos(LINGER_BACKOFF_NANOS);
    }
  }

  private void released() {
    engine.guard.markReleased();
    engine.fabric.portClosed();
    ExitHook.forget(engine);
  }
}
