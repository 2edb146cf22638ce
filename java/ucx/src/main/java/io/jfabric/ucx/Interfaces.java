package io.jfabric.ucx;

import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_addresses;

import io.jfabric.internal.text.SocketAddresses;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The network interfaces at one moment, and the addresses that UCX binds on them. UCX's own list
 * takes quadratic time, and lacks bridges in some versions. Immutable.
 */
final class Interfaces {
  private final int version = Library.version();
  private final Map<String, List<InetAddress>> own = new TreeMap<>();
  private final Map<String, List<InetAddress>> aliased = new HashMap<>();

  Interfaces() {
    String lines = Library.text("getifaddrs", (out, capacity) -> jf_ucx_addresses(out, capacity));
    for (String line : lines.lines().toList()) {
      String label = line.substring(0, line.indexOf(' '));
      String name = label.split(":", -1)[0];
      (name.equals(label) ? own : aliased)
          .computeIfAbsent(name, first -> new ArrayList<>())
          .add(literal(line.substring(label.length() + 1)));
    }
  }

  /** Those on which UCX's tcp can run. */
  List<String> usable() {
    return own.keySet().stream().filter(name -> !bindable(name).isEmpty() && isUp(name)).toList();
  }

  /** UCX takes an interface's first address of a family, and has no setting for another. */
  List<InetAddress> bindable(String name) {
    List<InetAddress> firsts = new ArrayList<>();
    for (InetAddress address : own.getOrDefault(name, List.of())) {
      if (!isSkipped(address) && firsts.stream().noneMatch(address.getClass()::isInstance)) {
        firsts.add(address);
      }
    }
    boolean v6First = System.getenv().getOrDefault("UCX_TCP_AF_PRIO", "").startsWith("inet6");
    firsts.sort(
        Comparator.comparing(InetAddress::isLinkLocalAddress)
            .thenComparing(address -> (address instanceof Inet6Address) != v6First));
    return firsts;
  }

  /** All of an interface's addresses but link-local IPv6 ones, the best to bind first. */
  List<InetAddress> addresses(String name) {
    List<InetAddress> all = bindable(name);
    all.addAll(own.getOrDefault(name, List.of()));
    all.addAll(aliased.getOrDefault(name, List.of()));
    return all.stream().filter(address -> !SocketAddresses.isScoped(address)).distinct().toList();
  }

  private boolean isSkipped(InetAddress address) {
    return address instanceof Inet6Address
        ? SocketAddresses.isScoped(address)
            || (address.isLoopbackAddress() && version < Library.version(1, 14))
        : address.isLinkLocalAddress() && version >= Library.version(1, 21);
  }

  private static boolean isUp(String name) {
    try {
      String state = Files.readString(Path.of("/sys/class/net", name, "operstate")).strip();
      return state.equals("up") || state.equals("unknown");
    } catch (IOException hiddenFromUcxToo) {
      return false;
    }
  }

  private static InetAddress literal(String text) {
    try {
      return InetAddress.getByName(text);
    } catch (UnknownHostException impossible) {
      throw new IllegalStateException("The kernel gave the address " + text, impossible);
    }
  }
}
