package io.jfabric.internal.memory;

import io.jfabric.MemoryType;
import io.jfabric.internal.memory.Retainer.Hold;
import io.jfabric.internal.support.Log;
import io.jfabric.spi.Registration;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The life of one region's memory. It is released when it has been closed and is no longer
 * retained, or when its manager closes. Any thread may call it.
 */
public final class Lease {
  private static final int CLOSED = 1 << 31;
  private static final int LISTENED_TO = 1 << 30;
  private static final int REFERENCES = LISTENED_TO - 1;
  private static final VarHandle STATE;

  static {
    try {
      STATE = MethodHandles.lookup().findVarHandle(Lease.class, "state", int.class);
    } catch (ReflectiveOperationException impossible) {
      throw new LinkageError("Lease has no state.", impossible);
    }
  }

  final Backing<?> backing;
  final long position;
  final long length;

  /** Guarded by this. */
  Views.@Nullable Root latestView;

  /**
   * By the index of each {@link Retainer}. It is replaced, not changed, under this. A first value
   * would cost each allocation a fence.
   */
  volatile @Nullable Hold @Nullable [] holds;

  /** For {@link Retainer}, which does not mind a lost update. */
  int uses;

  private final MemoryManager owner;

  /** Whether it is the application's, and so appears in the counters. */
  private final boolean counted;

  /** The number of references, and the two flags. */
  private volatile int state;

  /** Written under a reference, and read when the last has gone. */
  private boolean retired;

  /** Guarded by this. */
  private @Nullable Set<Runnable> listeners;

  Lease(MemoryManager owner, Backing<?> backing, long position, long length, boolean counted) {
    this.owner = owner;
    this.backing = backing;
    this.position = position;
    this.length = length;
    this.counted = counted;
    if (counted) {
      owner.openRegions.increment();
    }
  }

  /** The manager that made it. */
  public MemoryManager owner() {
    return owner;
  }

  /** A registration that covers it, and maybe more. It is valid while the lease is retained. */
  public Registration registration() {
    return backing.registration;
  }

  /** Whether it is closed, and has no reference left. */
  public boolean isReleased() {
    return (state & ~LISTENED_TO) == CLOSED;
  }

  /** Where the memory is. */
  public MemoryType type() {
    return backing.type;
  }

  /**
   * Keeps the memory from being released until {@link #release}.
   *
   * @throws IllegalStateException if it is closed
   */
  public void retain() {
    int seen;
    do {
      seen = state;
      if (seen < 0 || owner.isClosed()) {
        throw closed();
      }
    } while (!STATE.weakCompareAndSet(this, seen, seen + 1));
  }

  /** Adds a reference for a caller that already holds one. It works after {@link #close} too. */
  public void retainAgain() {
    if (!retainUnlessReleased()) {
      throw closed();
    }
  }

  /** Drops one reference. */
  public void release() {
    int before = (int) STATE.getAndAdd(this, -1);
    if ((before & REFERENCES) == 0) {
      STATE.getAndAdd(this, 1);
      throw new IllegalStateException("A region was released more often than it was retained.");
    }
    if ((before & ~LISTENED_TO) == (CLOSED | 1)) {
      free();
      if (counted) {
        owner.heldBytes.add(-length);
      }
    }
  }

  /**
   * Refuses new references, runs the listeners, and releases the memory once it has none.
   * Idempotent.
   */
  public void close() {
    if (STATE.compareAndSet(this, 0, CLOSED)) {
      if (counted) {
        owner.openRegions.decrement();
      }
      free();
    } else {
      closeInUse();
    }
  }

  /**
   * Has {@link #close} run a listener, on the closing thread, before the memory is released.
   * Closing the manager runs none.
   *
   * @return false if it is already closed; then the listener never runs
   */
  public synchronized boolean addCloseListener(Runnable listener) {
    int seen;
    do {
      seen = state;
      if (seen < 0) {
        return false;
      }
    } while (!STATE.weakCompareAndSet(this, seen, seen | LISTENED_TO));
    if (listeners == null) {
      listeners = new LinkedHashSet<>(2);
    }
    listeners.add(listener);
    return true;
  }

  /** Forgets a listener. One that a concurrent close has already taken still runs. */
  public synchronized void removeCloseListener(Runnable listener) {
    if (listeners != null) {
      listeners.remove(listener);
    }
  }

  /**
   * Keeps the memory's addresses from ever serving something else, since a process that was told
   * them may still write there. The pool's pages go back with the last region of their slab. Memory
   * that the application owns stays retained until the manager closes.
   */
  public void neverReuse() {
    if (retainUnlessReleased() && backing.storage.keepAddresses()) {
      retired = true;
      release();
    }
  }

  /**
   * Keeps the pool's memory from serving again, since a lost peer may still reach it. Its slab
   * loses its key once it holds no other region, and other memory when it is released. The caller
   * holds a reference.
   */
  public void retire() {
    retired = true;
    Lease lender = backing.storage.lender();
    if (lender != null) {
      lender.retire();
    }
  }

  /** Whether the application can read or write the memory, also after a close that is under way. */
  public synchronized boolean isInReach() {
    Lease lender = backing.storage.lender();
    return (lender == null ? !backing.pooled : lender.isInReach())
        || latestView != null
        || (state >= 0 && counted && !owner.isRefusing());
  }

  /** Whether a worker of this manager may use it. That worker shows that the manager is open. */
  boolean isOpenIn(MemoryManager manager) {
    return state >= 0 && owner == manager;
  }

  void checkOpen() {
    if (isClosed()) {
      throw closed();
    }
  }

  boolean isClosed() {
    return state < 0 || owner.isClosed();
  }

  static IllegalStateException closed() {
    return new IllegalStateException("The region is closed, or its fabric is.");
  }

  private void free() {
    if (retired) {
      backing.retire(position);
    } else {
      backing.release(position);
    }
  }

  private boolean retainUnlessReleased() {
    int seen;
    do {
      seen = state;
      if ((seen & ~LISTENED_TO) == CLOSED) {
        return false;
      }
    } while (!STATE.weakCompareAndSet(this, seen, seen + 1));
    return true;
  }

  private void closeInUse() {
    int seen;
    do {
      seen = state;
      if (seen < 0) {
        return;
      }
    } while (!STATE.weakCompareAndSet(this, seen, (seen | CLOSED) + 1));
    if (counted) {
      owner.openRegions.decrement();
      owner.heldBytes.add(length);
    }
    try {
      if ((seen & LISTENED_TO) != 0) {
        for (Runnable listener : takeListeners()) {
          Log.guarded("Closing a region", listener);
        }
      }
    } finally {
      release();
    }
  }

  private synchronized Set<Runnable> takeListeners() {
    Set<Runnable> taken = listeners;
    listeners = null;
    return taken == null ? Set.of() : taken;
  }
}
