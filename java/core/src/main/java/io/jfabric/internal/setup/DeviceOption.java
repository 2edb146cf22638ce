package io.jfabric.internal.setup;

import io.jfabric.internal.support.HostNetwork;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Text;
import io.jfabric.spi.Offer;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The option {@code device}: which offers it names, or why it names none. One thread uses it. */
final class DeviceOption {
  private static final String OCTET = "(25[0-5]|2[0-4]\\d|1?\\d?\\d)";
  private static final Pattern IP_LITERAL =
      Pattern.compile(
          OCTET + "(\\." + OCTET + "){3}|\\[?\\p{XDigit}*:\\p{XDigit}*:[\\p{XDigit}:.]*(%.+)?]?");
  private static final int IFF_UP = 0x1;
  private static final int IFA_F_TENTATIVE = 0x40;

  private final String text;
  private final HostNetwork network;
  private final boolean isAddress;
  private @Nullable List<InetAddress> addresses;

  DeviceOption(String text, HostNetwork network) {
    this.text = text;
    this.network = network;
    isAddress = IP_LITERAL.matcher(text).matches();
  }

  boolean isEmpty() {
    return text.isEmpty();
  }

  /** The offer, with the named address first; null if it is on another device. */
  @Nullable Offer pin(Offer offer) {
    String device = offer.device();
    boolean rdma = offer.medium() == Offer.Medium.RDMA;
    if (isEmpty()
        || offer.medium() == Offer.Medium.SHARED_MEMORY
        || device.equals(text)
        || (rdma && (device.startsWith(text + ":") || text.equals(device + ":1")))) {
      return offer;
    }
    // An interface's name stands for its adapter, and never for its aliases.
    if (rdma || isAddress || text.startsWith(device + ":")) {
      for (InetAddress wanted : addresses()) {
        List<InetAddress> reordered = new ArrayList<>(offer.addresses());
        int index = reordered.indexOf(wanted);
        if (index >= 0) {
          reordered.add(0, reordered.remove(index));
          return offer.withAddresses(reordered);
        }
      }
    }
    return null;
  }

  /** Why a transport that has these other devices lacks the named one. */
  String whyAbsent(List<String> others) {
    String cause = isAddress ? whyNotAddress() : whyNotInterface(text);
    return "It has no device %s%s. Set the option device to one of %s%s."
        .formatted(
            Text.quote(text),
            cause.isEmpty() ? "" : ": " + cause,
            String.join(", ", others.subList(0, Math.min(others.size(), 16))),
            others.size() > 16 ? " and " + (others.size() - 16) + " more" : "");
  }

  /** Why an offer's first address cannot be bound, although it is listed; empty if it can. */
  String whyUnbindable(Offer offer) {
    if (offer.medium() != Offer.Medium.SOCKETS
        || offer.addresses().isEmpty()
        || !(offer.addresses().get(0) instanceof Inet6Address address)) {
      return "";
    }
    String hex = HexFormat.of().formatHex(address.getAddress());
    return network.table("proc/net/if_inet6").stream()
            .filter(row -> row[0].equals(hex) && row[5].equals(offer.device()))
            .anyMatch(row -> (Integer.parseInt(row[4], 16) & IFA_F_TENTATIVE) != 0)
        ? "Its address %s has not passed duplicate address detection. See `ip address`."
            .formatted(address.getHostAddress())
        : "";
  }

  private String whyNotAddress() {
    if (addresses().isEmpty()) {
      return "that is no valid IP address";
    }
    InetAddress address = addresses().get(0);
    if (address.isAnyLocalAddress()) {
      return "peers need one address, and that stands for all";
    }
    if (SocketAddresses.isScoped(address)) {
      return "a link-local IPv6 address holds the number of an interface, which means nothing to a peer";
    }
    try {
      NetworkInterface owner = NetworkInterface.getByInetAddress(address);
      return owner == null
          ? "no interface here has that address"
          : whyNotInterface(owner.getName());
    } catch (SocketException unknown) {
      return "";
    }
  }

  private String whyNotInterface(String name) {
    String link = name.split(":", -1)[0];
    long flags = link.matches("[!-.0-~]{1,15}") ? network.flags(link) : 0;
    if (flags == 0) {
      return "";
    }
    if ((flags & IFF_UP) == 0) {
      return link + " is down";
    }
    if (network.lacksCarrier(link)) {
      return link + " has no carrier";
    }
    if (!addresses().stream().allMatch(SocketAddresses::isScoped)) {
      return "";
    }
    return name
        + (addresses().isEmpty() ? " has no IP address" : " has only a link-local IPv6 address");
  }

  private List<InetAddress> addresses() {
    if (addresses == null) {
      addresses = lookUp();
    }
    return addresses;
  }

  /** It never asks a name server. */
  private List<InetAddress> lookUp() {
    try {
      if (isAddress) {
        return List.of(InetAddress.getByName(text.replaceAll("^\\[|%.*|]$", "")));
      }
      NetworkInterface named = NetworkInterface.getByName(text);
      List<InetAddress> found = new ArrayList<>();
      if (named != null) {
        found.addAll(Collections.list(named.getInetAddresses()));
      }
      found.sort(Comparator.comparingInt(address -> address.getAddress().length));
      return found;
    } catch (UnknownHostException | SocketException unknown) {
      return List.of();
    }
  }
}
