package io.jfabric.internal.memory;

import io.jfabric.Access;
import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Host;
import io.jfabric.spi.Registration;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;

/**
 * Gives leases on memory that is not the pool's: buffers, raw addresses, files and the regions of
 * other fabrics. Thread-safe.
 */
final class ForeignMemory {
  private static final int COPY_PIECE = 16 << 20;

  /** No processor has addresses above this. */
  private static final long ADDRESS_LIMIT = 1L << 57;

  private final MemoryManager owner;
  private final Host host;
  private final Registrar registrar;
  private final RegistrationCache cache;
  private final AddressSpace addressSpace;

  /** What has not been released. This keeps the application's buffers reachable. */
  private final Chain<Foreign> live = new Chain<>();

  private boolean closed;

  ForeignMemory(MemoryManager owner, Host host, Registrar registrar, RegistrationCache cache) {
    this.owner = owner;
    this.host = host;
    this.registrar = registrar;
    this.cache = cache;
    addressSpace = new AddressSpace(host);
  }

  Lease buffer(ByteBuffer buffer) {
    if (!buffer.isDirect()) {
      throw new IllegalArgumentException(
          "A heap buffer cannot be registered, since the collector moves it. Use"
              + " ByteBuffer.allocateDirect or Fabric.allocate, or send it as it is.");
    }
    if (Arenas.canFree(buffer)) {
      throw new IllegalArgumentException(
          "The buffer's arena could be closed while the network uses its memory. Use Arena.ofAuto,"
              + " or RawMemory.register and close the arena in its onRelease.");
    }
    // Another thread may move the caller's position; it cannot move this one's.
    ByteBuffer own = buffer.slice();
    if (own.capacity() == 0) {
      return empty(() -> {});
    }
    // On Java 17 to 20, the buffer of a closed MemorySegment throws here.
    own.get(0);
    Storage storage = new Storage(Windows.over(own, host.addressOf(own)), false, () -> {});
    return cached(storage, 0, own.capacity(), !own.isReadOnly(), MemoryType.HOST);
  }

  Lease raw(long address, long length, MemoryType type, Runnable onRelease) {
    if (length == 0) {
      return empty(onRelease);
    }
    if (address < AddressSpace.LOWEST || length < 0 || length > ADDRESS_LIMIT - address) {
      throw new IllegalArgumentException(
          "No memory has " + length + " bytes at 0x" + Long.toHexString(address) + ".");
    }
    Windows windows =
        type == MemoryType.HOST ? addressSpace.covering(address, length) : Windows.none(address);
    Storage storage = new Storage(windows, false, onRelease);
    return cached(storage, address - windows.address, length, true, type);
  }

  /** Holds a slice's memory until the new lease is released, whatever happens to its fabric. */
  Lease borrowed(MemorySlice slice) {
    slice.checkRange(0, 0);
    Lease source = slice.lease();
    if (slice.length() == 0) {
      return empty(() -> {});
    }
    Storage storage = borrow(source);
    try {
      if (source.owner() == owner) {
        Backing<?> same = source.backing;
        Foreign foreign =
            new Foreign(storage, same.registration, same.type, same.address, () -> {});
        return lease(foreign, slice.position, slice.length());
      }
      return cached(storage, slice.position, slice.length(), !slice.isReadOnly(), source.type());
    } catch (RuntimeException | Error failure) {
      storage.letGo();
      throw failure;
    }
  }

  /** A length of -1 stands for the rest of the file. */
  Lease file(Path file, Access access, long offset, long lengthOrRest) {
    long size = sizeOf(file);
    long length = lengthOrRest == -1 ? size - offset : lengthOrRest;
    if ((offset | length) < 0 || length > size - offset) {
      throw new IndexOutOfBoundsException(
          "Cannot map %s bytes at offset %s of %s, which has %s."
              .formatted(length, offset, Text.quote(file.toString()), size));
    }
    if (length == 0) {
      return empty(() -> {});
    }
    long lead = offset % host.pageSize();
    boolean writable = access != Access.READ;
    long address = host.mapFile(file, offset - lead, lead + length, writable);
    Mapping mapping = Mapping.adopt(host, address, lead + length, true);
    try {
      Registration own;
      try {
        own = registrar.register(address + lead, length, writable, MemoryType.HOST);
      } catch (FabricException refused) {
        if (writable) {
          throw refused;
        }
        Lease copy = copyOf(address + lead, length);
        mapping.letGo();
        return copy;
      }
      Runnable deregister = () -> registrar.deregister(own);
      return lease(new Foreign(mapping, own, MemoryType.HOST, address, deregister), lead, length);
    } catch (RuntimeException | Error failure) {
      mapping.letGo();
      throw failure;
    }
  }

  void close() {
    List<Foreign> left;
    synchronized (this) {
      closed = true;
      left = live.removeAll();
    }
    left.forEach(Foreign::free);
  }

  /** On RDMA, UCX and older kernels pin every page for writing, so not a read-only file's. */
  private Lease copyOf(long source, long length) {
    long address = host.map(length, false);
    Mapping mapping = Mapping.adopt(host, address, length, false);
    try {
      // First, so that a file beyond the locked-memory limit is not read in vain. Writable, since
      // an untouched page that is pinned for reading would be replaced by the copy.
      Registration own = registrar.register(address, length, true, MemoryType.HOST);
      for (long at = 0; at < length; at += COPY_PIECE) {
        int piece = (int) Math.min(COPY_PIECE, length - at);
        host.window(address + at, piece).put(host.window(source + at, piece));
      }
      Runnable deregister = () -> registrar.deregister(own);
      return lease(new Foreign(mapping, own, MemoryType.HOST, address, deregister), 0, length);
    } catch (RuntimeException | Error failure) {
      mapping.letGo();
      throw failure;
    }
  }

  /** No library registers zero bytes, so an empty region borrows a block of the pool. */
  private Lease empty(Runnable onRelease) {
    Lease block = owner.allocateInternal(0).lease();
    Backing<?> pooled = block.backing;
    Storage storage = new Storage(pooled.storage.windows, false, onRelease);
    return lease(
        new Foreign(storage, pooled.registration, pooled.type, pooled.address, block::close),
        block.position,
        0);
  }

  private static Storage borrow(Lease source) {
    Storage lent = source.backing.storage;
    source.retain();
    if (!lent.hold()) {
      source.release();
      throw Lease.closed();
    }
    Runnable giveBack =
        () -> {
          lent.letGo();
          source.release();
        };
    return new Storage(lent.windows, lent.heldByViews, giveBack) {
      @Override
      boolean keepAddresses() {
        source.neverReuse();
        return true;
      }

      @Override
      Lease lender() {
        return source;
      }

      @Override
      long cost(long bytes) {
        return lent.cost(bytes);
      }
    };
  }

  private Lease cached(
      Storage storage, long position, long length, boolean writable, MemoryType type) {
    long base = storage.windows.address;
    RegistrationCache.Entry entry = cache.acquire(base + position, length, writable, type);
    Runnable deregister = () -> cache.release(entry);
    Foreign foreign =
        new Foreign(storage, entry.registration, type, base, deregister) {
          @Override
          void retire(long at) {
            cache.withdraw(entry);
            release(at);
          }
        };
    return lease(foreign, position, length);
  }

  /** If it throws, the storage is still the caller's. */
  private Lease lease(Foreign foreign, long position, long length) {
    synchronized (this) {
      if (!closed) {
        live.addFirst(foreign);
        return new Lease(owner, foreign, position, length, true);
      }
    }
    foreign.deregister.run();
    throw MemoryManager.closed();
  }

  private synchronized boolean forget(Foreign foreign) {
    return live.remove(foreign);
  }

  @SuppressWarnings("ReferenceEquality") // There is one default file system.
  private static long sizeOf(Path file) {
    String problem;
    try {
      BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
      if (file.getFileSystem() == FileSystems.getDefault() && attributes.isRegularFile()) {
        return attributes.size();
      }
      problem = "it is not a regular file of the operating system";
    } catch (NoSuchFileException absent) {
      problem = "there is no such file";
    } catch (AccessDeniedException denied) {
      problem = "permission is denied";
    } catch (IOException failure) {
      problem = Text.printable(String.valueOf(failure.getMessage()));
    }
    throw new FabricException("Cannot map " + Text.quote(file.toString()) + ": " + problem + ".");
  }

  /** The backing of one lease. */
  private class Foreign extends Backing<Foreign> {
    private final Runnable deregister;

    Foreign(
        Storage storage,
        Registration registration,
        MemoryType type,
        long address,
        Runnable deregister) {
      super(storage, registration, type, address);
      this.deregister = deregister;
    }

    @Override
    void release(long position) {
      if (forget(this)) {
        free();
      }
    }

    void free() {
      deregister.run();
      storage.letGo();
    }
  }
}
