package io.jfabric.host;

import io.jfabric.FabricException;
import io.jfabric.bindings.boot.NativeBoot;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Host;
import io.jfabric.spi.MemoryMonitor;
import io.jfabric.spi.Sleeper;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.jspecify.annotations.Nullable;

/** Linux, through the boot library. Thread-safe. The caller owns what it maps. */
public final class NativeHost implements Host {
  private static @Nullable NativeHost instance;

  private final long pageSize = NativeBoot.jf_page_size();
  private final boolean canFence = NativeBoot.jf_can_fence_all_threads();

  private NativeHost() {}

  /**
   * The process's host.
   *
   * @throws LinkageError if the boot library cannot be loaded
   */
  public static synchronized NativeHost instance() {
    if (instance == null) {
      instance = new NativeHost();
    }
    return instance;
  }

  @Override
  public long pageSize() {
    return pageSize;
  }

  @Override
  public boolean canFenceAllThreads() {
    return canFence;
  }

  @Override
  public void fenceAllThreads() {
    if (NativeBoot.jf_fence_all_threads() != 0) {
      // It was allowed at the start. No processor keeps a store to itself for this long.
      for (long start = System.nanoTime(); System.nanoTime() - start < 20_000_000; ) {
        LockSupport.parkNanos(1_000_000);
      }
    }
  }

  @Override
  public long memoryLimit() {
    return Math.min(NativeBoot.jf_physical_memory(), Cgroups.memoryLimit(Path.of("/proc/self")));
  }

  @Override
  public long map(long length, boolean hugePages) {
    return check(NativeBoot.jf_map(length, hugePages), "map", length, "mmap");
  }

  @Override
  public long mapFile(Path file, long offset, long length, boolean writable) {
    String action = "map " + Text.quote(file.toString()) + (writable ? " for writing" : "");
    int descriptor = NativeBoot.jf_open_file(nativePath(file), writable);
    if (descriptor < 0) {
      throw Errno.failure(action, "open", descriptor);
    }
    long address = NativeBoot.jf_map_file(descriptor, offset, length, writable);
    NativeBoot.jf_close(descriptor);
    if (address == -Errno.ERANGE) {
      throw new FabricException(
          "Cannot " + action + ": it has fewer than " + (offset + length) + " bytes.");
    }
    if (address < 0) {
      throw Errno.failure(action, "mmap", address);
    }
    return address;
  }

  @Override
  public long alias(long address, long length) {
    return Math.max(0, NativeBoot.jf_alias(address, length));
  }

  @Override
  public void discard(long address, long length) {
    check(NativeBoot.jf_discard(address, length), "give back", length, "mmap");
  }

  @Override
  public void unmap(long address, long length) {
    check(NativeBoot.jf_unmap(address, length), "unmap", length, "munmap");
  }

  @Override
  public ByteBuffer window(long address, int length) {
    if (length == 0) {
      // JavaCPP reads a capacity of 0 as unknown.
      return ByteBuffer.allocateDirect(0).order(ByteOrder.nativeOrder());
    }
    if (address == 0 || length < 0) {
      throw new IllegalArgumentException("No window has " + length + " bytes at " + address + ".");
    }
    return new BytePointer(new Address(address)).capacity(length).asByteBuffer();
  }

  @Override
  public long addressOf(ByteBuffer direct) {
    return Address.of(direct);
  }

  @Override
  public int copyProcess(int pid, long remote, long local, long length, boolean write) {
    return -NativeBoot.jf_copy_process(pid, remote, local, length, write);
  }

  @Override
  public long lockedMemoryLimit() {
    return NativeBoot.jf_locked_memory_limit();
  }

  @Override
  public Sleeper newSleeper() {
    return new EventSleeper();
  }

  @Override
  public @Nullable MemoryMonitor monitor() {
    return Monitoring.STARTED.monitor();
  }

  @Override
  public String monitorUnavailable() {
    return Monitoring.STARTED.whyNot();
  }

  private static long check(long result, String verb, long length, String call) {
    if (result < 0) {
      throw Errno.failure(verb + " " + Units.size(length), call, result);
    }
    return result;
  }

  /** A path's URI holds its exact bytes, whatever the locale; its string may not. */
  private static byte[] nativePath(Path file) {
    String escaped = file.toUri().getRawPath();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    int at = 0;
    while (at < escaped.length()) {
      boolean escape = escaped.charAt(at) == '%';
      bytes.write(escape ? Integer.parseInt(escaped, at + 1, at + 3, 16) : escaped.charAt(at));
      at += escape ? 3 : 1;
    }
    bytes.write(0);
    return bytes.toByteArray();
  }

  /** Has no deallocator, so JavaCPP neither counts nor frees it. */
  private static final class Address extends Pointer {
    Address(long value) {
      address = value;
    }

    static long of(ByteBuffer direct) {
      return getDirectBufferAddress(direct);
    }
  }

  /** Starts the monitor's thread only when someone asks for it. */
  private static final class Monitoring {
    static final UnmapMonitor.Start STARTED = UnmapMonitor.start(instance());
  }
}
