package io.jfabric.netty;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Worker;
import io.jfabric.netty.SharedWorker.Hold;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * An event loop's worker and connections. The worker's callbacks only ask for turns, so that no
 * handler of the application's runs inside a poll. The worker's lock guards the three sets.
 */
final class Loop {
  private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long SWEEP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** Those of open channels, and those that still send for closed ones. */
  final Set<Connection> connections = new LinkedHashSet<>();

  /** Those that may run out of time: closed ones, and those with large read buffers. */
  final Set<Connection> swept = new LinkedHashSet<>();

  private final FabricSource source;
  private final ThreadAwareExecutor executor;
  private final TurnQueue turns = new TurnQueue();

  /** Turns for after the next poll. */
  private final TurnQueue deferred = new TurnQueue();

  private volatile @Nullable SharedWorker shared;
  private volatile @Nullable Thread parked;
  private volatile boolean woken;
  private volatile @Nullable Throwable pollFailure;
  private long pollFailures;
  private boolean fabricClosed;
  private long lastSweep = System.nanoTime();

  Loop(FabricSource source, ThreadAwareExecutor executor) {
    this.source = source;
    this.executor = executor;
  }

  void open() {
    SharedWorker present = shared;
    if (present != null && present.worker.isClosed()) {
      throw new IllegalStateException(
          "This loop's fabric is closed. Shut the event loops down before closing their fabric.");
    }
    if (present == null) {
      Fabric fabric = source.acquire();
      Worker worker = null;
      try {
        worker = fabric.newWorker(Thread.currentThread().getName());
        SharedWorker made = new SharedWorker(worker, this::runUnattended, this::pollFailed);
        made.start();
        shared = made;
      } finally {
        if (shared == null) {
          if (worker != null) {
            worker.close();
          }
          source.release();
        }
      }
    }
  }

  private static void warn(String message, Throwable cause) {
    System.getLogger("io.jfabric.netty").log(Level.WARNING, message, cause);
  }

  SharedWorker shared() {
    return Objects.requireNonNull(shared, "The loop has terminated.");
  }

  boolean isCurrent() {
    return executor.isExecutorThread(Thread.currentThread());
  }

  boolean isFabricClosed() {
    return fabricClosed;
  }

  void execute(Runnable task) {
    if (isCurrent()) {
      task.run();
    } else {
      executor.execute(task);
    }
  }

  /** Whoever closes the fabric runs the worker's last callbacks; the next poll covers for those. */
  void schedule(Turn turn) {
    if (!isCurrent()) {
      SharedWorker own = shared;
      if (own != null && own.isStandIn()) {
        deferred.add(turn.deferred);
        own.worker.wakeUp();
      }
    } else {
      turns.add(turn.ready);
    }
  }

  /** For a turn that met the worker's limit of operations, of whose end no callback tells. */
  void retry(Turn turn) {
    deferred.add(turn.deferred);
  }

  /** Makes progress, and waits for at most so long if there is nothing to do. */
  void poll(long nanos) {
    SharedWorker own = shared;
    if (own == null || fabricClosed) {
      park(turns.isEmpty() ? nanos : 0);
      return;
    }
    try (Hold held = own.hold()) {
      if (pollFailure != null) {
        crashAll(pollFailure);
      }
      long wait = deferred.isEmpty() ? nanos : Math.min(nanos, RETRY_NANOS);
      if (!swept.isEmpty()) {
        sweep();
        wait = Math.min(wait, SWEEP_NANOS);
      }
      if (own.worker.isClosed()) {
        fabricClosed = true;
        own.worker.close();
      } else {
        own.poll(turns.isEmpty() ? wait : 0);
      }
      while (!deferred.isEmpty()) {
        schedule(deferred.remove());
      }
    } catch (RuntimeException | Error failure) {
      pollFailed(failure);
      park(RETRY_NANOS);
    }
  }

  /** Runs the turns that wait now. Those that they ask for come after the next poll. */
  int runTurns() {
    int count = 0;
    for (int left = turns.size(); left > 0 && !turns.isEmpty(); left--, count++) {
      run(turns.remove());
    }
    return count;
  }

  void wakeUp() {
    if (!isCurrent()) {
      woken = true;
      LockSupport.unpark(parked);
      SharedWorker own = shared;
      if (own != null) {
        own.worker.wakeUp();
      }
    }
  }

  /** After the worker has closed. */
  void failConnections() {
    try (Hold held = shared().hold()) {
      for (Connection connection : List.copyOf(connections)) {
        connection.fail(new IOException("The connection is closed, since its fabric was closed."));
      }
    }
  }

  /** Gives closed channels the close timeout to send what they accepted. */
  void close() {
    SharedWorker own = shared;
    if (own == null) {
      return;
    }
    own.stop();
    try (Hold held = own.hold()) {
      long start = System.nanoTime();
      long patience =
          TimeUnit.NANOSECONDS.convert(own.worker.fabric().option(Option.CLOSE_TIMEOUT));
      // Those of channels that were deregistered, and never closed.
      List.copyOf(connections).forEach(connection -> connection.close(Duration.ofNanos(patience)));
      for (long left = patience;
          left > 0 && !connections.isEmpty() && !fabricClosed;
          left = patience - (System.nanoTime() - start)) {
        poll(left);
        runTurns();
      }
      failConnections();
      own.worker.close();
      List.copyOf(connections).forEach(this::run);
    } finally {
      shared = null;
      source.release();
    }
  }

  private void sweep() {
    long now = System.nanoTime();
    if (now - lastSweep >= SWEEP_NANOS) {
      lastSweep = now;
      List.copyOf(swept).forEach(connection -> connection.sweep(now));
    }
  }

  /** At first any connection may have a turn waiting, behind the one that blocks the loop. */
  private long runUnattended(boolean first) {
    if (first) {
      List.copyOf(connections).forEach(this::runUnattended);
    } else {
      deferred.forEach(this::runUnattended);
    }
    sweep();
    return swept.isEmpty() ? Long.MAX_VALUE : SWEEP_NANOS;
  }

  private void runUnattended(Turn turn) {
    try {
      if (turn.crash == null) {
        turn.runUnattended();
      }
    } catch (RuntimeException | Error failure) {
      crash(turn, failure);
    }
  }

  /** What it throws costs one channel. Thrown on, it would end the loop and leave all hanging. */
  private void run(Turn turn) {
    Throwable crash = turn.crash;
    try {
      if (crash == null) {
        turn.run();
      } else {
        turn.crashed(crash);
        turn.crash = null;
      }
    } catch (RuntimeException | Error failure) {
      if (crash == null) {
        crash(turn, failure);
      } else if (failure instanceof OutOfMemoryError) {
        try (Hold held = shared().hold()) {
          retry(turn);
        }
      } else {
        turn.crash = null;
        warn("A channel could not be told of its failure.", failure);
      }
    }
  }

  private void crash(Turn turn, Throwable cause) {
    turn.crash = cause;
    schedule(turn);
  }

  private void pollFailed(Throwable cause) {
    pollFailure = cause;
  }

  /** Any connection may have lost news in a poll that threw, and would wait for it for ever. */
  private void crashAll(Throwable cause) {
    connections.forEach(connection -> crash(connection, cause));
    pollFailure = null;
    if (Long.bitCount(++pollFailures) == 1) {
      warn("A poll failed, and with it the loop's connections.", cause);
    }
  }

  private void park(long nanos) {
    parked = Thread.currentThread();
    if (!woken && nanos > 0) {
      LockSupport.parkNanos(this, nanos);
      Thread.interrupted();
    }
    parked = null;
    woken = false;
  }
}
