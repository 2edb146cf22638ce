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

  private static System.Logger logger() {
    return System.getLogger("io.jfabric");
  }
}
