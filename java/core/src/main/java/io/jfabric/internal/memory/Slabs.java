package io.jfabric.internal.memory;

import io.jfabric.BackPressureException;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Host;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Settings;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The pool's mapped memory. All size classes share the slabs, so that a few small regions lock one
 * slab and not one each. Thread-safe; no system call is made under its lock.
 */
final class Slabs {
  /** A piece of a slab. */
  record Extent(Slab slab, long position, long bytes) {}

  private static final long IDLE_BYTES = 64 << 20;
  private static final long HUGE_PAGE = 2 << 20;
  private static final AtomicLong MAPPED_IN_PROCESS = new AtomicLong();

  /** The size of a slab that is cut into pieces. */
  final long slabBytes;

  private final Host host;
  private final Registrar registrar;
  private final long limit;

  /** Whether all pools of the process count against the limit, as they do for the kernel. */
  private final boolean limitsProcess;

  private final boolean hugePages;
  private final Set<Slab> all = new HashSet<>();

  /** Slabs that are partly used, the one that last had room first. */
  private final Chain<Slab> partial = new Chain<>();

  /** Slabs that are not used, the newest first. */
  private final Chain<Slab> idle = new Chain<>();

  private long idleBytes;
  private long mappedBytes;
  private boolean closed;

  Slabs(Host host, Registrar registrar, Settings settings) {
    this.host = host;
    this.registrar = registrar;
    long configured = settings.get(Option.POOL_LIMIT);
    limitsProcess = configured == 0;
    limit = limitsProcess ? defaultLimit(host.memoryLimit()) : configured;
    hugePages = settings.get(Option.POOL_HUGE_PAGES);
    slabBytes = mappable(settings.get(Option.POOL_SLAB_SIZE));
  }

  /** Leaves room for the heap, the rest of the JVM and the libraries' own buffers. */
  private static long defaultLimit(long memory) {
    long others = Math.min(memory, Runtime.getRuntime().maxMemory()) + memory / 16 + (128 << 20);
    return Math.max(memory - others, Math.max(memory / 16, 32 << 20));
  }

  /** Refuses what no amount of waiting would make room for. */
  void checkPossible(long bytes) {
    if (bytes > limit || bytes > Long.MAX_VALUE / 2) {
      throw new FabricException(
          "Cannot allocate %s: the pool may map only %s. Its limit is the option %s."
              .formatted(Units.size(bytes), Units.size(limit), Option.POOL_LIMIT));
    }
  }

  /** The least that can be mapped to hold so many bytes. */
  long mappable(long bytes) {
    long unit = hugePages && bytes >= HUGE_PAGE ? HUGE_PAGE : host.pageSize();
    return (bytes + unit - 1) / unit * unit;
  }

  /** Takes a piece of a mapped slab, or with {@code whole}, all of one that is not much larger. */
  synchronized @Nullable Extent take(long bytes, boolean whole) {
    for (Slab slab = whole ? null : partial.first(); slab != null; slab = slab.next) {
      long position = slab.take(bytes);
      if (position >= 0) {
        partial.remove(slab);
        return filed(slab, position, bytes);
      }
    }
    long largest = whole ? bytes + bytes / 4 : slabBytes;
    for (Slab slab = idle.first(); slab != null; slab = slab.next) {
      if (slab.size >= bytes && slab.size <= largest) {
        idle.remove(slab);
        idleBytes -= slab.size;
        long taken = whole ? slab.size : bytes;
        return filed(slab, slab.take(taken), taken);
      }
    }
    return null;
  }

  /** Maps and registers a slab, and takes its first bytes. */
  Extent grow(long size, long bytes) {
    reserve(size);
    Slab slab;
    try {
      slab = map(size);
    } catch (RuntimeException | Error failure) {
      unreserve(size);
      throw failure;
    }
    synchronized (this) {
      if (!closed) {
        all.add(slab);
        return filed(slab, slab.take(bytes), bytes);
      }
    }
    free(slab);
    throw MemoryManager.closed();
  }

  /** Takes back an extent. One that is {@code retired} serves no more, and goes with its slab. */
  void giveBack(Extent extent, boolean retired) {
    Slab slab = extent.slab();
    if (retired) {
      discard(extent);
    }
    List<Slab> surplus;
    synchronized (this) {
      if (closed) {
        return;
      }
      partial.remove(slab);
      if (retired) {
        slab.retiredBytes += extent.bytes();
      } else {
        slab.giveBack(extent.position(), extent.bytes());
      }
      if (slab.freeBytes() + slab.retiredBytes < slab.size) {
        if (slab.freeBytes() > 0) {
          partial.addFirst(slab);
        }
        return;
      }
      long allowed = Math.max(IDLE_BYTES, slabBytes);
      if (slab.size > allowed || slab.retiredBytes > 0) {
        all.remove(slab);
        surplus = List.of(slab);
      } else {
        idle.addFirst(slab);
        idleBytes += slab.size;
        surplus = takeIdleAbove(allowed);
      }
    }
    surplus.forEach(this::free);
  }

  /** Unmaps the slabs that are not used. Returns whether there were any. */
  boolean freeIdle() {
    List<Slab> surplus = takeIdleAbove(0);
    surplus.forEach(this::free);
    return !surplus.isEmpty();
  }

  synchronized long mappedBytes() {
    return mappedBytes;
  }

  void close() {
    List<Slab> left;
    synchronized (this) {
      closed = true;
      left = List.copyOf(all);
      all.clear();
      partial.removeAll();
      idle.removeAll();
      idleBytes = 0;
    }
    left.forEach(this::free);
  }

  /** Gives an extent's pages back now, since another region may keep its slab for long. */
  private void discard(Extent extent) {
    Mapping mapping = extent.slab().mapping;
    boolean wholePages = (extent.position() | extent.bytes()) % host.pageSize() == 0;
    if (wholePages && !hugePages && mapping.hold()) {
      try {
        Log.guarded(
            "Releasing retired memory",
            () -> host.discard(mapping.windows.address + extent.position(), extent.bytes()));
      } finally {
        mapping.letGo();
      }
    }
  }

  private Extent filed(Slab slab, long position, long bytes) {
    if (slab.freeBytes() > 0) {
      partial.addFirst(slab);
    }
    return new Extent(slab, position, bytes);
  }

  private synchronized List<Slab> takeIdleAbove(long allowed) {
    List<Slab> surplus = new ArrayList<>();
    for (Slab slab = idle.last(); slab != null && idleBytes > allowed; slab = idle.last()) {
      idle.remove(slab);
      all.remove(slab);
      idleBytes -= slab.size;
      surplus.add(slab);
    }
    return surplus;
  }

  private synchronized void reserve(long size) {
    long inProcess = MAPPED_IN_PROCESS.getAndAdd(size);
    long counted = limitsProcess ? inProcess : mappedBytes;
    if (size > limit - counted) {
      MAPPED_IN_PROCESS.addAndGet(-size);
      throw new BackPressureException(
          "Cannot map %s more: the pool has mapped %s of %s. Close regions, or raise the option %s."
              .formatted(
                  Units.size(size), Units.size(counted), Units.size(limit), Option.POOL_LIMIT));
    }
    mappedBytes += size;
  }

  private synchronized void unreserve(long size) {
    mappedBytes -= size;
    MAPPED_IN_PROCESS.addAndGet(-size);
  }

  private Slab map(long size) {
    Registrar.Aliased shared = registrar.allocateShared(size);
    if (shared != null) {
      Mapping alias = Mapping.adopt(host, shared.alias(), size, false);
      return new Slab(alias, shared.registration(), shared.registration().address(), size);
    }
    long address = host.map(size, hugePages);
    Registration registration;
    try {
      registration = registrar.register(address, size, true, MemoryType.HOST);
    } catch (RuntimeException | Error failure) {
      host.unmap(address, size);
      throw failure;
    }
    return new Slab(Mapping.adopt(host, address, size, false), registration, address, size);
  }

  private void free(Slab slab) {
    registrar.deregister(slab.registration);
    slab.mapping.letGo();
    unreserve(slab.size);
  }
}
