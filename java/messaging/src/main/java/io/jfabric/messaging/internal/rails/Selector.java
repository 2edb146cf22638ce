package io.jfabric.messaging.internal.rails;

import io.jfabric.Option;
import io.jfabric.Transport;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One item of a list of devices: a name, glob or CIDR block, maybe with a number. Immutable. */
record Selector(String text, Predicate<Transport> test, @Nullable Subnet block, long value) {
  /** Reads {@code eth0,mlx*,10.1.0.0/16}. */
  static List<Selector> list(Option<String> option, String text) {
    return items(text).stream().map(item -> of(option, item, 0)).toList();
  }

  /** Reads {@code eth0=25000,mlx*=100000}. */
  static List<Selector> table(Option<String> option, String text) {
    List<Selector> rows = new ArrayList<>();
    for (String item : items(text)) {
      String[] sides = item.split("\\s*=\\s*", -1);
      if (sides.length != 2 || sides[0].isEmpty() || !sides[1].matches("[1-9]\\d{0,8}")) {
        throw new IllegalArgumentException(
            "Option %s: '%s' is not a device and a positive whole number. Write it as eth0=100."
                .formatted(option, item));
      }
      rows.add(of(option, sides[0], Long.parseLong(sides[1])));
    }
    return rows;
  }

  /** The number of the first item that picks this device; empty if none does. */
  static OptionalLong find(List<Selector> selectors, Transport device) {
    return selectors.stream()
        .filter(selector -> selector.test().test(device))
        .mapToLong(Selector::value)
        .findFirst();
  }

  /** Whether it picks this address of a device; a name picks them all. */
  boolean picks(Transport device, InetAddress address) {
    return test.test(device) && (block == null || block.contains(address));
  }

  private static List<String> items(String text) {
    return Arrays.stream(text.split(",", -1))
        .map(item -> item.strip().replaceAll("\\p{C}", "?"))
        .filter(item -> !item.isEmpty())
        .toList();
  }

  private static Selector of(Option<String> option, String item, long value) {
    if (Subnet.looksLikeOne(item)) {
      try {
        Subnet block = Subnet.parse(item);
        return new Selector(
            item, device -> device.addresses().stream().anyMatch(block::contains), block, value);
      } catch (IllegalArgumentException bad) {
        throw new IllegalArgumentException("Option " + option + ": " + bad.getMessage(), bad);
      }
    }
    Pattern glob =
        Pattern.compile(Pattern.quote(item).replace("*", "\\E.*\\Q").replace("?", "\\E.\\Q"));
    return new Selector(
        item,
        device ->
            glob.matcher(device.device()).matches()
                || (device.isRdma() && glob.matcher(Sysfs.withoutPort(device.device())).matches()),
        null,
        value);
  }
}
