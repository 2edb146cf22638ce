package io.jfabric.internal.memory;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Pins leases for one worker. Two atomic instructions for each operation are a quarter of the cost
 * of a small message, so a lease that is used often gets one standing pin, under which the worker
 * counts with plain stores. Whoever closes the lease then pays for a fence of all threads.
 *
 * <p>Only the thread that is inside the worker may call it.
 */
public final class Pinner {
  /** Spares short-lived regions the fence. */
  static final int USES_BEFORE_STANDING = 256;

  private final Holder holder;

  /** What other threads need to know of the worker. Thread-safe. */
  public interface Holder {
    /** Whether {@link #showStores} is possible. */
    boolean canShowStores();

    /** Makes this thread's earlier stores and those of the thread inside visible to each other. */
    void showStores();

    /** Whether it will never pin again, and holds no pins. */
    boolean isReleased();
  }

  /** Makes one for a worker. */
  public Pinner(Holder holder) {
    this.holder = holder;
  }

  /**
   * Pins as {@link Lease#pin} does.
   *
   * @return what {@link #unpin} must be told
   */
  @SuppressWarnings("ReferenceEquality")
  public boolean pin(Lease lease) {
    Standing standing = lease.standing;
    if (standing != null && standing.holder == holder && standing.tryPin()) {
      return true;
    }
    lease.pin();
    if (++lease.uses >= USES_BEFORE_STANDING) {
      lease.uses = 0;
      stand(lease);
    }
    return false;
  }

  /** Drops a pin from {@link #pin}. */
  public static void unpin(Lease lease, boolean standing) {
    Standing under = lease.standing;
    if (standing && under != null) {
      under.unpin();
    } else {
      lease.unpin();
    }
  }

  /** The caller holds a pin. The first worker to ask keeps the lease, until it closes. */
  private void stand(Lease lease) {
    synchronized (lease) {
      Standing earlier = lease.standing;
      if (!holder.canShowStores() || (earlier != null && !earlier.holder.isReleased())) {
        return;
      }
      Standing standing = new Standing(lease, holder);
      lease.pinAgain();
      if (!lease.addCloseListener(standing)) {
        lease.unpin();
        return;
      }
      lease.standing = standing;
      if (earlier != null) {
        lease.removeCloseListener(earlier);
        earlier.end();
      }
    }
  }

  /** One pin of a lease, and the worker's pins under it. As a runnable, it hears of the close. */
  static final class Standing implements Runnable {
    private static final VarHandle COUNT;

    static {
      try {
        COUNT = MethodHandles.lookup().findVarHandle(Standing.class, "count", int.class);
      } catch (ReflectiveOperationException impossible) {
        throw new LinkageError("Standing has no count.", impossible);
      }
    }

    private final Lease lease;
    private final Holder holder;
    private final AtomicBoolean ended = new AtomicBoolean();

    // Each side writes its own field and then reads the other's, so at least one sees both.
    private int count;
    private volatile boolean closing;

    private Standing(Lease lease, Holder holder) {
      this.lease = lease;
      this.holder = holder;
    }

    @Override
    public void run() {
      closing = true;
      holder.showStores();
      if ((int) COUNT.getAcquire(this) == 0) {
        end();
      }
    }

    private boolean tryPin() {
      COUNT.setOpaque(this, count + 1);
      if (closing) {
        unpin();
        return false;
      }
      return true;
    }

    private void unpin() {
      int left = count - 1;
      COUNT.setRelease(this, left);
      if (closing && left == 0) {
        end();
      }
    }

    private void end() {
      if (ended.compareAndSet(false, true)) {
        lease.unpin();
      }
    }
  }
}
