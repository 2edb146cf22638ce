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
  private static final Path CXI = Path.of("/sys/class/cxi");
  private static final Path STATUS = Path.of("/proc/self/status");
  private static final Path NETWORK = Path.of("/sys/class/net");
  private static final Path PTRACE_SCOPE = Path.of("/proc/sys/kernel/yama/ptrace_scope");
  private static final int CAP_SYS_PTRACE = 19;

  private Sysfs() {}

  static boolean hasRdmaDevice() {
    return !list(RDMA).isEmpty() || !list(CXI).isEmpty();
  }

  static boolean hasSoftwareRdmaDevice() {
    return list(RDMA).stream().anyMatch(Sysfs::isSoftware);
  }

  static boolean hasHardwareRdmaDevice() {
    return !list(RDMA).stream().allMatch(Sysfs::isSoftware);
  }

  static boolean isRdmaDevice(String name) {
    return list(RDMA).contains(RDMA.resolve(name));
  }

  /** The memory monitor for libfabric's cache; empty if there is no Slingshot adapter, or none. */
  static String monitorForCxi() {
    if (list(CXI).isEmpty()) {
      return "";
    }
    if (Files.isReadable(Path.of("/dev/kdreg2"))) {
      return "kdreg2";
    }
    // cxi does not open if the monitor fails to start, and containers forbid this one.
    boolean allowed =
        Files.exists(Path.of("/proc/sys/vm/unprivileged_userfaultfd"))
            && !read(STATUS).contains("Seccomp:\t2");
    return allowed ? "userfaultfd" : "";
  }

  /** Whether Yama keeps this process out of the memory of other processes of its user. */
  static boolean restrictsCrossMemoryCopies() {
    try {
      return restrictsCrossMemoryCopies(Files.readString(PTRACE_SCOPE), read(STATUS));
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

  /** The speed of a network interface, or of an RDMA device's fastest active port; else 0. */
  static long mbitPerSecond(String name) {
    long fastest = leadingNumber(NETWORK.resolve(name).resolve("speed"), 1);
    for (Path port : list(RDMA.resolve(name).resolve("ports"))) {
      if (read(port.resolve("state")).contains("ACTIVE")) {
        // Such as "400 Gb/sec (4X NDR)".
        fastest = Math.max(fastest, leadingNumber(port.resolve("rate"), 1000));
      }
    }
    return fastest;
  }

  private static long leadingNumber(Path file, int factor) {
    Matcher number = Pattern.compile("\\d+(\\.\\d+)?").matcher(read(file));
    return number.lookingAt() ? Math.round(Double.parseDouble(number.group()) * factor) : 0;
  }

  /** Only a device that runs on top of a network interface has a parent. */
  private static boolean isSoftware(Path device) {
    return Files.exists(device.resolve("parent"));
  }

  private static String read(Path file) {
    try {
      return Files.readString(file, StandardCharsets.ISO_8859_1);
    } catch (IOException absent) {
      return "";
    }
  }

  private static List<Path> list(Path folder) {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.toList();
    } catch (IOException | UncheckedIOException none) {
      return List.of();
    }
  }
}
