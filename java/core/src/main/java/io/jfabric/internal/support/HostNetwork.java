package io.jfabric.internal.support;

import io.jfabric.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Rates devices by what Linux says of their routes, hardware and NUMA nodes. It reads each fact
 * once, so make one for each choice. One thread uses it.
 */
public final class HostNetwork {
  /** The route rank of a device that leads to a gateway, but not by a default route. */
  private static final long OTHER_ROUTE = 1L << 40;

  private static final long NO_ROUTE = Long.MAX_VALUE;
  private static final long IPV6_ROUTE = 1L << 32;
  private static final int RTF_GATEWAY = 0x2;
  private static final int RTF_REJECT = 0x200;
  private static final int IFF_NOARP = 0x80;
  private static final Pattern CPUS = Pattern.compile("(\\d{1,5})(?:-(\\d{1,5}))?");

  /** How likely other hosts reach a device, best first. */
  public enum Reach {
    /** It has hardware beneath it, or a gateway behind it. */
    OUTWARD,
    /** Such as a veth, which may be either end of a container's link. */
    UNKNOWN,
    /** A bridge for containers or guests, or a dummy. */
    INTERNAL,
    LINK_LOCAL,
    LOOPBACK
  }

  /**
   * What decides between devices.
   *
   * @param mbit 0 without hardware, since bridges and veths claim speeds that mean nothing
   * @param route lower for a better route to a gateway
   * @param isFar whether it is on a NUMA node on which the calling thread may not run
   */
  public record Rating(Reach reach, long mbit, long route, boolean isFar) {}

  private final Path root;
  private final Map<String, Long> routes = new HashMap<>();
  private final Map<String, Long> hardwareSpeeds = new HashMap<>();

  /** Reads {@code sys} and {@code proc} under a root. */
  public HostNetwork(Path root) {
    this.root = root;
    for (String[] row : table("proc/net/route")) {
      if (row.length > 7 && row[3].matches("\\p{XDigit}{4}")) {
        long metric = Integer.toUnsignedLong((int) Long.parseLong(row[6]));
        addRoute(row[0], row[7].equals("00000000"), Long.parseLong(row[3], 16), metric);
      }
    }
    for (String[] row : table("proc/net/ipv6_route")) {
      if (row.length > 9) {
        long metric = IPV6_ROUTE + Long.parseLong(row[5], 16);
        addRoute(row[9], row[1].equals("00"), Long.parseLong(row[8], 16), metric);
      }
    }
  }

  /** Rates a transport's device, on the address that it binds. */
  public Rating rate(Transport transport) {
    // What follows a colon is an alias's label, or an adapter's port.
    String name = transport.device().split(":", -1)[0];
    if (transport.isRdma()) {
      return new Rating(Reach.OUTWARD, transport.linkMbitPerSecond(), NO_ROUTE, isFar(name));
    }
    long route = routes.getOrDefault(name, NO_ROUTE);
    long mbit = name.isEmpty() ? -1 : hardwareSpeed(name);
    InetAddress bound = transport.addresses().isEmpty() ? null : transport.addresses().get(0);
    Reach reach = Reach.UNKNOWN;
    if (bound != null && bound.isLoopbackAddress()) {
      reach = Reach.LOOPBACK;
    } else if (bound != null && bound.isLinkLocalAddress()) {
      reach = Reach.LINK_LOCAL;
    } else if (mbit >= 0 || route != NO_ROUTE) {
      reach = Reach.OUTWARD;
    } else if (Files.exists(link(name).resolve("bridge")) || (flags(name) & IFF_NOARP) != 0) {
      reach = Reach.INTERNAL;
    }
    return new Rating(reach, Math.max(0, mbit), route, false);
  }

  /** The speed that an interface claims, in Mbit/s; 0 if it claims none. */
  public long speed(String name) {
    return Math.max(0, number(link(name).resolve("speed")));
  }

  /** An interface's {@code IFF_} bits; 0 if there is no such interface. */
  public long flags(String name) {
    return Math.max(0, number(link(name).resolve("flags")));
  }

  /** Whether an interface that is up lacks its link. */
  public boolean lacksCarrier(String name) {
    return number(link(name).resolve("carrier")) == 0;
  }

  /** The rows of a file under the root, split at blanks; none if it cannot be read. */
  public List<String[]> table(String file) {
    return read(root.resolve(file)).lines().map(line -> line.strip().split("\\s+", -1)).toList();
  }

  private void addRoute(String device, boolean isDefault, long flags, long metric) {
    if ((flags & RTF_REJECT) == 0 && (isDefault || (flags & RTF_GATEWAY) != 0)) {
      routes.merge(device, isDefault ? metric : OTHER_ROUTE, Math::min);
    }
  }

  /** The speed of the NIC that an interface is, or lies on; -1 if there is none. */
  private long hardwareSpeed(String name) {
    Long known = hardwareSpeeds.get(name);
    if (known != null) {
      return known;
    }
    Path link = link(name);
    long mbit = -1;
    if (Files.exists(link.resolve("device")) || Files.exists(link.resolve("bonding"))) {
      mbit = speed(name);
    } else {
      for (Path file : list(link)) {
        String entry = String.valueOf(file.getFileName());
        if (entry.startsWith("lower_")) {
          mbit = Math.max(mbit, hardwareSpeed(entry.substring("lower_".length())));
        }
      }
    }
    hardwareSpeeds.put(name, mbit);
    return mbit;
  }

  private boolean isFar(String adapter) {
    long node =
        Stream.of("infiniband", "cxi")
            .map(kind -> root.resolve("sys/class/" + kind + "/" + adapter + "/device/numa_node"))
            .mapToLong(HostNetwork::number)
            .max()
            .orElse(-1);
    if (node < 0) {
      return false;
    }
    BitSet near = cpus(read(root.resolve("sys/devices/system/node/node" + node + "/cpulist")));
    return table("proc/thread-self/status").stream()
        .filter(row -> row[0].equals("Cpus_allowed_list:"))
        .anyMatch(row -> !cpus(row[row.length - 1]).intersects(near));
  }

  private Path link(String name) {
    return root.resolve("sys/class/net").resolve(name);
  }

  private static BitSet cpus(String list) {
    BitSet cpus = new BitSet();
    for (Matcher item = CPUS.matcher(list); item.find(); ) {
      String last = item.group(2) == null ? item.group(1) : item.group(2);
      cpus.set(Integer.parseInt(item.group(1)), Integer.parseInt(last) + 1);
    }
    return cpus;
  }

  /** The number in a file of the kernel; -1 if there is none. */
  public static long number(Path file) {
    try {
      return Long.decode(read(file));
    } catch (NumberFormatException unknown) {
      return -1;
    }
  }

  /** The text of such a file; empty if it cannot be read. */
  public static String read(Path file) {
    try {
      return Files.readString(file, StandardCharsets.ISO_8859_1).strip();
    } catch (IOException unknown) {
      return "";
    }
  }

  /** The entries of a folder; none if it cannot be read. */
  public static List<Path> list(Path folder) {
    try (Stream<Path> files = Files.list(folder)) {
      return files.toList();
    } catch (IOException unknown) {
      return List.of();
    }
  }
}
