package io.jfabric;

import io.jfabric.internal.setup.FabricBuilder;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;

/**
 * One opened transport on one device. It owns its workers and regions, and closing it closes them.
 * Any thread may call it.
 */
public interface Fabric extends AutoCloseable {
  /**
   * Opens the transport that the options name: by default the best one that works.
   *
   * @throws UnavailableException if none works
   */
  static Fabric open() {
    return builder().open();
  }

  /** Starts to configure a fabric. */
  static Builder builder() {
    return new FabricBuilder();
  }

  /** Lists each transport and device, best first, and for those that cannot be used, why. */
  static List<Transport> transports() {
    return builder().transports();
  }

  /** The transport and device in use. */
  Transport transport();

  /** The value that an option has for this fabric. */
  <T> T option(Option<T> option);

  /** Makes a worker that the calling thread owns. */
  Worker newWorker();

  /** Makes a worker that the calling thread owns, with a name for logs and errors. */
  Worker newWorker(String name);

  /** Starts a daemon thread with a worker of its own. */
  EventLoop newEventLoop();

  /**
   * Takes registered memory from the pool. Its content is unspecified: it may be what an earlier
   * region left.
   */
  Region allocate(long bytes);

  /**
   * Registers the bytes between a direct buffer's position and limit, and keeps the buffer
   * reachable until the region is released. A read-only buffer gives a read-only region. Memory
   * that something other than the collector frees belongs to {@link io.jfabric.unsafe.RawMemory}.
   *
   * @throws IllegalArgumentException for a heap buffer, or one of a confined or shared arena
   */
  Region register(ByteBuffer direct);

  /**
   * Registers a slice of any fabric with this one, without a copy. Its memory stays until the new
   * region is released, even if its own region or fabric closes first.
   */
  Region register(Slice slice);

  /**
   * Maps a whole file and registers it. The file must not be truncated while it is mapped. Where an
   * RDMA device cannot pin read-only pages, a read-only region holds a copy of the file.
   *
   * @param access {@link Access#READ} for a read-only region; otherwise writes reach the file
   */
  Region map(Path file, Access access);

  /** Maps part of a file, as {@link #map(Path, Access)} does. */
  Region map(Path file, Access access, long offset, long length);

  /** The pool's and the registration cache's counters, now. */
  MemoryStats memoryStats();

  /**
   * The sum of the counters of all its workers, closed ones included. Those of other threads are
   * read without stopping them, so the counters may be a few operations apart.
   */
  WorkerStats workerStats();

  /**
   * The transport, options, memory and workers as text, for a bug report. It waits up to half a
   * second for the workers of other threads to poll, and says which did not.
   */
  String describe();

  /**
   * Closes the workers, then the regions. From a callback, it takes effect when that poll returns.
   * The memory is released when no {@linkplain Worker#close connection lingers}. A worker with
   * {@link Worker#onFabricClose} closes later, and the regions after it. Idempotent.
   */
  @Override
  void close();

  /**
   * Collects options. They take priority over system properties ({@code jfabric.*}), then the
   * environment ({@code JFABRIC_*}), then a properties file. One thread uses a builder at a time.
   */
  interface Builder {
    /** Sets {@link Option#TRANSPORT}. */
    Builder transport(String name);

    /** Sets {@link Option#DEVICE}. */
    Builder device(String name);

    /** Sets an option. */
    <T> Builder set(Option<T> option, T value);

    /**
     * Sets an option from text, as a properties file would.
     *
     * @throws IllegalArgumentException for an unknown name or a bad value
     */
    Builder set(String option, String value);

    /** Sets {@link Option#CONFIG}. */
    Builder config(Path propertiesFile);

    /** Sets the key that both sides of a connection must have, in place of a key file. */
    Builder key(byte[] sharedKey);

    /** The value that an option would have if the fabric were opened now. */
    <T> T option(Option<T> option);

    /** Lists transports as {@link Fabric#transports} does, under these options. */
    List<Transport> transports();

    /**
     * Opens the fabric.
     *
     * @throws UnavailableException if the transport or device cannot be used
     */
    Fabric open();
  }
}
