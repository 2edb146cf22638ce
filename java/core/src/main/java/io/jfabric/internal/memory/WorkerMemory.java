package io.jfabric.internal.memory;

import io.jfabric.ActiveMessage;
import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.Slice;
import io.jfabric.TransferList;
import io.jfabric.internal.support.FixedBufferPool;
import io.jfabric.internal.support.Overlaps;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Host;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * Memory as one worker uses it: it checks and retains what operations borrow, and lends pooled
 * memory for copies. Only the thread that is inside the worker may call it.
 */
public final class WorkerMemory {
  private static final int HEADER_CHUNK = 16 << 10;

  public final Retainer retainer;
  public final NativeMemory raw;

  /** Room for a header or an atomic operation's operands. */
  public final FixedBufferPool<FixedBuffer> headers;

  /** What operations without memory pass to the library. */
  public final FixedBuffer nothing;

  /** What frees memory that may be in use until the port has closed. */
  public final Set<Runnable> heldUntilClose = new LinkedHashSet<>();

  /** The memory of each grant whose holder was lost, and may still reach it. */
  public final ArrayDeque<Lease> lostGrants = new ArrayDeque<>();

  private final MemoryManager memory;
  private final long copyLimit;

  public WorkerMemory(MemoryManager memory, long copyLimit, Retainer.Holder holder) {
    this.memory = memory;
    this.copyLimit = copyLimit;
    raw = new NativeMemory(memory.host());
    headers = newPool(ActiveMessage.MAX_HEADER, HEADER_CHUNK);
    nothing = headers.take();
    retainer = memory.newRetainer(holder);
  }

  public Host host() {
    return memory.host();
  }

  /** A pool that lasts until {@link #close}. */
  public FixedBufferPool<FixedBuffer> newPool(int bufferBytes, int chunkBytes) {
    FixedBufferPool<FixedBuffer> pool =
        new FixedBufferPool<>(bufferBytes, chunkBytes / bufferBytes, this::newSlab);
    heldUntilClose.add(pool::close);
    return pool;
  }

  /** After the port has closed. */
  public void close() {
    List.copyOf(heldUntilClose).forEach(Runnable::run);
    heldUntilClose.clear();
  }

  /** Memory that an operation reads. */
  public MemorySlice source(Slice slice, long offset, long length) {
    MemorySlice own = MemorySlice.of(slice);
    if (!own.isUsable(memory, offset, length)) {
      checkFully(own, offset, length);
    }
    return own;
  }

  /** Memory that an operation writes. */
  public MemorySlice target(Slice slice, long offset, long length) {
    MemorySlice own = source(slice, offset, length);
    if (own.isReadOnly()) {
      throw new IllegalArgumentException(
          "The memory is read-only. Receive into a writable region.");
    }
    return own;
  }

  /** A list whose local memory a put reads, or a get writes. */
  public RangeList ranges(TransferList list, boolean written) {
    RangeList own = RangeList.of(list);
    for (int index = 0; index < own.regions.size(); index++) {
      MemorySlice slice = own.regions.get(index);
      forRma(written ? target(slice, 0, 0) : source(slice, 0, 0));
    }
    Overlaps.refuse(own, written);
    return own;
  }

  /** Retains the lease of every slice, or of none. */
  public static void retainAll(List<MemorySlice> slices) {
    int retained = 0;
    try {
      for (; retained < slices.size(); retained++) {
        slices.get(retained).lease().retain();
      }
    } catch (IllegalStateException closed) {
      releaseAll(slices.subList(0, retained));
      throw closed;
    }
  }

  public static void releaseAll(List<MemorySlice> slices) {
    for (int index = 0; index < slices.size(); index++) {
      slices.get(index).lease().release();
    }
  }

  /** Memory that peers reach, and so cannot be a view that is about to expire. */
  public MemorySlice lasting(Slice slice) {
    MemorySlice own = source(slice, 0, slice.length());
    if (own.isTransient()) {
      throw new IllegalArgumentException(
          "An active message's memory cannot be shared with peers. Copy it into a region.");
    }
    return forRma(own);
  }

  /** Refuses a GPU's memory if the library would put or get it with the CPU. */
  public static MemorySlice forRma(MemorySlice own) {
    String why = own.memoryType() == MemoryType.HOST ? "" : own.lease().registration().whyNoRma();
    if (!why.isEmpty()) {
      throw new UnsupportedOperationException(why);
    }
    return own;
  }

  /** Refuses memory that the CPU cannot copy, and names another way. */
  public static MemorySlice onHost(MemorySlice own, String use, String otherWay) {
    if (own.memoryType() != MemoryType.HOST) {
      throw new UnsupportedOperationException(
          "%s copies with the CPU, which %s memory does not allow. Use host memory, or %s."
              .formatted(use, own.memoryType(), otherWay));
    }
    return own;
  }

  /** Pooled memory of at least this size; the caller closes its lease. */
  public MemorySlice bounce(long length) {
    return memory.allocateInternal(Math.max(1, length));
  }

  /** Lends pooled memory for a copy. An operation that retains it keeps it beyond the call. */
  public <T> T withCopy(long length, Function<MemorySlice, T> user) {
    if (length > copyLimit) {
      throw new IllegalArgumentException(
          "%s bytes are too many to copy: %s is %s. Use one region, or raise that option."
              .formatted(length, Option.COPY_LIMIT, Units.size(copyLimit)));
    }
    MemorySlice copy = bounce(length);
    try {
      return user.apply(copy);
    } finally {
      copy.lease().close();
    }
  }

  private void checkFully(MemorySlice own, long offset, long length) {
    own.checkRange(offset, length);
    if (!own.isTransient() && own.lease().owner() != memory) {
      throw new IllegalArgumentException(
          "The memory belongs to another fabric. Allocate or register it with this worker's.");
    }
  }

  private FixedBufferPool.Slab<FixedBuffer> newSlab(FixedBufferPool<FixedBuffer> pool, long bytes) {
    MemorySlice slab = memory.allocateInternal(bytes);
    return new FixedBufferPool.Slab<>(
        at -> new FixedBuffer(pool, slab.address() + at, slab.lease().registration()),
        slab.lease()::close);
  }
}
