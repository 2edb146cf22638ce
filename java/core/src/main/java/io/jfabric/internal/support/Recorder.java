package io.jfabric.internal.support;

import jdk.jfr.FlightRecorder;

/** Tells whether events may be made. Thread-safe. */
public final class Recorder {
  /** A runtime from jlink may lack the module. */
  private static final boolean PRESENT =
      ModuleLayer.boot()
          .findModule("jdk.jfr")
          .filter(Recorder.class.getModule()::canRead)
          .isPresent();

  private Recorder() {}

  /** Whether Flight Recorder has been started in this JVM. Ask before naming an event class. */
  public static boolean isStarted() {
    return PRESENT && FlightRecorder.isInitialized();
  }
}
