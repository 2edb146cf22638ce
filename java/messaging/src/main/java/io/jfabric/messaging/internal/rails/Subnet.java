package io.jfabric.messaging.internal.rails;

import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A block of IP addresses. Immutable. */
record Subnet(InetAddress base, int prefix) {
  private static final String OCTET = "(?:25[0-5]|2[0-4]\\d|1?\\d?\\d)";
  private static final Pattern LITERAL =
      Pattern.compile(
          "(" + OCTET + "(?:\\." + OCTET + "){3}|[0-9a-fA-F]*:[0-9a-fA-F:.]+)(?:/(\\d{1,3}))?");

  static boolean looksLikeOne(String text) {
    return text.contains("/") || LITERAL.matcher(text).matches();
  }

  /** Reads {@code 10.1.0.0/16}, {@code fd00::/8} or one address, and never asks a name server. */
  static Subnet parse(String text) {
    Matcher parts = LITERAL.matcher(text);
    try {
      if (parts.matches()) {
        String host = parts.group(1);
        InetAddress address = InetAddress.getByName(host.contains(":") ? "[" + host + "]" : host);
        int bits = address.getAddress().length * 8;
        int prefix = parts.group(2) == null ? bits : Integer.parseInt(parts.group(2));
        if (prefix <= bits) {
          return of(address, prefix);
        }
      }
    } catch (UnknownHostException notLiteral) {
      throw notOne(text);
    }
    throw notOne(text);
  }

  /** The block in which this host has each of its addresses. */
  static Map<InetAddress, Subnet> ofThisHost() {
    Map<InetAddress, Subnet> blocks = new HashMap<>();
    try {
      NetworkInterface.networkInterfaces()
          .flatMap(link -> link.getInterfaceAddresses().stream())
          .forEach(
              own ->
                  blocks.putIfAbsent(
                      own.getAddress(), of(own.getAddress(), own.getNetworkPrefixLength())));
    } catch (SocketException unlisted) {
      return Map.of();
    }
    return blocks;
  }

  static Subnet of(InetAddress address, int prefix) {
    byte[] bytes = address.getAddress();
    for (int bit = prefix; bit < bytes.length * 8; bit++) {
      bytes[bit / 8] &= (byte) ~(0x80 >>> (bit % 8));
    }
    try {
      return new Subnet(InetAddress.getByAddress(bytes), prefix);
    } catch (UnknownHostException impossible) {
      throw new AssertionError(impossible);
    }
  }

  boolean contains(InetAddress address) {
    return of(address, prefix).equals(this);
  }

  @Override
  public String toString() {
    return base.getHostAddress() + "/" + prefix;
  }

  private static IllegalArgumentException notOne(String text) {
    return new IllegalArgumentException(
        "'" + text + "' is not a CIDR block. Write it as 10.1.0.0/16 or fd00::/8.");
  }
}
