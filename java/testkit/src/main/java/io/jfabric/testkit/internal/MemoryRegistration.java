package io.jfabric.testkit.internal;

import io.jfabric.spi.Registration;
import org.jspecify.annotations.Nullable;

/** A registered range, which knows how many operations use it. Thread-safe. */
final class MemoryRegistration implements Registration {
  final MemoryDomain domain;
  final long key;
  final boolean writable;

  /** The allocation that it was made for, whatever has those addresses now. */
  final @Nullable GpuAllocation gpu;

  int users;
  boolean closed;
  private final long address;
  private final long length;

  MemoryRegistration(
      MemoryDomain domain,
      long address,
      long length,
      boolean writable,
      @Nullable GpuAllocation gpu) {
    this.domain = domain;
    this.key = domain.wire.nextRegistration();
    this.address = address;
    this.length = length;
    this.writable = writable;
    this.gpu = gpu;
    if (gpu != null) {
      gpu.registrations++;
    }
  }

  @Override
  public long address() {
    return address;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public String whyNoRma() {
    return allowsLists()
        ? ""
        : domain.wire.transport() + " cannot put or get with a GPU's memory. Send messages.";
  }

  @Override
  public boolean allowsLists() {
    return gpu == null || !domain.wire.shape().gpuMessagesOnly();
  }

  @Override
  public void close() {
    synchronized (domain.wire) {
      if (domain.require(!closed, "a registration was closed twice")) {
        closed = true;
        if (gpu != null) {
          gpu.registrations--;
        }
        domain.openRegistrations--;
        domain.wire.registrations.remove(key);
        domain.require(users == 0, "a registration was closed while an operation used it");
      }
    }
  }

  boolean covers(long start, long bytes) {
    return start >= address && bytes >= 0 && bytes <= length && start - address <= length - bytes;
  }
}
