package io.jfabric.internal.memory;

import io.jfabric.MemoryType;
import io.jfabric.internal.events.RegistrationEvent;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Recorder;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Gpu;
import io.jfabric.spi.Registration;
import io.jfabric.spi.RegistrationLimitException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The only way to a domain's registrations. It closes each exactly once, and lets no call into the
 * library overlap or follow its own close. Thread-safe.
 */
final class Registrar {
  private final Domain domain;
  private final String device;
  private final @Nullable Gpu gpu;
  private final LongPredicate makeRoom;
  private final ReadWriteLock gate = new ReentrantReadWriteLock();
  private final Set<Registration> live =
      Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));
  private boolean closed;

  /** {@code makeRoom} tries to deregister so many bytes, and says whether it freed any. */
  Registrar(Domain domain, String device, @Nullable Gpu gpu, LongPredicate makeRoom) {
    this.domain = domain;
    this.device = device;
    this.gpu = gpu;
    this.makeRoom = makeRoom;
  }

  boolean libraryCaches() {
    return domain.cachesRegistrations();
  }

  /** The caller holds no lock, since making room takes those of every fabric. */
  Registration register(long address, long length, boolean writable, MemoryType type) {
    if (type != MemoryType.HOST && (gpu == null || gpu.type() != type)) {
      throw new UnsupportedOperationException(
          "Cannot register %s memory, since the option gpu is %s. Set it to the GPU's number, as %s."
              .formatted(type, gpu == null ? "off" : gpu, new Gpu(type, 0)));
    }
    while (true) {
      Lock lock = enter();
      RegistrationLimitException full;
      RegistrationEvent event = Recorder.isStarted() ? RegistrationEvent.start() : null;
      Registration registration = null;
      try {
        registration = domain.register(address, length, writable, type);
        live.add(registration);
        return registration;
      } catch (RegistrationLimitException refusal) {
        full = refusal;
      } finally {
        lock.unlock();
        if (event != null) {
          event.finish(device, length, type, registration != null);
        }
      }
      if (!makeRoom.test(length)) {
        throw explain(full, length);
      }
    }
  }

  /** Allocates shared memory, and maps it a second time before the fabric can close. */
  @Nullable Aliased allocateShared(long length) {
    Lock lock = enter();
    try {
      RegistrationEvent event = Recorder.isStarted() ? RegistrationEvent.start() : null;
      Registration shared = domain.allocateShared(length);
      if (shared == null) {
        return null;
      }
      if (event != null) {
        event.finish(device, length, MemoryType.HOST, true);
      }
      long alias = domain.host().alias(shared.address(), length);
      if (alias == 0) {
        shared.close();
        return null;
      }
      live.add(shared);
      return new Aliased(shared, alias);
    } finally {
      lock.unlock();
    }
  }

  /** When it returns, the registration is closed, whoever closed it. */
  void deregister(Registration registration) {
    gate.readLock().lock();
    try {
      if (live.remove(registration)) {
        Log.guarded("Deregistering memory", registration::close);
      }
    } finally {
      gate.readLock().unlock();
    }
  }

  int count() {
    return live.size();
  }

  void close() {
    gate.writeLock().lock();
    try {
      closed = true;
      for (Registration registration : live.toArray(new Registration[0])) {
        deregister(registration);
      }
    } finally {
      gate.writeLock().unlock();
    }
  }

  private Lock enter() {
    Lock lock = gate.readLock();
    lock.lock();
    if (closed) {
      lock.unlock();
      throw MemoryManager.closed();
    }
    return lock;
  }

  private RegistrationLimitException explain(RegistrationLimitException full, long length) {
    long limit = domain.host().lockedMemoryLimit();
    boolean limited = limit != Long.MAX_VALUE;
    RegistrationLimitException explained =
        new RegistrationLimitException(
            "Cannot register %s on %s: %s, and this fabric is using %s (%s: error %s). %s"
                .formatted(
                    Units.size(length),
                    Text.printable(device),
                    limited
                        ? "the locked-memory limit is " + Units.size(limit)
                        : "the library has no room for more",
                    Units.size(registeredBytes()),
                    full.nativeCall(),
                    full.nativeCode(),
                    limited
                        ? "Raise it with `ulimit -l unlimited`, or `--ulimit memlock=-1` in Docker."
                        : "Close regions, or register fewer and larger ones."),
            full.nativeCall(),
            full.nativeCode());
    explained.addSuppressed(full);
    return explained;
  }

  private long registeredBytes() {
    synchronized (live) {
      return live.stream().mapToLong(Registration::length).sum();
    }
  }

  /** Memory that the library frees when its registration closes, and a mapping that outlives it. */
  record Aliased(Registration registration, long alias) {}
}
