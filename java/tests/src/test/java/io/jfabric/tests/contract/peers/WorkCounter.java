package io.jfabric.tests.contract.peers;

import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Rig;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Counts the work of the calling thread, which unlike its time is the same on a busy machine. */
final class WorkCounter {
  /**
   * What a task took.
   *
   * @param kernel system calls on sockets, and the descriptors that they were given
   */
  record Work(long bytecodes, long kernel) {
    Work least(Work other) {
      return new Work(Math.min(bytecodes, other.bytecodes), Math.min(kernel, other.kernel));
    }
  }

  private WorkCounter() {}

  /** Builds the native part, and gives a JVM in which {@link #count} works. */
  static Launch launch(Rig rig) throws IOException {
    Path source = rig.newFolder().resolve("work_counter.c");
    try (InputStream in = WorkCounter.class.getResourceAsStream("/peers/work_counter.c")) {
      Files.copy(in, source);
    }
    String library = source.resolveSibling("work_counter.so").toString();
    String headers = "-I" + System.getProperty("java.home") + "/include";
    rig.start(
            new ProcessBuilder(
                "cc",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-shared",
                "-fPIC",
                headers,
                headers + "/linux",
                "-o",
                library,
                source.toString(),
                "-ldl"))
        .awaitSuccess();
    // A sanitizer's runtime must stay first.
    String preloaded = System.getenv().getOrDefault("LD_PRELOAD", "") + " " + library;
    return Launch.java().env("LD_PRELOAD", preloaded.strip()).flags("-agentpath:" + library);
  }

  static Work count(Runnable task) {
    countBytecodes(Thread.currentThread(), true);
    long bytecodes = bytecodes();
    long kernel = kernelWork();
    task.run();
    bytecodes = bytecodes() - bytecodes;
    kernel = kernelWork() - kernel;
    countBytecodes(Thread.currentThread(), false);
    return new Work(bytecodes, kernel);
  }

  private static native void countBytecodes(Thread thread, boolean on);

  private static native long bytecodes();

  private static native long kernelWork();
}
