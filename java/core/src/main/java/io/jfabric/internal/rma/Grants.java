package io.jfabric.internal.rma;

import io.jfabric.Access;
import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.Grant;
import io.jfabric.MemoryType;
import io.jfabric.Request;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.ConnectionListener;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.connection.Quarantine;
import io.jfabric.internal.format.GrantTicket;
import io.jfabric.internal.memory.Lease;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.WorkerMemory;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.Operations;
import io.jfabric.internal.op.RequestImpl;
import io.jfabric.internal.poll.Inbox;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.spi.Port;
import io.jfabric.spi.RemoteKey;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The granter's side of one connection's grants. Each retains its memory until the holder lets go.
 */
public final class Grants implements ConnectionListener {
  private final TransportLimits limits;
  private final Port port;
  private final ThreadGuard guard;
  private final Inbox inbox;
  private final Operations operations;
  private final WorkerMemory buffers;
  private final Quarantine quarantine;
  private final Connection holder;
  private final Map<Long, GrantImpl> held = new LinkedHashMap<>();
  private long nextId;

  /** Spares each pack the boxing of its grant's number. */
  private @Nullable GrantImpl lastUsed;

  public Grants(
      TransportLimits limits,
      Port port,
      Poller poller,
      Operations operations,
      WorkerMemory buffers,
      Quarantine quarantine,
      Connection holder) {
    this.limits = limits;
    this.port = port;
    guard = poller.guard;
    inbox = poller.inbox;
    this.operations = operations;
    this.buffers = buffers;
    this.quarantine = quarantine;
    this.holder = holder;
  }

  public Grant grant(MemorySlice slice, Access access) {
    Objects.requireNonNull(access, "access");
    limits.require(Capability.RMA);
    holder.link.require("A grant");
    MemorySlice memory = buffers.lasting(slice);
    if (memory.isReadOnly() && access != Access.READ) {
      throw new IllegalArgumentException(
          "The memory is read-only, so it can be granted for READ alone.");
    }
    if (holder.isConnecting()) {
      throw new IllegalStateException("The endpoint is still connecting. Await connected() first.");
    }
    Lease lease = memory.lease();
    lease.retain();
    GrantImpl grant;
    try {
      RemoteKey key = port.exportKey(lease.registration(), memory.address());
      int skew = (int) (memory.address() & 7);
      GrantTicket ticket =
          new GrantTicket(
              holder.link.remoteId,
              nextId,
              access,
              memory.memoryType() != MemoryType.HOST,
              skew,
              key.address(),
              memory.length(),
              key.key());
      grant = new GrantImpl(nextId++, memory, access, ticket.toBytes());
    } catch (RuntimeException failure) {
      lease.release();
      throw failure;
    }
    held.put(grant.id, grant);
    if (holder.isDown()) {
      // Nobody can use it, and the caller learns of the loss as from any operation.
      grant.settle(holder.peerClosed() ? null : holder.endCause(), true);
    } else if (!lease.addCloseListener(grant.onRegionClose)) {
      grant.askBack();
    }
    return grant;
  }

  /** What a grant that is still held lets the CPU do this with; null if there is no such. */
  @Nullable MemorySlice hostMemory(long id, Access needed) {
    GrantImpl grant = lastUsed != null && lastUsed.id == id ? lastUsed : held.get(id);
    lastUsed = grant;
    return grant != null
            && (grant.access == needed || grant.access == Access.READ_WRITE)
            && grant.memory.memoryType() == MemoryType.HOST
        ? grant.memory
        : null;
  }

  @Override
  public boolean delaysClose() {
    return !held.isEmpty();
  }

  @Override
  public void closing() {
    List.copyOf(held.values()).forEach(GrantImpl::askBack);
  }

  public void released(long id) {
    GrantImpl grant = held.get(id);
    if (grant != null && grant.askedBack) {
      grant.settle(null, true);
    }
  }

  @Override
  public void down(FabricException cause, boolean orderly) {
    List.copyOf(held.values()).forEach(grant -> grant.settle(orderly ? null : cause, orderly));
  }

  /** One grant, and the driver of its revocation. */
  private final class GrantImpl extends Driver implements Grant {
    final long id;
    final Runnable onRegionClose = () -> inbox.post(this::askBack);
    boolean askedBack;

    private final MemorySlice memory;
    private final Access access;
    private final Lease lease;
    private final byte[] bytes;
    private boolean settled;
    private @Nullable FabricException outcome;
    private @Nullable RequestImpl request;
    private @Nullable Operation op;

    GrantImpl(long id, MemorySlice memory, Access access, byte[] bytes) {
      super(Grants.this.operations);
      this.id = id;
      this.memory = memory;
      this.access = access;
      lease = memory.lease();
      this.bytes = bytes;
    }

    @Override
    public byte[] toBytes() {
      return bytes.clone();
    }

    @Override
    public Request revoke() {
      guard.checkThread();
      RequestImpl earlier = request;
      return earlier != null ? earlier : guard.call(this::startRevoking);
    }

    @Override
    public void completing(Operation ended, @Nullable FabricException failure) {
      op = null;
    }

    void askBack() {
      if (!askedBack && !settled) {
        askedBack = true;
        holder.link.send(Link.REVOKE, id);
      }
    }

    /** Ends the grant. Unless it is safe, a late write may still come. */
    void settle(@Nullable FabricException failure, boolean safe) {
      settled = true;
      outcome = failure;
      held.remove(id);
      lastUsed = null;
      lease.removeCloseListener(onRegionClose);
      if (safe) {
        lease.release();
      } else {
        quarantine(lease);
      }
      if (op != null) {
        operations.complete(op, failure);
      }
    }

    private Request startRevoking() {
      RequestImpl started = operations.newSingleUseRequest();
      request = started;
      Operation revocation = operations.begin(Kind.REVOKE, this, started, holder);
      if (settled) {
        operations.complete(revocation, outcome);
      } else {
        op = revocation;
        askBack();
      }
      return started;
    }
  }

  private void quarantine(Lease lease) {
    // No cut stops a holder that maps the memory, or whose library connects anew.
    if (!holder.peerHasStopped()) {
      lease.retire();
    }
    buffers.lostGrants.add(lease);
    quarantine.hold(
        holder,
        () -> {
          buffers.lostGrants.remove(lease);
          lease.release();
        });
  }
}
