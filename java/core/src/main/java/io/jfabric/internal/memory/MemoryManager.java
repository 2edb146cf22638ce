package io.jfabric.internal.memory;

import io.jfabric.Access;
import io.jfabric.MemoryStats;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Gpu;
import io.jfabric.spi.Host;
import io.jfabric.spi.Settings;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** All registered memory of one fabric. It owns the domain's registrations. Thread-safe. */
public final class MemoryManager {
  static {
    // The JIT compiler inlines no method whose signature names a class that is not loaded. Each
    // access to a buffer calls two that name an internal class, so code that is compiled too early
    // keeps both calls for ever. This loads that class, whose name differs between JDKs.
    Method[] unused = Buffer.class.getDeclaredMethods();
  }

  /**
   * The fabrics of a process share one locked-memory limit. Being here also keeps a forgotten
   * fabric's buffers from the collector while the library can still write to them.
   */
  private static final Set<MemoryManager> OPEN = ConcurrentHashMap.newKeySet();

  final LongAdder openRegions = new LongAdder();
  final LongAdder heldBytes = new LongAdder();
  final Views views;

  private final Host host;
  private final Registrar registrar;
  private final Slabs slabs;
  private final Pool pool;
  private final RegistrationCache cache;
  private final ForeignMemory foreign;
  private final LeakDetector leaks;
  private final List<Retainer> retainers = new ArrayList<>();
  private volatile boolean refusing;
  private volatile boolean closed;
  private volatile boolean released;

  /** Maps and registers nothing yet. The device's name is for messages. */
  public MemoryManager(Domain domain, Settings settings, String deviceName) {
    host = domain.host();
    views = new Views(host);
    registrar = new Registrar(domain, deviceName, Gpu.of(settings), this::makeRoom);
    slabs = new Slabs(host, registrar, settings);
    pool = new Pool(this, slabs, views);
    cache = new RegistrationCache(host, registrar, settings);
    foreign = new ForeignMemory(this, host, registrar, cache);
    leaks = new LeakDetector(this, settings.get(Option.LEAK_DETECTION));
    OPEN.add(this);
  }

  /** See {@link io.jfabric.Fabric#allocate}. */
  public Region allocate(long length) {
    checkAccepting();
    return region(pool.take(checkLength(length), true), false, false);
  }

  /**
   * Pooled memory for the engine, freed by closing its lease. It is in no count of regions, and can
   * be had until {@link #close}.
   */
  public MemorySlice allocateInternal(long length) {
    if (released) {
      throw closed();
    }
    return new MemorySlice(pool.take(checkLength(length), false), false);
  }

  /** See {@link io.jfabric.Fabric#register(ByteBuffer)}. */
  public Region register(ByteBuffer direct) {
    checkAccepting();
    Objects.requireNonNull(direct, "direct");
    return region(foreign.buffer(direct), direct.isReadOnly(), false);
  }

  /**
   * The memory of any fabric's slice as a region of this one. The memory stays until that region is
   * released, even if the slice's own region or fabric closes first.
   */
  public Region register(Slice slice) {
    checkAccepting();
    MemorySlice source = MemorySlice.of(slice);
    return region(foreign.borrowed(source), source.isReadOnly(), false);
  }

  /** See {@link io.jfabric.Fabric#map}. A length of -1 stands for the rest of the file. */
  public Region map(Path file, Access access, long offset, long lengthOrMinusOne) {
    checkAccepting();
    Objects.requireNonNull(file, "file");
    Objects.requireNonNull(access, "access");
    views.collectIfDue();
    return region(
        foreign.file(file, access, offset, lengthOrMinusOne), access == Access.READ, true);
  }

  /** See {@link io.jfabric.unsafe.RawMemory}. If it throws, {@code onRelease} never runs. */
  public Region registerRaw(long address, long length, MemoryType type, Runnable onRelease) {
    checkAccepting();
    Objects.requireNonNull(type, "type");
    Objects.requireNonNull(onRelease, "onRelease");
    return region(foreign.raw(address, length, type, onRelease), false, false);
  }

  /** The retainer of a new worker. */
  public Retainer newRetainer(Retainer.Holder holder) {
    synchronized (retainers) {
      int index = 0;
      while (index < retainers.size() && !retainers.get(index).holder.isReleased()) {
        index++;
      }
      Retainer retainer = new Retainer(holder, index);
      if (index == retainers.size()) {
        retainers.add(retainer);
      } else {
        retainers.set(index, retainer);
      }
      return retainer;
    }
  }

  /** The operating system. */
  public Host host() {
    return host;
  }

  /** The counters now. It works after {@link #close} too. */
  public MemoryStats stats() {
    RegistrationCache.Counts cached = cache.counts();
    return new MemoryCounters(
        closed ? 0 : Math.max(0, openRegions.sum()),
        slabs.mappedBytes(),
        closed ? 0 : Math.max(0, heldBytes.sum()),
        registrar.count(),
        cached.entries(),
        cached.bytes(),
        cached.hits(),
        cached.misses(),
        cached.evictions(),
        cached.invalidations(),
        leaks.leaks(),
        cache.disabledReason());
  }

  /** Gives the application no more regions. Those that exist go on working. */
  public void refuseNew() {
    refusing = true;
  }

  /** Ends the use of every region, and frees nothing: a worker that lingers may need it. */
  public void closeRegions() {
    refusing = true;
    closed = true;
  }

  /**
   * Closes every region and registration, retained or not. Call it after all workers have closed,
   * and before the domain does. Idempotent.
   */
  public void close() {
    closeRegions();
    released = true;
    OPEN.remove(this);
    registrar.close();
    foreign.close();
    cache.evict(Long.MAX_VALUE);
    slabs.close();
  }

  boolean isRefusing() {
    return refusing;
  }

  boolean isClosed() {
    return closed;
  }

  /** The pools of a process share the default limit, so one's unused slabs may stop another. */
  static void shrinkAllPools() {
    OPEN.forEach(each -> each.pool.shrink());
  }

  static IllegalStateException closed() {
    return new IllegalStateException("The fabric is closed.");
  }

  private Region region(Lease lease, boolean readOnly, boolean costly) {
    leaks.consider(lease, costly);
    return new LeasedRegion(lease, readOnly);
  }

  /** Deregisters something that nobody uses, the cheapest loss first. */
  private boolean makeRoom(long bytes) {
    return freeUnused(bytes)
        || OPEN.stream().anyMatch(other -> other.freeUnused(bytes))
        || views.collect();
  }

  private boolean freeUnused(long bytes) {
    return cache.evict(bytes) || pool.shrink();
  }

  private void checkAccepting() {
    if (refusing) {
      throw closed();
    }
  }

  private static long checkLength(long length) {
    if (length < 0) {
      throw new IllegalArgumentException("Cannot allocate " + length + " bytes.");
    }
    return length;
  }
}
