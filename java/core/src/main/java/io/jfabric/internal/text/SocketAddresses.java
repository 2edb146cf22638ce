package io.jfabric.internal.text;

import io.jfabric.UnavailableException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads and writes {@code host:port} and {@code [v6]:port}. Thread-safe. */
public final class SocketAddresses {
  private static final Pattern FORM =
      Pattern.compile("(?:\\[([^\\[\\]/\\s]+)]|([^\\[\\]:/\\s]*)):(\\d{1,5})");

  // InetSocketAddress.toString puts a name and a slash before the IP address, or before a remark.
  private static final Pattern NAME_BEFORE_IP =
      Pattern.compile("^[^/\\s]*/(?=\\d{1,3}(?:\\.\\d{1,3}){3}:|\\[)");
  private static final Pattern REMARK = Pattern.compile("(?<=.)/<unresolved>(?=:\\d+$)");

  private SocketAddresses() {}

  /**
   * Reads an address without looking its host up, also as {@link InetSocketAddress#toString} writes
   * it. An empty host is every interface.
   */
  public static InetSocketAddress parse(String text) {
    String bare = NAME_BEFORE_IP.matcher(text.strip()).replaceFirst("");
    Matcher parts = FORM.matcher(REMARK.matcher(bare).replaceFirst(""));
    if (!parts.matches() || Integer.parseInt(parts.group(3)) > 0xffff) {
      throw new IllegalArgumentException(
          Text.quote(text)
              + " is not an address. Write it as host:port or [v6]:port, with a port up to 65535.");
    }
    String host = parts.group(1) != null ? parts.group(1) : parts.group(2);
    int port = Integer.parseInt(parts.group(3));
    return host.isEmpty()
        ? new InetSocketAddress(port)
        : InetSocketAddress.createUnresolved(host, port);
  }

  /** Looks the host up if that has not happened, which may block. */
  public static InetSocketAddress resolve(InetSocketAddress address) {
    InetSocketAddress resolved =
        address.isUnresolved()
            ? new InetSocketAddress(address.getHostString(), address.getPort())
            : address;
    if (resolved.isUnresolved()) {
      throw unknownHost(address);
    }
    return resolved;
  }

  /** The failure for a host that has no address. */
  public static UnavailableException unknownHost(InetSocketAddress address) {
    return new UnavailableException(
        "Unknown host "
            + Text.quote(address.getHostString())
            + ". Check its name, or use its IP address.");
  }

  /** Writes an address so that {@link #parse} reads it. */
  public static String format(InetSocketAddress address) {
    String host = Text.printable(address.getHostString());
    boolean bracket = host.contains(":") && (address.isUnresolved() || isV6(address));
    return (bracket ? "[" + host + "]" : host) + ":" + address.getPort();
  }

  /**
   * Whether it is link-local IPv6, which needs an interface's number and so means nothing to a
   * peer.
   */
  public static boolean isScoped(@Nullable InetAddress address) {
    return address instanceof Inet6Address && address.isLinkLocalAddress();
  }

  private static boolean isV6(InetSocketAddress address) {
    return address.getAddress() instanceof Inet6Address;
  }
}
