package io.jfabric.internal.memory;

import io.jfabric.MemoryType;
import io.jfabric.spi.Registration;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Retains leases for one worker. Two atomic instructions for each operation are a quarter of the
 * cost of a small message, so each worker that uses a lease often takes one lasting reference, a
 * {@link Hold}, under which it counts with plain stores. Whoever closes the lease then pays for a
 * fence of all threads.
 *
 * <p>Only the thread that is inside the worker may call it.
 */
public final class Retainer {
  /** Spares short-lived regions the fence. */
  static final int USES_BEFORE_HOLD = 256;

  final Holder holder;

  /** Its place in each lease's holds. A later worker gets it once this one is released. */
  private final int index;

  /** What other threads need to know of the worker. Thread-safe. */
  public interface Holder {
    /** Whether {@link #showStores} is possible. */
    boolean canShowStores();

    /** Makes this thread's earlier stores and those of the thread inside visible to each other. */
    void showStores();

    /** Whether it will never retain again, and has released all. */
    boolean isReleased();
  }

  Retainer(Holder holder, int index) {
    this.holder = holder;
    this.index = index;
  }

  /**
   * Retains as {@link Lease#retain} does.
   *
   * @return what {@link #release} must be told
   */
  @SuppressWarnings("ReferenceEquality")
  public @Nullable Hold retain(Lease lease) {
    @Nullable Hold[] holds = lease.holds;
    Hold hold = holds != null && index < holds.length ? holds[index] : null;
    if (hold != null && hold.retainer == this && hold.tryRetain()) {
      return hold;
    }
    retainAtomically(lease);
    return null;
  }

  /** Drops a reference from {@link #retain}, if there is one. */
  public static void release(@Nullable Lease lease, @Nullable Hold hold) {
    if (hold != null) {
      hold.release();
    } else if (lease != null) {
      lease.release();
    }
  }

  private void retainAtomically(Lease lease) {
    lease.retain();
    if (++lease.uses >= USES_BEFORE_HOLD && holder.canShowStores()) {
      lease.uses = 0;
      takeHold(lease);
    }
  }

  private void takeHold(Lease lease) {
    synchronized (lease) {
      Hold hold = new Hold(lease, this);
      @Nullable Hold[] before = Objects.requireNonNullElse(lease.holds, new Hold[0]);
      @Nullable Hold[] holds = Arrays.copyOf(before, Math.max(before.length, index + 1));
      lease.retainAgain();
      if (!lease.addCloseListener(hold)) {
        lease.release();
        return;
      }
      Hold earlier = holds[index];
      holds[index] = hold;
      lease.holds = holds;
      if (earlier != null) {
        assert earlier.retainer.holder.isReleased() : "Two open workers share an index.";
        lease.removeCloseListener(earlier);
        earlier.end();
      }
    }
  }

  /**
   * One reference to a lease, and a worker's count under it. As a runnable, it hears of the close.
   */
  public static final class Hold implements Runnable {
    private static final VarHandle COUNT;

    static {
      try {
        COUNT = MethodHandles.lookup().findVarHandle(Hold.class, "count", int.class);
      } catch (ReflectiveOperationException impossible) {
        throw new LinkageError("Hold has no count.", impossible);
      }
    }

    public final Registration registration;
    public final MemoryType type;

    /** Null once it has ended, since a request goes on naming their last hold. */
    private @Nullable Lease lease;

    private final Retainer retainer;
    private final AtomicBoolean ended = new AtomicBoolean();

    // Each side writes its own field and then reads the other's, so at least one sees both.
    private int count;
    private volatile boolean closing;

    private Hold(Lease lease, Retainer retainer) {
      this.lease = lease;
      this.retainer = retainer;
      registration = lease.registration();
      type = lease.type();
    }

    public @Nullable Lease lease() {
      return lease;
    }

    /** Retains the lease again, if it is open and the range of this slice is in it. */
    public boolean tryRetain(MemorySlice slice, long offset, long length) {
      return slice.isIn(lease, offset, length) && tryRetain();
    }

    @Override
    public void run() {
      closing = true;
      retainer.holder.showStores();
      endIfUnused();
    }

    private boolean tryRetain() {
      COUNT.setOpaque(this, count + 1);
      if (closing) {
        release();
        return false;
      }
      return true;
    }

    public void release() {
      int left = count - 1;
      COUNT.setRelease(this, left);
      if (closing) {
        endIfUnused();
      }
    }

    private void endIfUnused() {
      if ((int) COUNT.getAcquire(this) == 0) {
        end();
      }
    }

    private void end() {
      if (ended.compareAndSet(false, true)) {
        Lease held = Objects.requireNonNull(lease);
        lease = null;
        held.release();
      }
    }
  }
}
