package io.jfabric.ucx;

import io.jfabric.Option;
import io.jfabric.UnavailableException;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Settings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * The transports and ports from which UCX may choose on {@code ucx:rdma}. UCX would pass over a
 * name that it lacks, so each is checked here. Immutable.
 */
final class RdmaLanes {
  /** UCX 1.20 and later also have rc_gda, whose devices are GPUs. */
  static final String RELIABLE = "rc_verbs|rc_mlx5";

  private static final String SHARED_MEMORY = "shm";

  /** UCX's aliases, and the UCT transports behind each. */
  private static final Map<String, String> TRANSPORTS =
      new TreeMap<>(Map.of("rc", RELIABLE, "rc_v", "rc_verbs", "rc_x", "rc_mlx5", "dc", "dc_mlx5"));

  private final List<String> transports;
  private final List<String> moreDevices;

  RdmaLanes(Settings settings) {
    transports = words(settings.get(Option.UCX_RDMA_TRANSPORTS));
    moreDevices = words(settings.get(Option.UCX_RDMA_DEVICES));
  }

  boolean includeSharedMemory() {
    return transports.contains(SHARED_MEMORY);
  }

  /** Those that reach other hosts, as {@code UCX_TLS} lists them. */
  String networkTransports() {
    List<String> names = transports.stream().filter(name -> !name.equals(SHARED_MEMORY)).toList();
    if (names.isEmpty() || !TRANSPORTS.keySet().containsAll(names)) {
      throw new IllegalArgumentException(
          "Option %s: %s is no list of one or more of %s, and perhaps shm."
              .formatted(
                  Option.UCX_RDMA_TRANSPORTS,
                  Text.quote(String.join(",", transports)),
                  String.join(", ", TRANSPORTS.keySet())));
    }
    return String.join(",", names);
  }

  /**
   * UCX's names of the ports, the fabric's own first.
   *
   * @param portsWith lists the ports that have a UCT transport which matches a pattern
   */
  List<String> ports(String device, Function<String, List<String>> portsWith) {
    String own = Devices.ucxRdmaName(device);
    for (String name : words(networkTransports())) {
      if (!portsWith.apply(TRANSPORTS.getOrDefault(name, name)).contains(own)) {
        throw new UnavailableException(
            "UCX has no transport %s on %s. Take it out of the option %s; `ucx_info -d` lists what there is."
                .formatted(name, Text.printable(device), Option.UCX_RDMA_TRANSPORTS));
      }
    }
    List<String> present = portsWith.apply(RELIABLE);
    List<String> ports = new ArrayList<>(List.of(own));
    for (String name : moreDevices.equals(List.of("all")) ? present : moreDevices) {
      if (!present.contains(Devices.ucxRdmaName(name))) {
        throw new UnavailableException(
            "UCX has no active RDMA port %s. Set the option %s to all, or to some of %s."
                .formatted(Text.quote(name), Option.UCX_RDMA_DEVICES, String.join(", ", present)));
      }
      ports.add(Devices.ucxRdmaName(name));
    }
    return ports.stream().distinct().toList();
  }

  private static List<String> words(String list) {
    return Arrays.stream(list.split(",", -1))
        .map(String::strip)
        .filter(word -> !word.isEmpty())
        .distinct()
        .sorted()
        .toList();
  }
}
