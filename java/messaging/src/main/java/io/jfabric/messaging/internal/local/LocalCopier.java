package io.jfabric.messaging.internal.local;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.internal.support.FixedBufferPool;
import io.jfabric.unsafe.ProcessMemory;
import io.jfabric.unsafe.RawMemory;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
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
 * <p>Each messenger has one, which its replies, zero-copy transfers and groups share. Only the
 * thread that owns the messenger may call it. It owns the cells.
 */
public final class LocalCopier implements AutoCloseable {
  /** Weak, since a messenger may be closed with loans open. */
  private static final Map<Long, WeakReference<Loan>> LOANS = new ConcurrentHashMap<>();

  private static final int CELLS_A_PAGE = 512;

  private final FixedBufferPool<Slice> cells;
  private final Slice probe;

  /** Numbers that were found to be none of this process's threads, each at its hash. */
  private final int[] foreign = new int[256];

  private int open;
  private boolean closed;

  /** Takes its cells from the fabric's pool. */
  public LocalCopier(Fabric home) {

    cells =
        new FixedBufferPool<>(
            Long.BYTES,
            CELLS_A_PAGE,
            (pool, bytes) -> {
              Region page = home.allocate(bytes);
              return new FixedBufferPool.Slab<>(at -> page.slice(at, Long.BYTES), page::close);
            });
    probe = cells.take();
  }

  /** Lends memory, which the caller keeps open until it ends the loan. */
  public Loan lend(Slice memory) {
    Loan loan = new Loan(memory, RawMemory.addressOf(memory), cells.take());
    open++;
    return loan;
  }

  /** Fills a slice from an offset in a process's loan; false if it has ended or is out of reach. */
  public boolean read(int pid, RemoteAddress loan, long offset, Slice target) {
    if (pid == ProcessLocation.HERE.pid()) {
      return copy(loan, offset, target, false);
    }
    return lasts(pid, loan)
        && ProcessMemory.read(pid, loan.address() + offset, target) == 0
        && lasts(pid, loan);
  }

  /** Writes to an offset in a loan of this process; false as {@link #read}. */
  public boolean write(RemoteAddress loan, long offset, Slice source) {
    return copy(loan, offset, source, true);
  }

  /** Whether a process's loan is in reach, and has not ended. */
  public boolean lasts(int pid, RemoteAddress loan) {
    if (pid == ProcessLocation.HERE.pid()) {
      return LOANS.containsKey(loan.token());
    }
    return pid > 0
        && loan.token() != 0
        && isForeign(pid)
        && ProcessMemory.read(pid, loan.cell(), probe) == 0
        && probe.getLong(0) == loan.token();
  }

  /** Frees the cells when the last loan has ended. */
  @Override
  public void close() {
    closed = true;
    if (open == 0) {
      cells.close();
    }
  }

  /** The kernel takes a thread's id for its process, so a peer could have this one read itself. */
  private boolean isForeign(int pid) {
    int slot = pid % foreign.length;
    if (foreign[slot] != pid && !Files.exists(Path.of("/proc/self/task/" + pid))) {
      foreign[slot] = pid;
    }
    return foreign[slot] == pid;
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
        wipe();
        cells.release(cell);
        open--;
        if (closed) {
          close();
        }
      }
    }

    private void wipe() {
      try {
        cell.putLong(0, 0);
        VarHandle.fullFence();
      } catch (IllegalStateException fabricClosed) {
        // Its memory has gone with the fabric, and the token with it.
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
