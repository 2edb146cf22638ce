package io.jfabric.internal.rma;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.Capability;
import io.jfabric.RemoteRegion;
import io.jfabric.internal.config.TransportLimits;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.format.GrantTicket;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.spi.Host;
import io.jfabric.spi.Port;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/** The holder's side of one connection's grants. */
public final class RemoteRegions {
  /** Stands for the grant of a raw key, which nobody revokes. */
  public static final long NO_GRANT = -1;

  private final TransportLimits limits;
  private final Host host;
  private final Port port;
  private final ThreadGuard guard;
  private final Connection connection;
  private final Map<Long, Set<RemoteRegionImpl>> byGrant = new HashMap<>();

  /** Revoked grants as ranges, from the first to past the last. Their numbers are consecutive. */
  private final TreeMap<Long, Long> revoked = new TreeMap<>();

  RemoteRegions(
      TransportLimits limits, Host host, Port port, ThreadGuard guard, Connection connection) {
    this.limits = limits;
    this.host = host;
    this.port = port;
    this.guard = guard;
    this.connection = connection;
  }

  public RemoteRegion open(byte[] grant) {
    limits.require(Capability.RMA);
    connection.link.require("A grant");
    GrantTicket ticket = GrantTicket.parse(grant);
    checkConnected();
    if (ticket.link() != connection.link.localId) {
      throw new AccessDeniedException(
          "The grant was made for another connection than this one to %s. Open it on the endpoint that it was granted to."
              .formatted(connection.name));
    }
    Map.Entry<Long, Long> range = revoked.floorEntry(ticket.id());
    if (range != null && ticket.id() < range.getValue()) {
      throw RemoteRegionImpl.revocation(connection);
    }
    return add(ticket);
  }

  public RemoteRegion add(GrantTicket ticket) {
    checkConnected();
    if (ticket.length() < 0) {
      throw new IllegalArgumentException(
          "The length is " + ticket.length() + ". It cannot be negative.");
    }
    RemoteRegionImpl region = new RemoteRegionImpl(host, port, guard, this, connection, ticket);
    byGrant.computeIfAbsent(ticket.id(), none -> new LinkedHashSet<>()).add(region);
    return region;
  }

  RemoteRegionImpl check(RemoteRegion region, long offset, long length, Access needed) {
    if (!(Objects.requireNonNull(region, "region") instanceof RemoteRegionImpl own)
        || own.connection != connection) {
      throw new IllegalArgumentException(
          "The remote region is of another endpoint. Use it through the one that opened it.");
    }
    own.check(offset, length, needed);
    return own;
  }

  void forget(RemoteRegionImpl region) {
    Set<RemoteRegionImpl> regions = byGrant.get(region.grantId);
    if (regions != null && regions.remove(region) && regions.isEmpty()) {
      byGrant.remove(region.grantId);
    }
  }

  /**
   * The granter takes a grant back, and waits to hear that nothing of this side's is on its way.
   */
  public void revoked(long id) {
    if (id < 0 || id == Long.MAX_VALUE) {
      connection.markFailed(
          Failures.misbehaved(connection, "it revoked a grant that cannot exist"), 0);
      return;
    }
    remember(id);
    List.copyOf(byGrant.getOrDefault(id, Set.of())).forEach(RemoteRegionImpl::revoke);
    connection.protocols.flushQuietly(
        false,
        (flush, failure) -> {
          if (failure == null) {
            connection.link.send(Link.RELEASED, id);
          } else if (!connection.hasFailed()) {
            connection.markFailed(
                Failures.lost(connection, "writes could not be flushed.", failure), 0);
          }
        });
  }

  void releaseKeys() {
    byGrant.values().forEach(regions -> regions.forEach(RemoteRegionImpl::releaseKey));
    byGrant.clear();
  }

  private void checkConnected() {
    if (connection.isConnecting()) {
      throw new IllegalStateException("The endpoint is still connecting. Await connected() first.");
    }
  }

  private void remember(long id) {
    Map.Entry<Long, Long> below = revoked.floorEntry(id);
    if (below != null && id < below.getValue()) {
      return;
    }
    Long aboveEnd = revoked.remove(id + 1);
    long first = below != null && below.getValue() == id ? below.getKey() : id;
    revoked.put(first, aboveEnd == null ? id + 1 : aboveEnd);
  }
}
