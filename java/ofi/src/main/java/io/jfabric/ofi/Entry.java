package io.jfabric.ofi;

import io.jfabric.bindings.boot.SignalHandlers;
import io.jfabric.bindings.libfabric.datapath.OfiDatapath;
import io.jfabric.internal.text.SocketAddresses;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One answer of {@code fi_getinfo}: a provider on one address of one device. Immutable.
 *
 * @param provider with its layers, such as {@code tcp;ofi_rxm}
 * @param abilities the {@code JF_OFI_CAN_} bits that were asked for
 * @param ip the address as the native side writes it; empty if there is none
 */
record Entry(String provider, int abilities, String domain, String ip, long bitsPerSecond) {
  /** Room for hundreds of interfaces, on which a second query would be slow. */
  private static final int LIST_BYTES = 256 << 10;

  private static final Pattern DECORATION = Pattern.compile("^\\[|%.*|]$");
  private static final Pattern IPV4 =
      Pattern.compile("((25[0-5]|2[0-4]\\d|1?\\d?\\d)\\.){3}(25[0-5]|2[0-4]\\d|1?\\d?\\d)");
  private static final Pattern IPV6 = Pattern.compile("[0-9a-fA-F]*:[0-9a-fA-F:.]*");

  /** The provider's entries that have these abilities. */
  @SuppressWarnings("try")
  static List<Entry> list(String provider, int abilities) {
    String lines;
    // The first query starts every provider, and some load libraries that take signals.
    try (SignalHandlers saved = SignalHandlers.save()) {
      lines =
          new String(
              Library.bytes(
                  LIST_BYTES,
                  (out, capacity) ->
                      OfiDatapath.jf_ofi_discover(provider, abilities, out, capacity)),
              StandardCharsets.UTF_8);
    }
    List<Entry> entries = new ArrayList<>();
    for (String line : lines.lines().distinct().toList()) {
      String[] fields = line.split("\t", -1);
      long speed = Math.max(0, Long.parseUnsignedLong(fields[3]));
      if (isUsable(parseIp(fields[2]))) {
        entries.add(new Entry(fields[0], abilities, fields[1], fields[2], speed));
      }
    }
    return entries;
  }

  private static boolean isUsable(@Nullable InetAddress address) {
    return !SocketAddresses.isScoped(address) && !isInvented(address);
  }

  /** libfabric lists 127.0.0.1 and ::1 also on a host that lacks them. */
  private static boolean isInvented(@Nullable InetAddress address) {
    try {
      return address != null
          && address.isLoopbackAddress()
          && NetworkInterface.getByInetAddress(address) == null;
    } catch (SocketException unknown) {
      return false;
    }
  }

  /** Reads an IP address; null for any other text, which is never looked up as a name. */
  static @Nullable InetAddress parseIp(String text) {
    String bare = DECORATION.matcher(text).replaceAll("");
    boolean four = IPV4.matcher(bare).matches();
    if (!four && !IPV6.matcher(bare).matches()) {
      return null;
    }
    try {
      return InetAddress.getByName(four ? bare : "[" + bare + "]");
    } catch (UnknownHostException malformed) {
      return null;
    }
  }

  boolean can(int ability) {
    return (abilities & ability) != 0;
  }

  /** The name that users know; efa adds the endpoint's type to it. */
  String device() {
    return provider.equals("efa") ? domain.replaceFirst("-rdm$", "") : domain;
  }

  @Nullable InetAddress address() {
    return parseIp(ip);
  }

  /** Lowest for the address of a device that is best to bind. */
  int preference(@Nullable InetAddress wanted) {
    InetAddress address = address();
    if (address == null) {
      return 4;
    }
    if (address.equals(wanted)) {
      return 0;
    }
    return address.isLinkLocalAddress() ? 3 : address instanceof Inet6Address ? 2 : 1;
  }
}
