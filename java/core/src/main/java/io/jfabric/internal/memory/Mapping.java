package io.jfabric.internal.memory;

import io.jfabric.spi.Host;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Storage that jfabric mapped. Freeing it gives the pages back at once, but an accessor may be
 * racing with that, so the addresses stay mapped until no window is reachable. Thread-safe.
 */
final class Mapping extends Storage {
  private final Addresses addresses;
  private final boolean file;

  private Mapping(Addresses addresses, Windows windows, boolean file) {
    super(windows, true, () -> addresses.retire(windows));
    this.addresses = addresses;
    this.file = file;
  }

  /** Takes over a mapping that the host made. */
  static Mapping adopt(Host host, long address, long length, boolean file) {
    return new Mapping(
        new Addresses(host, address, length), Windows.over(host, address, length), file);
  }

  @Override
  boolean keepAddresses() {
    addresses.kept = true;
    return true;
  }

  @Override
  long cost(long bytes) {
    return file ? Garbage.costOfAddresses(addresses.length) : bytes;
  }

  /** What the cleaner needs. It must not refer to the windows. */
  private static final class Addresses {
    private final Host host;
    private final long address;
    private final long length;
    private volatile boolean kept;

    Addresses(Host host, long address, long length) {
      this.host = host;
      this.address = address;
      this.length = length;
    }

    void retire(Windows windows) {
      host.discard(address, length);
      if (kept) {
        return;
      }
      long cost = Garbage.costOfAddresses(length);
      Garbage.incur(cost);
      AtomicInteger reachable = new AtomicInteger(windows.buffers.length);
      for (ByteBuffer window : windows.buffers) {
        Garbage.whenUnreachable(
            window,
            () -> {
              if (reachable.decrementAndGet() == 0) {
                Garbage.repay(cost);
                host.unmap(address, length);
              }
            });
      }
    }
  }
}
