package io.jfabric.internal.engine;

import io.jfabric.Access;
import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.Grant;
import io.jfabric.Request;
import io.jfabric.internal.format.GrantTicket;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.spi.RemoteKey;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The granter's side of one connection's grants. Each pins its memory until the holder lets go. */
final class Grants {
  private final Engine engine;
  private final EndpointImpl holder;
  private final Map<Long, Held> held = new LinkedHashMap<>();
  private long nextId;

  Grants(Engine engine, EndpointImpl holder) {
    this.engine = engine;
    this.holder = holder;
  }

  Grant grant(MemorySlice slice, Access access) {
    Objects.requireNonNull(access, "access");
    engine.abilities.require(Capability.RMA);
    holder.link.require("A grant");
    MemorySlice memory = engine.borrowing.lasting(slice);
    if (memory.isReadOnly() && access != Access.READ) {
      throw new IllegalArgumentException(
          "The memory is read-only, so it can be granted for READ alone.");
    }
    if (holder.life.isConnecting()) {
      throw new IllegalStateException("The endpoint is still connecting. Await connected() first.");
    }
    Lease lease = memory.lease();
    lease.pin();
    Held grant;
    try {
      RemoteKey key = engine.port.exportKey(lease.registration(), memory.address());
      int skew = (int) (memory.address() & 7);
      GrantTicket ticket =
          new GrantTicket(
              holder.link.remoteId,
              nextId,
              access,
              skew,
              key.address(),
              memory.length(),
              key.key());
      grant = new Held(nextId++, lease, ticket.toBytes());
    } catch (RuntimeException failure) {
      lease.unpin();
      throw failure;
    }
    held.put(grant.id, grant);
    if (holder.life.isDown()) {
      // Nobody can use it, and the caller learns of the loss as from any operation.
      grant.settle(holder.life.peerClosed() ? null : holder.life.endCause(), true);
    } else if (!lease.addCloseListener(grant.onRegionClose)) {
      grant.askBack();
    }
    return grant;
  }

  boolean isEmpty() {
    return held.isEmpty();
  }

  void revokeAll() {
    List.copyOf(held.values()).forEach(Held::askBack);
  }

  void released(long id) {
    Held grant = held.get(id);
    if (grant != null && grant.askedBack) {
      grant.settle(null, true);
    }
  }

  void connectionEnded(FabricException cause, boolean orderly) {
    List.copyOf(held.values()).forEach(grant -> grant.settle(orderly ? null : cause, orderly));
  }

  /** One grant, and the driver of its revocation. */
  private final class Held extends Driver implements Grant {
    final long id;
    final Runnable onRegionClose = () -> engine.inbox.post(this::askBack);
    boolean askedBack;

    private final Lease lease;
    private final byte[] bytes;
    private boolean settled;
    private @Nullable FabricException outcome;
    private @Nullable RequestImpl request;
    private @Nullable Op op;

    Held(long id, Lease lease, byte[] bytes) {
      super(Grants.this.engine);
      this.id = id;
      this.lease = lease;
      this.bytes = bytes;
    }

    @Override
    public byte[] toBytes() {
      return bytes.clone();
    }

    @Override
    public Request revoke() {
      engine.guard.checkThread();
      RequestImpl earlier = request;
      return earlier != null ? earlier : engine.guard.call(this::startRevoking);
    }

    @Override
    void ending(Op ended, @Nullable FabricException failure) {
      op = null;
    }

    void askBack() {
      if (!askedBack && !settled) {
        askedBack = true;
        holder.link.sendUrgent(Link.REVOKE, id);
      }
    }

    /** Ends the grant. Unless it is safe, a late write may still come. */
    void settle(@Nullable FabricException failure, boolean safe) {
      settled = true;
      outcome = failure;
      held.remove(id);
      lease.removeCloseListener(onRegionClose);
      if (safe) {
        lease.unpin();
      } else {
        quarantine(lease);
      }
      if (op != null) {
        engine.operations.end(op, failure);
      }
    }

    private Request startRevoking() {
      RequestImpl started = new RequestImpl(engine, false);
      request = started;
      Op revocation = engine.operations.begin(Kind.REVOKE, this, started, holder);
      if (settled) {
        engine.operations.end(revocation, outcome);
      } else {
        op = revocation;
        askBack();
      }
      return started;
    }
  }

  private void quarantine(Lease lease) {
    // No cut stops a holder that maps the memory, or whose library connects anew.
    if (!holder.life.peerHasStopped()) {
      lease.retire();
    }
    engine.lostGrants.add(lease);
    engine.quarantine.hold(
        holder,
        () -> {
          engine.lostGrants.remove(lease);
          lease.unpin();
        });
  }
}
