package io.jfabric.internal.worker;

import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.Linger;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Timer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Holds the JVM's exit until peers have confirmed what was reported done, as the kernel goes on
 * sending for a socket. It closes nothing, since the application's own hooks run beside it. It is
 * registered only while a port is open, so that it keeps no class loader alive. Thread-safe.
 */
final class ExitHook {
  private static final long BACKOFF_NANOS = TimeUnit.MICROSECONDS.toNanos(200);
  private static final long STUCK_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final Set<Engine> OPEN = new LinkedHashSet<>();
  private static @Nullable Thread hook;
  private static volatile boolean underWay;

  private ExitHook() {}

  static boolean isUnderWay() {
    return underWay;
  }

  static synchronized void watch(Engine engine) {
    if (hook == null && !underWay) {
      Thread thread = new Thread(ExitHook::run, "jfabric-exit");
      try {
        Runtime.getRuntime().addShutdownHook(thread);
        hook = thread;
      } catch (IllegalStateException exiting) {
        underWay = true;
      }
    }
    OPEN.add(engine);
  }

  static synchronized void forget(Engine engine) {
    if (OPEN.remove(engine) && OPEN.isEmpty() && hook != null) {
      try {
        Runtime.getRuntime().removeShutdownHook(hook);
      } catch (IllegalStateException exiting) {
        underWay = true;
      }
      hook = null;
    }
  }

  /** A close that waits for a worker of the closing thread would else wait in vain. */
  static int pollOwnWorkers() {
    int work = 0;
    for (Engine engine : open()) {
      if (engine.guard.isOwner() && !engine.guard.isCloseRequested() && !engine.guard.isHeld()) {
        int entry = engine.guard.tryEnter();
        try {
          work += entry == ThreadGuard.OUTER && engine.poller.turnQuietly() > 1 ? 1 : 0;
        } finally {
          engine.guard.exit(entry);
        }
      }
    }
    return work;
  }

  private static synchronized List<Engine> open() {
    return List.copyOf(OPEN);
  }

  private static synchronized List<Engine> begin() {
    underWay = true;
    return open();
  }

  private static void run() {
    Log.jvmExits();
    List<Engine> engines = begin();
    // Before any flush, which may give several workers a new owner.
    for (Engine engine : engines) {
      if (Drain.isExiting(engine.guard.owner())) {
        engine.guard.evictOwner();
      }
    }
    List<Drain> drains = engines.stream().map(Drain::new).toList();
    while (!drains.stream().allMatch(Drain::isOver)) {
      // Those that have finished too, since one may be the peer of another.
      if (drains.stream().mapToInt(Drain::poll).sum() == 0) {
        LockSupport.parkNanos(BACKOFF_NANOS);
      }
    }
  }

  /** One worker's wait. It runs in the polls of the owner, or of the hook if the owner is away. */
  private static final class Drain extends Timer {
    private final Engine engine;
    private final long deadline;
    private final Map<Connection, Linger> asked = new HashMap<>();
    private final Future<?> flushed;
    private boolean hasAsked;
    private volatile boolean over;

    Drain(Engine engine) {
      this.engine = engine;
      deadline = System.nanoTime() + Linger.nanos(engine.config) + STUCK_NANOS;
      flushed = flush(engine);
      engine.poller.inbox.post(this::expire);
    }

    boolean isOver() {
      if (engine.guard.isClosed()) {
        return engine.guard.isReleased();
      }
      // The second term is for an owner that is stuck in a callback.
      return over || System.nanoTime() - deadline > 0;
    }

    int poll() {
      if (!engine.guard.tryBorrow()) {
        return 0;
      }
      try {
        return engine.poller.turnQuietly() > 1 ? 1 : 0;
      } catch (RuntimeException | Error thrown) {
        Log.warn("Worker " + engine.config.label + " failed while the JVM exited.", thrown);
        over = true;
        return 0;
      } finally {
        engine.guard.giveBack();
      }
    }

    @Override
    public void expire() {
      if (!hasAsked && flushed.isDone()) {
        ask();
      }
      for (Connection connection : List.copyOf(asked.keySet())) {
        if (!connection.confirmation.isPending()) {
          engine.poller.timers.cancel(Objects.requireNonNull(asked.remove(connection)));
        }
      }
      if (hasAsked && asked.isEmpty() && !engine.connections.isLingering()) {
        over = true;
      } else {
        engine.poller.timers.schedule(this, TimeUnit.MILLISECONDS.toNanos(1));
      }
    }

    private void ask() {
      hasAsked = true;
      for (Connection connection : engine.connections.all()) {
        connection.confirmation.ask();
        if (connection.confirmation.isPending()) {
          connection.bePatient();
          asked.put(
              connection,
              new Linger(
                  engine.config, engine.poller.timers, connection, () -> asked.remove(connection)));
        }
      }
    }

    private static Future<?> flush(Engine engine) {
      try {
        return Objects.requireNonNull(engine.shutdown.onExit.get());
      } catch (RuntimeException | Error thrown) {
        Log.warn("The exit callback of worker " + engine.config.label + " threw.", thrown);
        return CompletableFuture.completedFuture(false);
      }
    }

    /** A thread that called {@code System.exit} from a callback never leaves the worker. */
    private static boolean isExiting(@Nullable Thread owner) {
      return owner != null
          && Arrays.stream(owner.getStackTrace())
              .anyMatch(frame -> frame.getClassName().equals("java.lang.Shutdown"));
    }
  }
}
