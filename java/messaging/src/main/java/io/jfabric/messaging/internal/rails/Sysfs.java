package io.jfabric.messaging.internal.rails;

import static io.jfabric.internal.support.HostNetwork.list;
import static io.jfabric.internal.support.HostNetwork.number;
import static io.jfabric.internal.support.HostNetwork.read;

import io.jfabric.internal.support.HostNetwork;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What Linux says about devices. What it does not say is empty or 0. Thread-safe. */
public final class Sysfs {
  /** This host's. */
  public static final Sysfs SYSTEM = new Sysfs(Path.of("/"));

  private final Path root;
  private final Path classes;

  /** Reads a tree that is laid out as {@code /} is. */
  public Sysfs(Path root) {
    this.root = root;
    classes = root.resolve("sys/class");
  }

  HostNetwork network() {
    return new HostNetwork(root);
  }

  /** UCX writes an RDMA device with its port, as {@code mlx5_0:1}. */
  static String withoutPort(String device) {
    return device.replaceFirst(":\\d+$", "");
  }

  /** The bond of each device that is part of one. */
  Map<String, String> bonds() {
    Map<String, String> bonds = new HashMap<>();
    for (Path link : list(classes.resolve("net"))) {
      members(link).forEach(member -> bonds.put(member, link.getFileName().toString()));
    }
    return bonds;
  }

  /** The summed speed of a bond's members that are up, in Mbit/s. */
  long bondSpeed(String device) {
    return members(net(device)).stream()
        .filter(member -> !read(net(member).resolve("operstate")).equals("down"))
        .mapToLong(member -> Math.max(0, number(net(member).resolve("speed"))))
        .sum();
  }

  /** The subnet prefix of an InfiniBand port. */
  String subnetPrefix(String device) {
    String gid = read(rdmaPort(device).resolve("gids/0"));
    return gid.length() < 19 ? "" : gid.substring(0, 19);
  }

  /** The device's own counters. */
  public Map<String, Long> counters(String device) {
    Map<String, Long> counters = new TreeMap<>();
    Path port = rdmaPort(device);
    for (Path folder :
        List.of(
            net(device).resolve("statistics"),
            port.resolve("counters"),
            port.resolve("hw_counters"))) {
      for (Path file : list(folder)) {
        long value = number(file);
        if (value >= 0) {
          counters.put(file.getFileName().toString(), value);
        }
      }
    }
    return Collections.unmodifiableMap(counters);
  }

  private Path net(String device) {
    return classes.resolve("net").resolve(device);
  }

  private Path rdmaPort(String device) {
    String name = withoutPort(device);
    String port = name.equals(device) ? "1" : device.substring(name.length() + 1);
    return classes.resolve("infiniband").resolve(name).resolve("ports").resolve(port);
  }

  private static List<String> members(Path link) {
    String names = read(link.resolve("bonding/slaves"));
    return names.isEmpty() ? List.of() : List.of(names.split("\\s+", -1));
  }
}
