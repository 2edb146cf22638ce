package io.jfabric.internal.worker;

import io.jfabric.Access;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.MemoryType;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.internal.format.GrantTicket;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.rma.RemoteRegions;
import io.jfabric.spi.RemoteKey;
import io.jfabric.unsafe.RawPeers;
import java.util.Objects;

/** The engine's side of {@code io.jfabric.unsafe}, under that package's rules. */
public final class RawAccess {
  private RawAccess() {}

  /** See {@link io.jfabric.unsafe.RawMemory}. */
  public static Region register(
      Fabric fabric, long address, long length, MemoryType type, Runnable onRelease) {
    if (!(Objects.requireNonNull(fabric, "fabric") instanceof FabricImpl own)) {
      throw new IllegalArgumentException("The fabric is not from Fabric.open().");
    }
    return own.memory.registerRaw(address, length, type, onRelease);
  }

  /** See {@link RawPeers}. */
  public static byte[] addressOf(Worker worker) {
    return WorkerImpl.engineOf(worker).config.address.nativeAddress().clone();
  }

  /** See {@link RawPeers}. */
  public static Endpoint connect(Worker worker, byte[] nativeAddress) {
    Engine engine = WorkerImpl.engineOf(worker);
    byte[] address = nativeAddress.clone();
    if (address.length == 0) {
      throw new IllegalArgumentException(
          "The native address is empty. Pass what the library gave.");
    }
    return engine.guard.call(
        () ->
            engine
                .connector
                .foreign("a native peer", () -> engine.port.connect(address))
                .protocols
                .endpoint());
  }

  /** See {@link RawPeers}. */
  public static RemoteRegion remoteRegion(
      Endpoint peer, long address, long length, byte[] key, Access access) {
    EndpointImpl endpoint = EndpointImpl.of(peer);
    if (key.length == 0) {
      throw new IllegalArgumentException("The key is empty. Pass what the library gave.");
    }
    Objects.requireNonNull(access, "access");
    GrantTicket ticket =
        new GrantTicket(
            0,
            RemoteRegions.NO_GRANT,
            access,
            false,
            (int) (address & 7),
            address,
            length,
            key.clone());
    endpoint.engine.config.limits.require(Capability.RMA);
    return endpoint.call(() -> EndpointProtocols.of(endpoint.connection).rma.regions.add(ticket));
  }

  /** See {@link RawPeers}. */
  public static RawPeers.Exposure expose(Worker worker, Slice slice) {
    Engine engine = WorkerImpl.engineOf(worker);
    engine.config.limits.require(Capability.RMA);
    return engine.guard.call(() -> new Exposed(engine, engine.buffers.lasting(slice)));
  }

  private static final class Exposed implements RawPeers.Exposure {
    private final Engine engine;
    private final RemoteKey key;
    private final Runnable release;

    Exposed(Engine engine, MemorySlice memory) {
      this.engine = engine;
      Lease lease = memory.lease();
      lease.retain();
      try {
        key = engine.port.exportKey(lease.registration(), memory.address());
      } catch (RuntimeException failure) {
        lease.release();
        throw failure;
      }
      release = lease::release;
      engine.buffers.heldUntilClose.add(release);
    }

    @Override
    public long address() {
      return key.address();
    }

    @Override
    public byte[] key() {
      return key.key().clone();
    }

    @Override
    public void close() {
      engine.guard.runUnlessGone(
          () -> {
            if (engine.buffers.heldUntilClose.remove(release)) {
              release.run();
            }
          });
    }
  }
}
