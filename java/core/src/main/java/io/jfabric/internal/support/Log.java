package io.jfabric.internal.support;

import java.lang.System.Logger.Level;

/** The engine's log. Looking the logger up late keeps logging out of the start-up. Thread-safe. */
public final class Log {
  private Log() {}

  public static void debug(String message) {
    logger().log(Level.DEBUG, message);
  }

  public static void warn(String message) {
    logger().log(Level.WARNING, message);
  }

  public static void warn(String message, Throwable cause) {
    logger().log(Level.WARNING, message, cause);
  }

  /** Warns on the logger of memory, where leaks are reported. */
  public static void warnOfMemory(String message, Throwable cause) {
    System.getLogger("io.jfabric.memory").log(Level.WARNING, message, cause);
  }

  /** Runs one step of a release of memory, which must not keep the other steps from running. */
  public static void guarded(String what, Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | AssertionError failure) {
      warnOfMemory(what + " failed.", failure);
    }
  }

  private static System.Logger logger() {
    return System.getLogger("io.jfabric");
  }
}
