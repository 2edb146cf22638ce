package io.jfabric.messaging.internal.rails;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import io.jfabric.internal.support.HostId;
import io.jfabric.internal.support.HostNetwork;
import io.jfabric.internal.support.HostNetwork.Reach;
import io.jfabric.messaging.MessengerOptions;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Chooses the devices for a messenger's rails. One thread uses it once. */
public final class Discovery {
  private static final System.Logger LOG = System.getLogger("io.jfabric.messaging");
  private static final long UNKNOWN_MBIT = 10_000;
  private static final long SHARED_MEMORY_MBIT = 100_000;
  private static final long PACKET_BITS = 1500 * 8;
  private static final String SHARED = "shared memory";

  /** Where option values come from. */
  public interface Options {
    /** The value that is in force. */
    <T> T get(Option<T> option);
  }

  private final Sysfs sysfs;
  private final long host;
  private final String wanted;
  private final List<Selector> include;
  private final List<Selector> exclude;
  private final List<Selector> speeds;
  private final List<Selector> latencies;
  private final int most;
  private final boolean sharedMemory;
  private final List<String> findings = new ArrayList<>();
  private final Set<String> taken = new HashSet<>();
  private final Map<InetAddress, Subnet> subnets = Subnet.ofThisHost();
  private int opened;

  private record Rated(Device device, HostNetwork.Rating rating) {}

  /** Reads the options, and refuses bad lists. */
  public Discovery(Options options, Sysfs sysfs, long host) {
    this.sysfs = sysfs;
    this.host = host;
    wanted = options.get(Option.TRANSPORT);
    Option<String> names =
        options.get(MessengerOptions.RAILS).isBlank() ? Option.DEVICE : MessengerOptions.RAILS;
    include = Selector.list(names, options.get(names));
    exclude =
        Selector.list(MessengerOptions.RAILS_EXCLUDE, options.get(MessengerOptions.RAILS_EXCLUDE));
    speeds =
        Selector.table(MessengerOptions.RAILS_SPEED, options.get(MessengerOptions.RAILS_SPEED));
    latencies =
        Selector.table(MessengerOptions.RAILS_LATENCY, options.get(MessengerOptions.RAILS_LATENCY));
    most = options.get(MessengerOptions.RAILS_MAX);
    sharedMemory = options.get(MessengerOptions.SHARED_MEMORY);
  }

  /**
   * Hands each chosen device to an opener, and passes over those for which it throws.
   *
   * @param offered the transports, best first
   * @throws UnavailableException if none was opened
   */
  public void open(List<Transport> offered, Consumer<Device> opener) {
    HostNetwork network = sysfs.network();
    Map<String, String> bonds = sysfs.bonds();
    List<Rated> usable = new ArrayList<>();
    for (Transport transport : offered) {
      if (isWanted(transport)) {
        String objection = objection(transport, bonds);
        if (objection.isEmpty()) {
          usable.add(
              new Rated(describe(transport, namedAddress(transport)), network.rate(transport)));
        } else {
          note(transport, objection);
        }
      }
    }
    // The sort is stable, so the best transport of each device stays first.
    usable.sort(
        Comparator.comparing((Rated one) -> !one.device.transport().isRdma())
            .thenComparing(one -> include.isEmpty() ? one.rating.reach() : Reach.OUTWARD)
            .thenComparingLong(one -> -one.device.mbitPerSecond())
            .thenComparingLong(one -> one.rating.route())
            .thenComparing(one -> Sysfs.withoutPort(one.device.name())));
    openAll(usable, opener);
    if (opened == 0) {
      throw nothingUsable(offered);
    }
    if (include.isEmpty() && usable.get(0).rating.reach() == Reach.LOOPBACK) {
      LOG.log(
          Level.WARNING,
          "No other host can reach this messenger, which has only loopback. If that is meant, set the option device to lo.");
    }
    for (Selector selector : include) {
      if (offered.stream().noneMatch(selector.test())) {
        LOG.log(Level.WARNING, "No device matches the rail " + selector.text() + ".");
      }
    }
    if (sharedMemory && !taken.contains(SHARED)) {
      offered.stream()
          .filter(Discovery::isSoundSharedMemory)
          .forEach(transport -> tryOpen(describe(transport), opener));
    }
  }

  /** Finds a device's network, speed and latency. */
  public Device describe(Transport transport) {
    return describe(transport, Device.addressesOf(transport).stream().findFirst());
  }

  private Device describe(Transport transport, Optional<InetAddress> bound) {
    boolean shared = transport.isSharedMemory();
    Optional<InetAddress> address = shared ? Optional.of(InetAddress.getLoopbackAddress()) : bound;
    String network;
    if (address.isEmpty()) {
      network = "rdma:" + sysfs.subnetPrefix(transport.device());
    } else if (address.get().isLoopbackAddress()) {
      network = Pairing.localNetwork(shared, shared ? HostId.SHARED_MEMORY.value() : host);
    } else {
      InetAddress ip = address.get();
      network = subnets.getOrDefault(ip, Subnet.of(ip, ip.getAddress().length * 8)).toString();
    }
    long link = shared ? SHARED_MEMORY_MBIT : sysfs.bondSpeed(transport.device());
    if (link == 0) {
      link = transport.linkMbitPerSecond() > 0 ? transport.linkMbitPerSecond() : UNKNOWN_MBIT;
    }
    long mbit = Selector.find(speeds, transport).orElse(link);
    long stack = shared ? 300 : transport.isRdma() ? 1_500 : 15_000;
    long latency = Selector.find(latencies, transport).orElse(0) * 1000;
    if (latency == 0) {
      latency = stack + PACKET_BITS * 1000 / mbit;
    }
    return new Device(transport, network, address.orElse(null), mbit, latency);
  }

  private Optional<InetAddress> namedAddress(Transport transport) {
    return Device.addressesOf(transport).stream()
        .filter(
            ip -> include.isEmpty() || include.stream().anyMatch(item -> item.picks(transport, ip)))
        .findFirst();
  }

  private boolean isWanted(Transport transport) {
    return transport.name().equals(wanted)
        || ((wanted.equals("auto") || transport.name().startsWith(wanted + ":"))
            && (transport.isAutomatic() || !transport.isAvailable())
            && !transport.isSharedMemory());
  }

  private String objection(Transport transport, Map<String, String> bonds) {
    if (!transport.isAvailable()) {
      return transport.reason();
    }
    if (transport.isSharedMemory()) {
      return "";
    }
    if (Selector.find(exclude, transport).isPresent()) {
      return "excluded by " + MessengerOptions.RAILS_EXCLUDE;
    }
    if (!include.isEmpty() && Selector.find(include, transport).isEmpty()) {
      return "not among " + include.stream().map(Selector::text).collect(Collectors.joining(","));
    }
    String bond = bonds.get(transport.device());
    if (bond != null) {
      return "part of " + bond;
    }
    return !transport.isRdma() && namedAddress(transport).isEmpty() ? "no IP address" : "";
  }

  /** A sender that is killed can stop libfabric's shm for the receiver's other peers. */
  private static boolean isSoundSharedMemory(Transport transport) {
    return transport.isSharedMemory()
        && transport.isAvailable()
        && !transport.name().startsWith("ofi");
  }

  private void openAll(List<Rated> devices, Consumer<Device> opener) {
    Reach failedReach = Reach.LOOPBACK;
    for (Rated next : devices) {
      Transport transport = next.device.transport();
      Reach reach = include.isEmpty() ? next.rating.reach() : Reach.OUTWARD;
      // A device that fewer hosts reach is no substitute, and loopback adds nothing to another.
      if (opened == most
          || (opened == 0 ? reach.compareTo(failedReach) > 0 : reach == Reach.LOOPBACK)) {
        return;
      }
      tryOpen(next.device, opener);
      failedReach = transport.isRdma() ? failedReach : reach;
    }
  }

  /** A NIC that is listed under several transports, or as both RDMA and IP, is one rail. */
  private void tryOpen(Device device, Consumer<Device> opener) {
    Transport transport = device.transport();
    List<String> identities = new ArrayList<>();
    if (transport.isSharedMemory()) {
      identities.add(SHARED);
    } else {
      identities.add(
          transport.isRdma() ? transport.device().replaceFirst(":1$", "") : transport.device());
      if (!transport.isRdma() && include.isEmpty()) {
        identities.add(
            transport.device().replaceFirst(":.*", "")); // An alias has no NIC of its own.
      }
      Optional.ofNullable(device.bind())
          .ifPresent(address -> identities.add(address.getHostAddress()));
    }
    if (identities.stream().anyMatch(taken::contains)) {
      return;
    }
    try {
      opener.accept(device);
      taken.addAll(identities);
      opened++;
    } catch (FabricException refused) {
      LOG.log(Level.WARNING, "Skipping " + note(transport, String.valueOf(refused.getMessage())));
    }
  }

  private String note(Transport transport, String objection) {
    String device = transport.device().isEmpty() ? "" : " on " + transport.device();
    String line = transport.name() + device + ": " + objection;
    findings.add(line);
    return line;
  }

  private UnavailableException nothingUsable(List<Transport> offered) {
    if (offered.isEmpty()) {
      return new UnavailableException(
          "No backend is on the class or module path. Depend on io.jfabric:jfabric; a shaded jar must merge META-INF/services.");
    }
    String found =
        findings.isEmpty()
            ? "only " + offered.stream().map(Transport::name).distinct().toList()
            : String.join("; ", findings).replace(".;", ";").replaceFirst("\\.$", "");
    return new UnavailableException(
        "No device can be a rail. Found %s.\nChange the options %s, %s or %s."
            .formatted(
                found, Option.TRANSPORT, MessengerOptions.RAILS, MessengerOptions.RAILS_EXCLUDE));
  }
}
