package io.jfabric.messaging.internal.rails;

import io.jfabric.Transport;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a rail needs to know about its device. Immutable.
 *
 * @param bind where its listener binds; null for every interface, if it has no IP address
 */
public record Device(
    Transport transport,
    String network,
    @Nullable InetAddress bind,
    long mbitPerSecond,
    long latencyNanos) {
  /** The device's name; the transport's if it has none. */
  public String name() {
    return transport.device().isEmpty() ? transport.name() : transport.device();
  }

  /** The value of the option {@code device} that opens it on its address. */
  public String option() {
    return bind != null && addressesOf(transport).indexOf(bind) > 0
        ? bind.getHostAddress()
        : transport.device();
  }

  /** The entry in a messenger's address, for a listener at this port. */
  public MessengerAddress.Entry entry(int port) {
    List<InetAddress> addresses = bind == null ? hostAddresses() : List.of(bind);
    return new MessengerAddress.Entry(
        transport.name(), name(), network, mbitPerSecond, addresses, port);
  }

  /** The addresses that are of use to another host, the one that the transport binds first. */
  static List<InetAddress> addressesOf(Transport transport) {
    return transport.addresses().stream().filter(ip -> !SocketAddresses.isScoped(ip)).toList();
  }

  private static List<InetAddress> hostAddresses() {
    List<InetAddress> found;
    try {
      found =
          NetworkInterface.networkInterfaces()
              .sorted(Comparator.comparingInt(NetworkInterface::getIndex))
              .flatMap(NetworkInterface::inetAddresses)
              .filter(address -> !SocketAddresses.isScoped(address) && !address.isLoopbackAddress())
              .limit(MessengerAddress.MAX_ADDRESSES)
              .toList();
    } catch (SocketException unlisted) {
      found = List.of();
    }
    return found.isEmpty() ? List.of(InetAddress.getLoopbackAddress()) : found;
  }
}
