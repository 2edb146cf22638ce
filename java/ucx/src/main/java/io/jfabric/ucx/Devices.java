package io.jfabric.ucx;

import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_devices;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What UCX and the kernel know about this host's devices. Thread-safe. */
final class Devices {
  private static final Path NETWORK = Path.of("/sys/class/net");
  private static final Path RDMA = Path.of("/sys/class/infiniband");
  private static final String FIRST_PORT = ":1";
  private static final Pattern PINNED = Pattern.compile("(?m)^VmPin:\\s*(\\d+) kB");

  private Devices() {}

  /** The devices on which a UCT component has a transport whose name matches a pattern. */
  static List<String> of(String component, String transport) {
    String lines =
        Library.text(
            "uct_query_components", (out, capacity) -> jf_ucx_devices(component, out, capacity));
    List<String> devices = new ArrayList<>();
    for (String line : lines.lines().toList()) {
      String device = line.substring(line.indexOf(' ') + 1);
      if (line.matches("(" + transport + ") .*") && !devices.contains(device)) {
        devices.add(device);
      }
    }
    devices.sort(null);
    return devices;
  }

  static long networkMbitPerSecond(String networkInterface) {
    return (long) leadingNumber(NETWORK.resolve(networkInterface).resolve("speed"));
  }

  /** Our name for UCX's {@code mlx5_0:1} is {@code mlx5_0}; other ports keep their number. */
  static String rdmaName(String ucxName) {
    return ucxName.endsWith(FIRST_PORT) ? card(ucxName) : ucxName;
  }

  static String ucxRdmaName(String name) {
    return name.contains(":") ? name : name + FIRST_PORT;
  }

  static long rdmaMbitPerSecond(String ucxName) {
    return (long) (leadingNumber(port(ucxName).resolve("rate")) * 1000);
  }

  /** The network interface of an RDMA port, by RoCE or IP over InfiniBand; empty if it has none. */
  static String rdmaInterface(String ucxName) {
    String roce = read(port(ucxName).resolve("gid_attrs/ndevs/0"));
    if (!roce.isEmpty()) {
      return roce;
    }
    String fromZero = String.valueOf(Integer.parseInt(portNumber(ucxName)) - 1);
    try (Stream<Path> interfaces = Files.list(RDMA.resolve(card(ucxName)).resolve("device/net"))) {
      return interfaces
          .filter(path -> read(path.resolve("dev_port")).equals(fromZero))
          .map(path -> String.valueOf(path.getFileName()))
          .sorted()
          .findFirst()
          .orElse("");
    } catch (IOException none) {
      return "";
    }
  }

  static boolean isSoftRoce(String ucxName) {
    return Files.exists(RDMA.resolve(card(ucxName)).resolve("parent"));
  }

  static boolean kernelHasRdmaDevice() {
    try (Stream<Path> cards = Files.list(RDMA)) {
      return cards.findAny().isPresent();
    } catch (IOException none) {
      return false;
    }
  }

  /** What this process's registrations count against its locked-memory limit. */
  static long pinnedBytes() {
    Matcher line = PINNED.matcher(read(Path.of("/proc/self/status")));
    return line.find() ? Long.parseLong(line.group(1)) << 10 : 0;
  }

  private static String card(String ucxName) {
    return ucxName.substring(0, ucxName.lastIndexOf(':'));
  }

  private static String portNumber(String ucxName) {
    return ucxName.substring(ucxName.lastIndexOf(':') + 1);
  }

  private static Path port(String ucxName) {
    return RDMA.resolve(card(ucxName)).resolve("ports").resolve(portNumber(ucxName));
  }

  private static double leadingNumber(Path file) {
    try {
      return Math.max(0, Double.parseDouble(read(file).split(" ", 2)[0]));
    } catch (NumberFormatException unknown) {
      return 0;
    }
  }

  private static String read(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException unknown) {
      return "";
    }
  }
}
