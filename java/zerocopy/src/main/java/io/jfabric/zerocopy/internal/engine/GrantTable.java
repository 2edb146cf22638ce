package io.jfabric.zerocopy.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.zerocopy.internal.engine.DescriptorImpl.Grant;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The grants that are out, by name and by holder. */
final class GrantTable {
  private final Map<Long, DescriptorImpl.Grant> byId = new HashMap<>();
  private final Map<Peer, Set<DescriptorImpl.Grant>> byHolder = new HashMap<>();

  @Nullable Grant find(long id) {
    return byId.get(id);
  }

  void add(Grant grant) {
    Peer holder = grant.holder;
    byId.put(grant.id, grant);
    if (!byHolder.containsKey(holder)) {
      byHolder.put(holder, new LinkedHashSet<>());
      Layers.onEnd(holder, why -> revoke(byHolder.remove(holder), why));
    }
    Objects.requireNonNull(byHolder.get(holder)).add(grant);
  }

  void remove(Grant grant) {
    byId.remove(grant.id);
    Set<Grant> held = byHolder.get(grant.holder);
    if (held != null) {
      held.remove(grant);
    }
  }

  void revokeAll(FabricException why) {
    revoke(byId.values(), why);
    byHolder.clear();
  }

  private static void revoke(@Nullable Collection<Grant> grants, FabricException why) {
    if (grants != null) {
      List.copyOf(grants).forEach(grant -> grant.revoke(why));
    }
  }
}
