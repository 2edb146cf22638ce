package io.jfabric.cli.perf;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What this JVM has done so far. Thread-safe. */
public final class JvmCounters {
  private static final ThreadMXBean THREADS =
      ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
  private static final @Nullable CompilationMXBean COMPILER =
      ManagementFactory.getCompilationMXBean();
  private static final int LONGEST_LINE = 80;
  private static final List<File> COMPILER_THREADS = compilerThreads();

  private JvmCounters() {}

  /** By the calling thread. Reading it allocates nothing. */
  public static long allocatedBytes() {
    return THREADS.getCurrentThreadAllocatedBytes();
  }

  /** Of all threads. */
  static long processorNanos() {
    return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
  }

  /**
   * The processor time of the compilers. The JVM's own count moves only when a method is done, so a
   * long compilation would pass for silence; it serves where the threads cannot be found.
   */
  public static long compilerMillis() {
    if (COMPILER_THREADS.isEmpty()) {
      return COMPILER == null ? 0 : COMPILER.getTotalCompilationTime();
    }
    long nanos = 0;
    for (File thread : COMPILER_THREADS) {
      String times = read(thread);
      nanos += times.isEmpty() ? 0 : Long.parseLong(times, 0, times.indexOf(' '), 10);
    }
    return TimeUnit.NANOSECONDS.toMillis(nanos);
  }

  /** The first thread of each compiler is there from the start, and takes part in all its work. */
  private static List<File> compilerThreads() {
    return Stream.ofNullable(new File("/proc/self/task").listFiles())
        .flatMap(Stream::of)
        .filter(task -> read(new File(task, "comm")).matches("C[12] CompilerThre\\s*"))
        .map(task -> new File(task, "schedstat"))
        .filter(File::exists)
        .toList();
  }

  /** Empty if the thread has ended. */
  private static String read(File file) {
    try (FileInputStream in = new FileInputStream(file)) {
      return new String(in.readNBytes(LONGEST_LINE), US_ASCII);
    } catch (IOException ended) {
      return "";
    }
  }
}
