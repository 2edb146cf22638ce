package io.jfabric.ucx;

import io.jfabric.UnavailableException;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Offer;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The address and the ports on which the workers of {@code ucx:tcp} listen. Thread-safe. */
final class TcpBinding {
  private static final String VARIABLE = "UCX_TCP_PORT_RANGE";
  private static final Pattern RANGE = Pattern.compile("([1-9]\\d{0,4})(?:-(\\d{1,5}))?");

  /** Before 1.22, {@code ucp_init} counts them in a byte, and loops for ever on more. */
  private static final int MOST_INTERFACES = 255;

  private final InetAddress address;
  private final PortRange ports;
  private final boolean redirected;

  /**
   * Refuses an offer whose first address UCX would not bind.
   *
   * @param redirected whether {@link Workarounds#BINDING} is active
   */
  TcpBinding(Offer offer, PortRange option, boolean redirected) {
    this.redirected = redirected;
    address = offer.addresses().get(0);
    ports = option.isAny() ? usersRange() : option;
    Interfaces interfaces = new Interfaces();
    List<InetAddress> bindable = interfaces.bindable(offer.device());
    if (!bindable.contains(address)) {
      throw new UnavailableException(
          "UCX cannot bind %s: of the addresses of %s it takes only %s. Name that, or use ofi:tcp."
              .formatted(
                  address.getHostAddress(),
                  Text.printable(offer.device()),
                  bindable.stream()
                      .map(InetAddress::getHostAddress)
                      .collect(Collectors.joining(" or "))));
    }
    long count =
        redirected
            ? 0
            : interfaces.usable().stream()
                .filter(
                    name ->
                        interfaces.bindable(name).stream().anyMatch(address.getClass()::isInstance))
                .count();
    if (count > MOST_INTERFACES && Library.version() < Library.version(1, 22)) {
      throw new UnavailableException(
          "UCX %s would hang on this host's %s network interfaces. Use ofi:tcp, UCX 1.22, or the option workarounds."
              .formatted(Library.versionText(), count));
    }
  }

  boolean isIpv6() {
    return address instanceof Inet6Address;
  }

  /** Adds arguments of {@code ucp_config_modify}, which overrule UCX's variables. */
  void configure(Map<String, String> values) {
    for (String prefix : List.of("", "TCP_")) {
      values.put(prefix + "AF_PRIO", isIpv6() ? "inet6" : "inet");
      values.put(prefix + "BRIDGE_ENABLE", "y");
      if (!ports.isAny()) {
        values.put(prefix + "PORT_RANGE", ports.toString());
      }
    }
  }

  /** Makes a worker, but only if a port is free: UCX would try the range for ever. */
  long openWorker(IntToLongFunction opener) {
    if (ports.isAny()) {
      return opener.applyAsLong(0);
    }
    return ports.bind(
        address,
        redirected,
        free -> {
          long result = opener.applyAsLong(free);
          return result == -Library.ALREADY_EXISTS || result == -Library.BUSY ? null : result;
        });
  }

  private static PortRange usersRange() {
    Matcher range = RANGE.matcher(System.getenv().getOrDefault(VARIABLE, ""));
    if (range.matches()) {
      int low = Integer.parseInt(range.group(1));
      int high = range.group(2) == null ? low : Integer.parseInt(range.group(2));
      if (low <= high && high <= 0xffff) {
        return new PortRange(low, high, VARIABLE);
      }
    }
    return PortRange.ANY;
  }
}
