package io.jfabric.internal.setup;

import io.jfabric.Capability;
import io.jfabric.Transport;
import io.jfabric.Workaround;
import io.jfabric.spi.Offer;
import java.net.InetAddress;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** An offer, as users see it. Immutable. */
record TransportInfo(Offer offer, long linkMbitPerSecond, List<Workaround> workarounds)
    implements Transport {
  @Override
  public String name() {
    return offer.transport();
  }

  @Override
  public String device() {
    return offer.device();
  }

  @Override
  public boolean isAvailable() {
    return offer.available();
  }

  @Override
  public String reason() {
    return offer.unavailable();
  }

  @Override
  public boolean isAutomatic() {
    return offer.rank() != Offer.NEVER_AUTOMATIC;
  }

  @Override
  public boolean isRdma() {
    return offer.medium() == Offer.Medium.RDMA;
  }

  @Override
  public boolean isSharedMemory() {
    return offer.medium() == Offer.Medium.SHARED_MEMORY;
  }

  @Override
  public String libraryVersion() {
    return offer.library();
  }

  @Override
  public String libraryPath() {
    return offer.libraryPath();
  }

  @Override
  public Set<Capability> capabilities() {
    Set<Capability> ordered = EnumSet.noneOf(Capability.class);
    ordered.addAll(offer.capabilities());
    return Collections.unmodifiableSet(ordered);
  }

  @Override
  public List<InetAddress> addresses() {
    return offer.addresses();
  }

  @Override
  public String toString() {
    return device().isEmpty() ? name() : name() + " on " + device();
  }
}
