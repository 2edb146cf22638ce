package io.jfabric.ucx;

import io.jfabric.Capability;
import io.jfabric.UnavailableException;
import io.jfabric.Workaround;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Backend;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Settings;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/** Finds and opens UCX's transports. Thread-safe; owns no native memory. */
public final class UcxBackend implements Backend {
  private static final String SHARED_MEMORY_DEVICE = "memory";

  /** For {@link java.util.ServiceLoader}. */
  public UcxBackend() {}

  @Override
  public String name() {
    return "ucx";
  }

  @Override
  public List<Offer> discover(String kind, Settings settings) {
    List<Offer> offers = new ArrayList<>();
    for (Kind known : Kind.values()) {
      if (kind.isEmpty() || known.transport().equals("ucx:" + kind)) {
        offers.addAll(discover(known, settings));
      }
    }
    if (offers.isEmpty()) {
      String reason = noSuchTransport("ucx:" + kind);
      return List.of(missing("ucx:" + kind, reason, Offer.Medium.SOCKETS, Offer.NEVER_AUTOMATIC));
    }
    return offers;
  }

  @Override
  public List<Workaround> workarounds(Offer offer, Settings settings) {
    Kind kind = Kind.of(offer.transport());
    return kind == null ? List.of() : workarounds(kind, settings);
  }

  @Override
  public Domain open(Offer offer, Settings settings) {
    Kind kind = Kind.of(offer.transport());
    if (kind == null || !offer.available()) {
      throw new UnavailableException(
          kind == null ? noSuchTransport(offer.transport()) : offer.unavailable());
    }
    return new UcxDomain(kind, offer, settings);
  }

  private static List<Offer> discover(Kind kind, Settings settings) {
    String obstacle =
        Library.unavailable().isEmpty() ? GpuSupport.obstacle(settings) : Library.unavailable();
    if (!obstacle.isEmpty()) {
      return List.of(missing(kind.transport(), obstacle, kind.medium, kind.rank));
    }
    Set<Capability> able = kind.capabilities();
    for (Workaround workaround : workarounds(kind, settings)) {
      if (!workaround.isActive()) {
        able.removeAll(workaround.enables());
      }
    }
    List<Offer> offers = new ArrayList<>();
    Interfaces interfaces = new Interfaces();
    switch (kind) {
      case RDMA -> {
        for (String port : Devices.of("ib", RdmaLanes.RELIABLE)) {
          List<InetAddress> addresses = interfaces.addresses(Devices.rdmaInterface(port));
          long speed = Devices.rdmaMbitPerSecond(port);
          offers.add(offer(kind, able, Devices.rdmaName(port), "", addresses, speed));
        }
      }
      case TCP -> {
        for (String device : interfaces.usable()) {
          long speed = Devices.networkMbitPerSecond(device);
          offers.add(offer(kind, able, device, "", interfaces.addresses(device), speed));
        }
      }
      case SHM -> {
        if (!Devices.of("sysv", "sysv").isEmpty() || !Devices.of("posix", "posix").isEmpty()) {
          offers.add(offer(kind, able, SHARED_MEMORY_DEVICE, "", List.of(), 0));
        }
      }
    }
    offers.sort(
        Comparator.comparing(UcxBackend::isLoopback)
            .thenComparing(Comparator.comparingLong(Offer::linkMbitPerSecond).reversed()));
    return offers.isEmpty()
        ? List.of(offer(kind, Set.of(), "", whyNoDevice(kind), List.of(), 0))
        : offers;
  }

  private static List<Workaround> workarounds(Kind kind, Settings settings) {
    Quirks quirks = new Quirks(kind, Library.version(), System.getenv(), settings);
    return new Workarounds(kind, quirks, settings).list();
  }

  private static boolean isLoopback(Offer offer) {
    return offer.addresses().stream().anyMatch(InetAddress::isLoopbackAddress);
  }

  private static String whyNoDevice(Kind kind) {
    return switch (kind) {
      case RDMA ->
          Devices.kernelHasRdmaDevice()
              ? "UCX finds no active RDMA port with reliable connections. Check the link with"
                  + " `ibv_devinfo`, access to /dev/infiniband, and that Debian's package"
                  + " ibverbs-providers is installed."
              : "This host has no RDMA device. Use ucx:tcp, or add a software one with"
                  + " `rdma link add rxe0 type rxe netdev <interface>`.";
      case TCP ->
          "UCX finds no network interface that is up and has an IP address. Check `ip address`,"
              + " and that /sys is mounted.";
      case SHM -> "UCX finds neither System V nor POSIX shared memory. Mount /dev/shm.";
    };
  }

  private static String noSuchTransport(String transport) {
    return "UCX has no transport " + Text.quote(transport) + ". Use ucx:rdma, ucx:tcp or ucx:shm.";
  }

  private static Offer offer(
      Kind kind,
      Set<Capability> capabilities,
      String device,
      String unavailable,
      List<InetAddress> addresses,
      long speed) {
    return new Offer(
        kind.transport(),
        device,
        unavailable,
        Library.versionText(),
        Library.path(),
        capabilities,
        kind.medium,
        kind.rank,
        addresses,
        speed);
  }

  private static Offer missing(String transport, String reason, Offer.Medium medium, int rank) {
    return new Offer(transport, "", reason, "", "", Set.of(), medium, rank, List.of(), 0);
  }
}
