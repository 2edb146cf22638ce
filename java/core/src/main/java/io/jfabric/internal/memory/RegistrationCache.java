package io.jfabric.internal.memory;

import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.spi.Host;
import io.jfabric.spi.MemoryMonitor;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Keeps registrations of memory that jfabric does not own, for as long as the monitor vouches that
 * the same pages lie under them. Thread-safe; no call into the library is made under its lock.
 */
final class RegistrationCache {
  /** What the cache has counted. */
  record Counts(
      long entries, long bytes, long hits, long misses, long evictions, long invalidations) {}

  /** Lets the tests show that they notice a stale entry. */
  private static final String NO_INVALIDATION = "jfabric.test.noInvalidation";

  private final Host host;
  private final Registrar registrar;
  private final int mostEntries;
  private final long mostBytes;
  private final boolean invalidates = !Boolean.getBoolean(NO_INVALIDATION);
  private final CoverIndex writableEntries = new CoverIndex();
  private final CoverIndex readOnlyEntries = new CoverIndex();

  /** The cached entries that no region uses, the most recently used first. */
  private final Chain<Entry> unused = new Chain<>();

  /** Filled by whichever thread asks the monitor, which must take no lock. */
  private final Queue<Loss> losses = new ConcurrentLinkedQueue<>();

  private long entries;
  private long bytes;
  private long unusedEntries;
  private long unusedBytes;
  private long hits;
  private long misses;
  private long evictions;
  private long invalidations;

  RegistrationCache(Host host, Registrar registrar, Settings settings) {
    this.host = host;
    this.registrar = registrar;
    mostEntries = settings.get(Option.CACHE_MAX_ENTRIES);
    mostBytes = settings.get(Option.CACHE_MAX_BYTES);
  }

  /** A registration that covers a range, until it is {@linkplain #release released}. */
  Entry acquire(long address, long length, boolean writable, MemoryType type) {
    MemoryMonitor monitor = type == MemoryType.HOST ? monitor() : null;
    if (monitor == null || !monitor.settle()) {
      return register(address, length, writable, type, null);
    }
    dropLost();
    Entry hit = lookUp(address, address + length, writable);
    return hit != null
        ? hit
        : register(address, length, writable, type, length <= mostBytes ? monitor : null);
  }

  void release(Entry entry) {
    synchronized (this) {
      if (--entry.users > 0) {
        return;
      }
      if (entry.cached) {
        unused.addFirst(entry);
        unusedEntries++;
        unusedBytes += entry.length();
        return;
      }
    }
    dispose(entry);
  }

  /** Keeps an entry that is in use from being cached, so that its key goes with its last user. */
  synchronized void withdraw(Entry entry) {
    if (entry.cached) {
      evictions++;
      drop(entry, new ArrayList<>());
    }
  }

  /** Drops unused entries that cover so many bytes, or all. Returns whether there were any. */
  boolean evict(long wanted) {
    List<Entry> dropped = new ArrayList<>();
    synchronized (this) {
      long target = unusedBytes - wanted;
      while (unusedBytes > target && evictOldest(dropped)) {}
    }
    dropped.forEach(this::dispose);
    return !dropped.isEmpty();
  }

  Counts counts() {
    MemoryMonitor monitor = monitor();
    if (monitor != null) {
      monitor.settle();
      dropLost();
    }
    synchronized (this) {
      return new Counts(entries, bytes, hits, misses, evictions, invalidations);
    }
  }

  String disabledReason() {
    if (mostEntries == 0 || mostBytes == 0) {
      return "the option "
          + (mostEntries == 0 ? Option.CACHE_MAX_ENTRIES : Option.CACHE_MAX_BYTES)
          + " is 0";
    }
    return registrar.libraryCaches() ? "the library has its own" : host.monitorUnavailable();
  }

  private @Nullable MemoryMonitor monitor() {
    return mostEntries == 0 || mostBytes == 0 || registrar.libraryCaches() ? null : host.monitor();
  }

  private synchronized @Nullable Entry lookUp(long start, long end, boolean writable) {
    Entry entry = writable ? null : readOnlyEntries.covering(start, end);
    if (entry == null) {
      entry = writableEntries.covering(start, end);
    }
    if (entry != null) {
      hits++;
      markUsed(entry);
      entry.users++;
    }
    return entry;
  }

  private Entry register(
      long address,
      long length,
      boolean writable,
      MemoryType type,
      @Nullable MemoryMonitor monitor) {
    // The watch comes first, so that no loss can fall between the two.
    Loss loss = new Loss();
    MemoryMonitor.Watch watch = monitor == null ? null : monitor.watch(address, length, loss);
    Registration registration;
    try {
      registration = registrar.register(address, length, writable, type);
    } catch (RuntimeException | Error failure) {
      if (watch != null) {
        watch.close();
      }
      throw failure;
    }
    Entry entry = new Entry(address, address + length, writable, registration, watch);
    List<Entry> dropped = new ArrayList<>();
    boolean cached = admit(entry, loss, dropped);
    dropped.forEach(this::dispose);
    if (!cached && watch != null) {
      watch.close();
    }
    return entry;
  }

  private synchronized boolean admit(Entry entry, Loss loss, List<Entry> dropped) {
    misses++;
    CoverIndex index = indexOf(entry);
    if (entry.watch == null || loss.happened || index.covering(entry.start, entry.end) != null) {
      return false;
    }
    // Evicting an entry that is in use would free nothing.
    if (entries - unusedEntries >= mostEntries
        || bytes - unusedBytes > mostBytes - entry.length()) {
      return false;
    }
    for (Entry smaller : index.within(entry.start, entry.end)) {
      evictions++;
      drop(smaller, dropped);
    }
    while ((entries >= mostEntries || bytes > mostBytes - entry.length())
        && evictOldest(dropped)) {}
    index.add(entry);
    entry.cached = true;
    loss.entry = entry;
    entries++;
    bytes += entry.length();
    return true;
  }

  private void dropLost() {
    // A loss leaves the queue under the lock, so no lookup can come before its entry is dropped.
    if (losses.isEmpty()) {
      return;
    }
    List<Entry> dropped = new ArrayList<>();
    synchronized (this) {
      for (Loss loss = losses.poll(); loss != null; loss = losses.poll()) {
        loss.happened = true;
        if (loss.entry != null && loss.entry.cached) {
          invalidations++;
          drop(loss.entry, dropped);
        }
      }
    }
    dropped.forEach(this::dispose);
  }

  private boolean evictOldest(List<Entry> dropped) {
    Entry oldest = unused.last();
    if (oldest != null) {
      evictions++;
      drop(oldest, dropped);
    }
    return oldest != null;
  }

  /** Takes an entry out of the cache. Its last user disposes of it; if it has none, the caller. */
  private void drop(Entry entry, List<Entry> dropped) {
    indexOf(entry).remove(entry);
    markUsed(entry);
    entry.cached = false;
    entries--;
    bytes -= entry.length();
    if (entry.users == 0) {
      dropped.add(entry);
    }
  }

  private void markUsed(Entry entry) {
    if (unused.remove(entry)) {
      unusedEntries--;
      unusedBytes -= entry.length();
    }
  }

  private void dispose(Entry entry) {
    if (entry.watch != null) {
      entry.watch.close();
    }
    registrar.deregister(entry.registration);
  }

  private CoverIndex indexOf(Entry entry) {
    return entry.writable ? writableEntries : readOnlyEntries;
  }

  /** One registration, cached or not. The cache's lock guards what changes in it. */
  static final class Entry extends Chain.Link<Entry> {
    final long start;
    final long end;
    final Registration registration;
    private final boolean writable;
    private final MemoryMonitor.@Nullable Watch watch;
    private int users = 1;
    private boolean cached;

    private Entry(
        long start,
        long end,
        boolean writable,
        Registration registration,
        MemoryMonitor.@Nullable Watch watch) {
      this.start = start;
      this.end = end;
      this.writable = writable;
      this.registration = registration;
      this.watch = watch;
    }

    private long length() {
      return end - start;
    }
  }

  /** The monitor's report on one watch, which may come before the entry exists. */
  private final class Loss implements Runnable {
    @Nullable Entry entry;
    boolean happened;

    @Override
    public void run() {
      if (invalidates) {
        losses.add(this);
      }
    }
  }
}
