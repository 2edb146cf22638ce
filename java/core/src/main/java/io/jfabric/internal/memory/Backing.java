package io.jfabric.internal.memory;

import io.jfabric.MemoryType;
import io.jfabric.spi.Registration;

/** Registered storage from which leases are given. Thread-safe. */
abstract class Backing<T extends Backing<T>> extends Chain.Link<T> {
  final Storage storage;
  final Registration registration;
  final MemoryType type;

  /** The address at which the library knows byte 0 of the storage's windows. */
  final long address;

  final boolean pooled;

  Backing(Storage storage, Registration registration, MemoryType type, long address) {
    this(storage, registration, type, address, false);
  }

  Backing(Slab slab) {
    this(slab.mapping, slab.registration, MemoryType.HOST, slab.address, true);
  }

  private Backing(
      Storage storage, Registration registration, MemoryType type, long address, boolean pooled) {
    this.pooled = pooled;
    this.storage = storage;
    this.registration = registration;
    this.type = type;
    this.address = address;
  }

  /** Takes back the lease at a position. It may come after the fabric has closed. */
  abstract void release(long position);

  /** As {@link #release}, for memory that must not be given out again. */
  void retire(long position) {
    release(position);
  }
}
