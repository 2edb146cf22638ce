package io.jfabric.internal.support;

import java.lang.System.Logger.Level;

/** The engine's log. Looking the logger up late keeps logging out of the start-up. Thread-safe. */
public final class Log {
  private static volatile boolean exiting;

  private Log() {}

  /** The JDK's logging drops its handlers at an exit, so warnings now go to standard error too. */
  public static void jvmExits() {
    exiting = true;
  }

  public static void debug(String message) {
    logger().log(Level.DEBUG, message);
  }

  public static void warn(String message) {
    logger().log(Level.WARNING, message);
    echo(message);
  }

  public static void warn(String message, Throwable cause) {
    logger().log(Level.WARNING, message, cause);
    echo(message + " " + cause);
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

  private static void echo(String message) {
    if (exiting) {
      System.err.println("jfabric: " + message);
    }
  }

  private static System.Logger logger() {
    return System.getLogger("io.jfabric");
  }
}
