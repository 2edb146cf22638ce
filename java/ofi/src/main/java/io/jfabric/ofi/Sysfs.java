package io.jfabric.ofi;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the kernel says about devices, and about this process. Thread-safe. */
final class Sysfs {
  private static final Path RDMA = Path.of("/sys/class/infiniband");
  private static final Path NETWORK = Path.of("/sys/class/net");
  private static final Path PTRACE_SCOPE = Path.of("/proc/sys/kernel/yama/ptrace_scope");
  private static final int CAP_SYS_PTRACE = 19;

  private Sysfs() {}

  static boolean hasRdmaDevice() {
    return !rdmaDevices().isEmpty();
  }

  /** Only a device that runs on top of a network interface has a parent. */
  static boolean hasSoftwareRdmaDevice() {
    return rdmaDevices().stream().anyMatch(device -> Files.exists(device.resolve("parent")));
  }

  static boolean isRdmaDevice(String name) {
    return rdmaDevices().contains(RDMA.resolve(name));
  }

  /** Whether Yama keeps this process out of the memory of other processes of its user. */
  static boolean restrictsCrossMemoryCopies() {
    try {
      return restrictsCrossMemoryCopies(
          Files.readString(PTRACE_SCOPE),
          Files.readString(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1));
    } catch (IOException noYama) {
      return false;
    }
  }

  /** Whether Yama keeps some processes of this host apart, whatever this one may do. */
  static boolean hasYama() {
    try {
      return restrictsCrossMemoryCopies(Files.readString(PTRACE_SCOPE), "");
    } catch (IOException noYama) {
      return false;
    }
  }

  static boolean restrictsCrossMemoryCopies(String scope, String processStatus) {
    Matcher capabilities = Pattern.compile("(?m)^CapEff:\\s*(\\p{XDigit}+)").matcher(processStatus);
    boolean mayTrace =
        capabilities.find() && new BigInteger(capabilities.group(1), 16).testBit(CAP_SYS_PTRACE);
    return switch (scope.strip()) {
      case "0" -> false;
      case "1", "2" -> !mayTrace;
      default -> true;
    };
  }

  /** A network interface's speed, or 0 if it has none. */
  static long mbitPerSecond(String name) {
    try {
      String speed = Files.readString(NETWORK.resolve(name).resolve("speed"));
      return Math.max(0, Long.parseLong(speed.strip()));
    } catch (IOException | NumberFormatException unknown) {
      return 0;
    }
  }

  private static List<Path> rdmaDevices() {
    try (Stream<Path> devices = Files.list(RDMA)) {
      return devices.toList();
    } catch (IOException | UncheckedIOException none) {
      return List.of();
    }
  }
}
