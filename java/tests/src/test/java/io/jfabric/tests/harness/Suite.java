package io.jfabric.tests.harness;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/**
 * The suite's settings: system properties that start with {@code jfabric.test.}.
 *
 * <ul>
 *   <li>{@code transports}: the names to run on. One that is missing fails its tests.
 *   <li>{@code device}: the device of every transport but shared memory.
 *   <li>{@code timeScale}: multiplies deadlines, for a slow machine.
 *   <li>{@code loadScale}: multiplies large counts and sizes; below 1 for a slow machine.
 *   <li>{@code soak}: full counts on every transport, however long that takes.
 *   <li>{@code secondJdk}: leaves out the tests that are marked {@link AnyJdk}.
 *   <li>{@code workarounds}: false turns the option of that name off.
 *   <li>{@code library}: {@code symbolic} for a UCX that was linked with -Bsymbolic-functions.
 * </ul>
 */
public final class Suite {
  static final String PREFIX = "jfabric.test.";

  private static final double TIME_SCALE = Double.parseDouble(setting("timeScale", "1"));
  private static final double LOAD_SCALE = Double.parseDouble(setting("loadScale", "1"));

  private Suite() {}

  /** The names of the transports under test. */
  public static List<String> transports() {
    String names = setting("transports", "ofi:tcp,ofi:sockets,ofi:shm,ucx:tcp,ucx:shm");
    return Arrays.stream(names.split(",", -1)).map(String::strip).toList();
  }

  /** The device under test. */
  public static String device() {
    return setting("device", "lo");
  }

  /** Whether the device is a model, which {@code ci/test-profiles} loads. */
  public static boolean isModel() {
    return System.getenv("STRICT_PROFILE") != null;
  }

  /** See {@link OnTransports#takesBack}. */
  public static boolean takesBack(String transport) {
    return !transport.matches("ofi:(efa|cxi|opx|psm3)");
  }

  /** Whether slow tests run at their full counts. */
  public static boolean isSoak() {
    return Boolean.parseBoolean(setting("soak", "false"));
  }

  /** See {@link OnTransports#quick}. */
  static boolean isQuick() {
    return !isSoak() && setting("transports", "").isEmpty();
  }

  /** Whether the option {@code workarounds} is on. */
  public static boolean wantsWorkarounds() {
    return Boolean.parseBoolean(setting("workarounds", "true"));
  }

  /** How UCX was built; empty for the usual way. */
  public static String library() {
    return setting("library", "");
  }

  /** Whether every workaround is expected to be active. */
  public static boolean hasWorkarounds() {
    return wantsWorkarounds() && !library().equals("symbolic");
  }

  /** A time, stretched for this machine. */
  public static Duration millis(long millis) {
    return Duration.ofMillis(Math.round(millis * TIME_SCALE));
  }

  /** A time, stretched for this machine. */
  public static Duration seconds(long seconds) {
    return millis(seconds * 1000);
  }

  /** How long a test waits for something that must happen. */
  public static Duration patience() {
    return seconds(30);
  }

  /** A count or a size, shrunk for this machine; at least 1. */
  public static int load(int full) {
    return (int) load((long) full);
  }

  /** A count or a size, shrunk for this machine; at least 1. */
  public static long load(long full) {
    return Math.max(1, Math.round(full * LOAD_SCALE));
  }

  private static String setting(String name, String otherwise) {
    String value = System.getProperty(PREFIX + name, "");
    return value.isBlank() ? otherwise : value;
  }
}
