package io.jfabric.internal.poll;

import io.jfabric.internal.memory.Retainer;
import io.jfabric.internal.support.ThreadOwner;
import io.jfabric.spi.Host;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps all threads but one out of a worker: its owner, or the thread that closes it. Until a close
 * is requested, the owner enters with a plain store, and a closer pays for a fence of all threads
 * to see it. From then on they take turns by compare-and-set. At the JVM's exit, a thread borrows
 * the worker in the same way, and the owner waits for its turn. Thread-safe.
 */
public final class ThreadGuard extends ThreadOwner implements Retainer.Holder {
  /** From {@link #tryEnter}: this call entered, and must {@link #exit}. */
  public static final int OUTER = 0;

  /** From {@link #tryEnter}: an outer call on this thread has entered. */
  public static final int NESTED = 1;

  /** From {@link #tryEnter}: the worker is closed, or another thread is closing it. */
  public static final int GONE = 2;

  private static final int FREE = 0;
  private static final int OWNER = 1;
  private static final int CLOSER = 2;
  private static final int CLOSED = 3;
  private static final int BORROWED = 4;
  private static final long BACKOFF_NANOS = 200_000;
  private static final VarHandle STATE;
  private static final VarHandle INSIDE;

  static {
    try {
      STATE = MethodHandles.lookup().findVarHandle(ThreadGuard.class, "state", int.class);
      INSIDE = MethodHandles.lookup().findVarHandle(ThreadGuard.class, "inside", boolean.class);
    } catch (ReflectiveOperationException impossible) {
      throw new ExceptionInInitializerError(impossible);
    }
  }

  private final String workerName;
  private final Host host;
  private final boolean closerFences;

  /** Whether the owner has entered by a plain store. Only the owner writes it. */
  private boolean inside;

  private volatile boolean insideIsShown;
  private volatile int state;

  private volatile @Nullable Thread closer;
  private volatile boolean closeRequested;

  /** Whether the owner must enter by compare-and-set, as when another thread may want to. */
  private volatile boolean contended;

  private volatile boolean released;

  public ThreadGuard(String workerName, Host host) {
    super("Worker " + workerName, "Use a worker for each thread, handOver, or an EventLoop.");
    this.workerName = workerName;
    this.host = host;
    closerFences = host.canFenceAllThreads();
    contended = !closerFences;
  }

  /** Enters an open worker. */
  public int enter() {
    if (isOwner()) {
      if (entersQuickly()) {
        return OUTER;
      }
      if (!contended) {
        return NESTED;
      }
    }
    return enterOpenSlowly();
  }

  /** Enters a worker that may be closing. */
  public int tryEnter() {
    return isOwner() && entersQuickly() ? OUTER : enterSlowly();
  }

  public void exit(int entry) {
    if (entry != OUTER) {
      return;
    }
    if (inside) {
      INSIDE.setRelease(this, false);
    } else if (state == OWNER) { // Else the owner has become the closer meanwhile.
      STATE.setRelease(this, FREE);
    }
  }

  private boolean entersQuickly() {
    if (inside) {
      return false;
    }
    INSIDE.setOpaque(this, true);
    if (contended) {
      INSIDE.setRelease(this, false);
      return false;
    }
    return true;
  }

  private int enterOpenSlowly() {
    int entry = enterSlowly();
    // A callback that has called close may carry on until its poll returns.
    if (closeRequested && (entry != NESTED || !holdsAsOwner())) {
      exit(entry);
      throw closed();
    }
    return entry;
  }

  private int enterSlowly() {
    if (holdsAsOwner()) {
      return NESTED;
    }
    for (int seen = state; isOwner() && (seen == FREE || seen == BORROWED); seen = state) {
      if (STATE.compareAndSet(this, FREE, OWNER)) {
        return OUTER;
      }
      LockSupport.parkNanos(BACKOFF_NANOS);
    }
    if (Thread.currentThread() == closer) {
      return NESTED;
    }
    checkThread();
    return GONE;
  }

  private boolean holdsAsOwner() {
    return isOwner() && (inside ? state == FREE : state == OWNER);
  }

  @Override
  protected boolean admitsOtherThread() {
    return Thread.currentThread() == closer || state == CLOSED;
  }

  public void checkMayDisown() {
    if (!isOwner()) {
      throw wrongThread();
    }
    if (isHeld()) {
      throw new IllegalStateException(
          "Disowning a worker is not allowed inside a callback. Do it after the poll.");
    }
  }

  public <T extends @Nullable Object> T call(Supplier<T> action) {
    int entry = enter();
    try {
      return action.get();
    } finally {
      exit(entry);
    }
  }

  /** For idempotent calls, whose work the worker's close has done. */
  public void runUnlessGone(Runnable action) {
    int entry = tryEnter();
    if (entry != GONE) {
      try {
        action.run();
      } finally {
        exit(entry);
      }
    }
  }

  /** For calls that also work on a closed worker. */
  public <T extends @Nullable Object> T read(Supplier<T> action) {
    int entry = tryEnter();
    try {
      while (entry == GONE && state != CLOSED) {
        LockSupport.parkNanos(BACKOFF_NANOS);
      }
      return action.get();
    } finally {
      exit(entry);
    }
  }

  /** Whether the calling thread is inside. */
  public boolean isHeld() {
    return Thread.currentThread() == closer || holdsAsOwner();
  }

  public void requestClose() {
    closeRequested = true;
    contended = true;
  }

  public boolean isCloseRequested() {
    return closeRequested;
  }

  /** After {@link #requestClose}: makes this thread the closer, unless another is inside. */
  public boolean tryTakeOver() {
    Thread caller = Thread.currentThread();
    if (caller == closer) {
      return true;
    }
    if (!isOwner() && isOwnerInside()) {
      return false;
    }
    if (STATE.compareAndSet(this, FREE, CLOSER)
        || (isOwner() && STATE.compareAndSet(this, OWNER, CLOSER))) {
      closer = caller;
      return true;
    }
    return false;
  }

  /** Whether a closer has taken over. */
  public boolean isClosing() {
    return state == CLOSER || state == CLOSED;
  }

  public void markClosed() {
    state = CLOSED;
    closer = null;
  }

  /** Whether it is closed for the application. Its port may still linger. */
  public boolean isClosed() {
    return state == CLOSED;
  }

  public void markReleased() {
    released = true;
  }

  @Override
  public boolean isReleased() {
    return released;
  }

  /** Enters for a moment, unless another thread is inside. {@link #giveBack} follows. */
  public boolean tryBorrow() {
    contended = true;
    if (isOwnerInside() || !STATE.compareAndSet(this, FREE, BORROWED)) {
      return false;
    }
    closer = Thread.currentThread();
    return true;
  }

  public void giveBack() {
    closer = null;
    state = FREE;
  }

  /** For an owner that will never come back from its call. */
  public void evictOwner() {
    contended = true;
    INSIDE.setVolatile(this, false);
    STATE.compareAndSet(this, OWNER, FREE);
  }

  @Override
  public boolean canShowStores() {
    return closerFences;
  }

  @Override
  public void showStores() {
    // The owner has nobody else's stores to see, unless a closer may have taken over.
    if (!released && (!isOwner() || contended)) {
      host.fenceAllThreads();
    }
  }

  public IllegalStateException closed() {
    return new IllegalStateException("Worker " + workerName + " is closed. Make a new one.");
  }

  private boolean isOwnerInside() {
    if (closerFences && !insideIsShown) {
      host.fenceAllThreads();
      insideIsShown = true;
    }
    return (boolean) INSIDE.getVolatile(this);
  }
}
