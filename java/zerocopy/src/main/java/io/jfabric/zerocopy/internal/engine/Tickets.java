package io.jfabric.zerocopy.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.zerocopy.internal.engine.Buffer.Ticket;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The grants that are out, by name and by holder. */
final class Tickets {
  private final Map<Long, Buffer.Ticket> byId = new HashMap<>();
  private final Map<Peer, Set<Buffer.Ticket>> byHolder = new HashMap<>();

  @Nullable Ticket find(long id) {
    return byId.get(id);
  }

  void add(Ticket ticket) {
    Peer holder = ticket.holder;
    byId.put(ticket.id, ticket);
    if (!byHolder.containsKey(holder)) {
      byHolder.put(holder, new LinkedHashSet<>());
      Layers.onEnd(holder, why -> revoke(byHolder.remove(holder), why));
    }
    Objects.requireNonNull(byHolder.get(holder)).add(ticket);
  }

  void remove(Ticket ticket) {
    byId.remove(ticket.id);
    Set<Ticket> held = byHolder.get(ticket.holder);
    if (held != null) {
      held.remove(ticket);
    }
  }

  void revokeAll(FabricException why) {
    revoke(byId.values(), why);
    byHolder.clear();
  }

  private static void revoke(@Nullable Collection<Ticket> tickets, FabricException why) {
    if (tickets != null) {
      List.copyOf(tickets).forEach(ticket -> ticket.revoke(why));
    }
  }
}
