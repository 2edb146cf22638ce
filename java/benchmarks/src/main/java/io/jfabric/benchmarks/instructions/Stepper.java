package io.jfabric.benchmarks.instructions;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Records each instruction that the calling thread runs, through {@code stepper.c}. */
final class Stepper {
  private static final Path SOURCE = Path.of("java/benchmarks/src/main/c/stepper.c");

  private Stepper() {}

  /** Compiles the C against this JVM's headers, and loads it. */
  static void load() throws IOException {
    Path library = Files.createTempFile("stepper", ".so");
    try {
      String headers = "-I" + Path.of(System.getProperty("java.home"), "include");
      Process compiler =
          new ProcessBuilder(
                  "cc",
                  "-shared",
                  "-fPIC",
                  headers,
                  headers + "/linux",
                  "-o" + library,
                  "" + SOURCE)
              .inheritIO()
              .start();
      if (compiler.onExit().join().exitValue() != 0) {
        throw new IOException(SOURCE + " did not compile.");
      }
      System.load(library.toString());
    } finally {
      Files.deleteIfExists(library);
    }
  }

  static native void start();

  /** The address and the stack pointer of each step since the start; null if they were too many. */
  static native long @Nullable [] stop();

  /**
   * Describes the addresses that lie in the JVM's code cache, in fields that tabs separate: {@code
   * compiled} or {@code native} and the frames from the outermost, or {@code generated} and a name.
   *
   * @return whether the JVM answered
   */
  static native boolean describe(long[] addresses, @Nullable String[] descriptions);
}
