package io.jfabric.zerocopy.internal.local;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.internal.support.FixedBufferPool;
import io.jfabric.messaging.Messenger;
import io.jfabric.unsafe.ProcessMemory;
import io.jfabric.unsafe.RawMemory;
import io.jfabric.zerocopy.Route;
import io.jfabric.zerocopy.ZeroCopyOptions;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Lends memory to other parties on this host, and copies from theirs.
 *
 * <p>Finding a loan's token in its cell shows at once that cross-memory attach is allowed, that the
 * process is the right one, and that the loan lasts. A read looks again afterwards. Nothing is
 * written into another process: a writer that was stopped could not be shut out.
 *
 * <p>Only the thread that owns the messenger may call it. It owns the cells.
 */
public final class LocalCopier implements AutoCloseable {
  /** Weak, since a messenger may be closed with loans open. */
  private static final Map<Long, WeakReference<Loan>> LOANS = new ConcurrentHashMap<>();

  private static final int CELLS_A_PAGE = 512;

  private final boolean copies;
  private final boolean attaches;
  private final FixedBufferPool<Slice> cells;
  private final Region probe;
  private int open;
  private boolean closed;

  /** Takes its options from the messenger. */
  public LocalCopier(Messenger messenger) {

    Fabric home = messenger.rails().get(0).fabric();
    copies = home.option(ZeroCopyOptions.COPY);
    attaches = home.option(ZeroCopyOptions.CROSS_MEMORY);
    probe = messenger.allocate(Long.BYTES);
    cells =
        new FixedBufferPool<>(
            Long.BYTES,
            CELLS_A_PAGE,
            (pool, bytes) -> {
              Region page = messenger.allocate(bytes);
              return new FixedBufferPool.Slab<>(at -> page.slice(at, Long.BYTES), page::close);
            });
  }

  /** The route that is worth trying towards a place. */
  public Route routeTo(ProcessLocation location) {
    if (location.process() == ProcessLocation.HERE.process()) {
      return copies ? Route.COPY : Route.RAILS;
    }
    return attaches
            && location.host() == ProcessLocation.HERE.host()
            && location.pid() != ProcessLocation.HERE.pid()
        ? Route.CROSS_MEMORY
        : Route.RAILS;
  }

  /** Lends memory, which the caller keeps open until it ends the loan. */
  public Loan lend(Slice memory) {
    Loan loan = new Loan(memory, RawMemory.addressOf(memory), cells.take());
    open++;
    return loan;
  }

  /** Fills a slice from an offset in a loan; false if that takes another route. */
  public boolean read(
      ProcessLocation location, RemoteAddress remoteAddress, long offset, Slice target) {
    return switch (routeTo(location)) {
      case COPY -> copy(remoteAddress, offset, target, false);
      case CROSS_MEMORY ->
          lasts(location, remoteAddress)
              && ProcessMemory.read(location.pid(), remoteAddress.address() + offset, target) == 0
              && lasts(location, remoteAddress);
      case RAILS -> false;
    };
  }

  /** Writes to an offset in a loan of this process; false as {@link #read}. */
  public boolean write(
      ProcessLocation location, RemoteAddress remoteAddress, long offset, Slice source) {
    return routeTo(location) == Route.COPY && copy(remoteAddress, offset, source, true);
  }

  /** Frees the cells when the last loan has ended. */
  @Override
  public void close() {
    closed = true;
    if (open == 0) {
      cells.close();
      probe.close();
    }
  }

  private boolean lasts(ProcessLocation location, RemoteAddress remoteAddress) {
    return remoteAddress.token() != 0
        && ProcessMemory.read(location.pid(), remoteAddress.cell(), probe) == 0
        && probe.getLong(0) == remoteAddress.token();
  }

  private static boolean copy(RemoteAddress remoteAddress, long offset, Slice mine, boolean write) {
    WeakReference<Loan> known = LOANS.get(remoteAddress.token());
    Loan loan = known == null ? null : known.get();
    return loan != null && loan.copy(offset, mine, write);
  }

  /** Memory that is lent. Its lender keeps this object reachable. */
  public final class Loan {
    private final Slice memory;
    private final Slice cell;
    private final RemoteAddress remoteAddress;
    private boolean ended;

    private Loan(Slice memory, long address, Slice cell) {
      this.memory = memory;
      this.cell = cell;
      remoteAddress =
          new RemoteAddress(
              address, RawMemory.addressOf(cell), ThreadLocalRandom.current().nextLong() | 1);
      cell.putLongRelease(0, remoteAddress.token());
      LOANS.put(remoteAddress.token(), new WeakReference<>(this));
    }

    /** What the borrower needs. */
    public RemoteAddress remoteAddress() {
      return remoteAddress;
    }

    /** Afterwards no read succeeds, and no write starts. Idempotent. */
    public synchronized void end() {
      if (!ended) {
        ended = true;
        LOANS.remove(remoteAddress.token());
        cell.putLong(0, 0);
        VarHandle.fullFence();
        cells.release(cell);
        open--;
        if (closed) {
          close();
        }
      }
    }

    private synchronized boolean copy(long offset, Slice theirs, boolean write) {
      if (ended || theirs.length() > memory.length() - offset) {
        return false;
      }
      try {
        if (write) {
          memory.putBytes(offset, theirs, 0, theirs.length());
        } else {
          theirs.putBytes(0, memory, offset, theirs.length());
        }
        return true;
      } catch (IllegalStateException | UnsupportedOperationException unusable) {
        return false;
      }
    }
  }
}
