package io.jfabric.messaging.internal.engine;

import io.jfabric.Worker;
import io.jfabric.internal.support.Completion;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.ThreadOwner;
import io.jfabric.internal.support.VirtualThreads;
import io.jfabric.internal.support.WaitLoop;
import io.jfabric.messaging.Messenger;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A messenger's owner, and the thread that stands in for it while the JVM exits, so that frames of
 * a broken rail still go again. That thread borrows the messenger for one turn at a time and runs
 * none of the application's code. It closes nothing, since other hooks may need it. Thread-safe.
 */
final class ExitDrain extends ThreadOwner {
  private static final long PAUSE_NANOS = 500_000;
  private static final String MESSENGER = Messenger.class.getPackageName() + ".";
  private static final String SUPPORT = Completion.class.getPackageName() + ".";

  private final Engine engine;
  private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
  private final List<ThreadOwner> workers = new ArrayList<>();
  private volatile @Nullable Thread standIn;
  private volatile boolean waiting;

  ExitDrain(Engine engine) {
    super("The messenger", "Use handOver to move it.");
    this.engine = engine;
  }

  void watch(Worker worker) {
    workers.add(((Completion) worker.newRequest()).threadOwner());
    worker.onExit(this::start);
  }

  /** Waits as the owner, in a way that a stand-in can tell from a wait for anything else. */
  boolean await(WaitLoop loop, BooleanSupplier condition, long nanos) {
    waiting = true;
    try {
      checkThread(); // A stand-in that has missed the flag is seen here.
      return loop.pollUntil(condition, nanos);
    } finally {
      waiting = false;
    }
  }

  /** Ends the exit's wait, if there is one and no peer is owed anything. In a turn. */
  void review() {
    if (standIn != null && engine.registry.peers().stream().noneMatch(Session::holdsUpExit)) {
      drained.complete(true);
    }
  }

  /** The messenger has closed, and the core lingers for the rest. */
  void closed() {
    drained.complete(true);
  }

  /** The owner waits for the end of a borrowed turn. */
  @Override
  protected boolean admitsOtherThread() {
    Thread present = owner();
    for (; present != null && present.equals(standIn); present = owner()) {
      LockSupport.parkNanos(PAUSE_NANOS / 10);
    }
    return Thread.currentThread().equals(present);
  }

  private synchronized Future<?> start() {
    if (standIn == null) {
      Thread thread = new Thread(this::run, "jfabric-messenger-exit");
      thread.setDaemon(true);
      standIn = thread;
      thread.start();
      engine.wakeWorkers();
    }
    return drained;
  }

  /** It goes on once drained, since a peer that exits too may wait for acknowledgements. */
  private void run() {
    long start = System.nanoTime();
    try {
      while (System.nanoTime() - start < 2 * engine.limits.livenessTimeout && borrow()) {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    } catch (RuntimeException | Error thrown) {
      Log.warn("The messenger failed while the JVM exited.", thrown);
    } finally {
      drained.complete(true);
    }
  }

  /** Takes a turn unless the owner is in a call; false if there is nothing left to turn. */
  private boolean borrow() {
    Thread self = Thread.currentThread();
    Thread owner = owner();
    if (owner == null || !replace(owner, self)) {
      return true;
    }
    try {
      // An owner that is outside now finds this thread's name in its next call, and waits.
      if (isInCall(owner) || !isOwner()) {
        return true;
      }
      workers.forEach(worker -> worker.handOver(self));
      try {
        return engine.turnAtExit();
      } finally {
        workers.forEach(worker -> worker.handOver(owner));
      }
    } finally {
      replace(self, owner);
    }
  }

  /** A thread that called {@code System.exit} from a handler never goes on with its call. */
  private boolean isInCall(Thread thread) {
    boolean waitedHere = waiting;
    for (StackTraceElement frame : thread.getStackTrace()) {
      String name = frame.getClassName();
      if (name.equals("java.lang.Shutdown")) {
        return false;
      }
      if (name.equals(WaitLoop.class.getName())) {
        return waitedHere || engine.isPolling(); // A handler may wait for something else.
      }
      boolean asleep = name.equals(VirtualThreads.class.getName());
      if (name.startsWith(MESSENGER) || (name.startsWith(SUPPORT) && !asleep)) {
        return true;
      }
    }
    return false;
  }
}
