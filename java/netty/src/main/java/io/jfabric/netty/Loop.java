package io.jfabric.netty;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Worker;
import io.jfabric.internal.support.Timers;
import io.jfabric.netty.SharedWorker.Hold;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * An event loop's worker and connections. The worker's callbacks only ask for turns, so that no
 * handler of the application's runs inside a poll. The worker's lock guards the connections and
 * timers.
 */
final class Loop {
  private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
  static final long SWEEP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** Those of open channels, and those that still send for closed ones. */
  final Set<Connection> connections = new LinkedHashSet<>();

  final Timers timers = new Timers();

  private final FabricSource source;
  private final ThreadAwareExecutor executor;
  private final TurnQueue turns = new TurnQueue();

  /** Turns for after the next poll. */
  private final TurnQueue deferred = new TurnQueue();

  /** Turns that were asked for without the lock: the JVM's exit polls on a thread of its own. */
  private final Queue<Turn> foreign = new ConcurrentLinkedQueue<>();

  private volatile @Nullable SharedWorker shared;
  private volatile @Nullable Thread parked;
  private volatile boolean woken;
  private volatile @Nullable Throwable pollFailure;
  private long pollFailures;
  private volatile boolean fabricClosed;
  private volatile @Nullable ExitFlush exitFlush;

  /** Whether the loop has terminated, and left its connections to the stand-in. */
  private boolean orphaned;

  private boolean closing;
  private long giveUpAt;

  Loop(FabricSource source, ThreadAwareExecutor executor) {
    this.source = source;
    this.executor = executor;
  }

  void open() {
    if (fabricClosed) {
      throw new IllegalStateException(
          "This loop's fabric is closed. Shut the event loops down before closing their fabric.");
    }
    if (shared == null) {
      Fabric fabric = source.acquire();
      Worker worker = null;
      try {
        worker = fabric.newWorker(Thread.currentThread().getName());
        SharedWorker made = new SharedWorker(worker, this::runUnattended, this::pollFailed);
        worker.onFabricClose(this::fabricCloses);
        worker.onExit(this::jvmExits);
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

  /** Whether the channels must close: the fabric has, or the worker has failed. */
  boolean mustClose() {
    SharedWorker own = shared;
    return own != null && !closing && (fabricClosed || own.worker.isClosed());
  }

  void execute(Runnable task) {
    if (isCurrent()) {
      task.run();
    } else {
      executor.execute(task);
    }
  }

  /** Any thread may call it. */
  void schedule(Turn turn) {
    SharedWorker own = shared;
    if (isCurrent()) {
      turns.add(turn.ready);
    } else if (own != null) {
      if (own.isStandIn()) {
        deferred.add(turn.deferred);
      } else {
        foreign.add(turn);
      }
      own.worker.wakeUp();
    }
  }

  /** For a turn that met the worker's limit of operations, of whose end no callback tells. */
  void retry(Turn turn) {
    deferred.add(turn.deferred);
  }

  /** Makes progress, and waits for at most so long if there is nothing to do. */
  void poll(long nanos) {
    SharedWorker own = shared;
    if (own == null) {
      park(turns.isEmpty() ? nanos : 0);
      return;
    }
    try (Hold held = own.hold()) {
      if (pollFailure != null) {
        crashAll(pollFailure);
      }
      takeForeignTurns();
      checkExitFlush();
      long wait =
          Math.min(expireTimers(), deferred.isEmpty() ? nanos : Math.min(nanos, RETRY_NANOS));
      if (closing && isDrained()) {
        closeWorker();
      } else if (!own.worker.isClosed()) {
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
      wakeWorker();
    }
  }

  /** Lets the connections send what they have taken; the worker closes after the last of them. */
  void startClosing() {
    SharedWorker own = shared;
    if (own == null || closing) {
      return;
    }
    try (Hold held = own.hold()) {
      Fabric fabric = own.worker.fabric();
      // A little longer than a living peer may pause.
      long linger =
          Math.max(
              nanos(fabric, Option.LIVENESS_TIMEOUT) / 4 * 5, nanos(fabric, Option.CLOSE_TIMEOUT));
      // The library may then need as long again to let go of lent memory.
      giveUpAt = System.nanoTime() + 2 * linger;
      closing = true;
      List.copyOf(connections)
          .forEach(connection -> connection.closeWithin(Duration.ofNanos(linger)));
    }
  }

  /**
   * Waits for the close timeout, and for promises, which need the loop. The stand-in does the rest.
   */
  void terminate() {
    startClosing();
    SharedWorker own = shared;
    if (own == null) {
      return;
    }
    long start = System.nanoTime();
    long patience = nanos(own.worker.fabric(), Option.CLOSE_TIMEOUT);
    try (Hold held = own.hold()) {
      while (shared != null
          && (System.nanoTime() - start < patience
              || connections.stream().anyMatch(Connection::owesPromises))) {
        poll(SWEEP_NANOS);
        runTurns();
      }
      orphaned = true;
    }
  }

  /** Capped, so that sums of a few do not overflow. */
  private static long nanos(Fabric fabric, Option<Duration> option) {
    return Math.min(TimeUnit.NANOSECONDS.convert(fabric.option(option)), Long.MAX_VALUE / 8);
  }

  private void fabricCloses() {
    fabricClosed = true;
    wakeWorker();
  }

  private Future<?> jvmExits() {
    ExitFlush flush = new ExitFlush();
    exitFlush = flush;
    wakeWorker();
    return flush.done;
  }

  private void wakeWorker() {
    SharedWorker own = shared;
    if (own != null) {
      own.worker.wakeUp();
    }
  }

  private void checkExitFlush() {
    ExitFlush flush = exitFlush;
    if (flush != null) {
      flush.check(connections);
    }
  }

  private void takeForeignTurns() {
    for (Turn turn = foreign.poll(); turn != null; turn = foreign.poll()) {
      deferred.add(turn.deferred);
    }
  }

  private boolean isDrained() {
    return shared().worker.isClosed()
        || System.nanoTime() - giveUpAt > 0
        || connections.stream().allMatch(Connection::isOver);
  }

  /** If only the worker has failed, the next channel gets a new one. */
  private void closeWorker() {
    SharedWorker own = shared();
    try {
      for (Connection connection : List.copyOf(connections)) {
        connection.fail(new IOException("The connection is closed, since its worker was closed."));
      }
      own.worker.close();
    } finally {
      own.stop();
      shared = null;
      closing = false;
      connections.forEach(this::schedule);
      source.release();
    }
  }

  /** Returns how long the next poll may wait. */
  private long expireTimers() {
    timers.expire();
    return Math.min(timers.nanosToNext(System.nanoTime()), closing ? SWEEP_NANOS : Long.MAX_VALUE);
  }

  /** At first any connection may have a turn waiting, behind the one that blocks the loop. */
  private long runUnattended(boolean first) {
    takeForeignTurns();
    if (first) {
      List.copyOf(connections).forEach(this::runUnattended);
    } else {
      deferred.forEach(this::runUnattended);
    }
    long wait = expireTimers();
    checkExitFlush();
    if (orphaned && isDrained()) {
      closeWorker();
    }
    return wait;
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
      } else if (failure instanceof OutOfMemoryError && shared != null) {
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
