package io.jfabric.spi;

import io.jfabric.MemoryType;
import org.jspecify.annotations.Nullable;

/** An opened transport. Thread-safe, also while its ports are in use on other threads. */
public interface Domain {
  /** The operating system's services. */
  Host host();

  /** Sizes and habits of the transport. */
  Traits traits();

  /** Whether peers can be in other processes, and so outlive this one. */
  default boolean leavesProcess() {
    return true;
  }

  /** Whether the library has its own registration cache, and needs to watch memory itself. */
  default boolean cachesRegistrations() {
    return false;
  }

  /**
   * Opens a port.
   *
   * @param slots how many operations may be in the library at once; a token's slot is below it
   */
  Port openPort(String name, int slots);

  /**
   * Registers memory for every port of this domain, present and future. The type is the host's, or
   * that of the {@link Gpu} in the settings.
   *
   * @throws RegistrationLimitException if the locked-memory limit or the device's table is full
   * @throws UnsupportedOperationException for a memory type that the library lacks
   * @throws io.jfabric.FabricException for any other refusal
   */
  Registration register(long address, long length, boolean writable, MemoryType type);

  /**
   * Allocates zeroed, registered memory that peers on this host reach directly. Closing the
   * registration frees it.
   *
   * @return null if the transport gains nothing from allocating, or has no room
   */
  default @Nullable Registration allocateShared(long length) {
    return null;
  }

  /** Called once, after every port and registration was closed. */
  void close();
}
