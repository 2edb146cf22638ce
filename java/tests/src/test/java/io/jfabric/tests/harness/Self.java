package io.jfabric.tests.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/** Measures the JVM that calls it. */
public final class Self {
  private Self() {}

  /** How many files are open, besides the cgroup's, which the JIT compiler reads all the time. */
  public static int descriptors() {
    int count = 0;
    for (File file : Objects.requireNonNull(new File("/proc/self/fd").listFiles())) {
      try {
        count += Files.readSymbolicLink(file.toPath()).startsWith("/sys/fs/cgroup") ? 0 : 1;
      } catch (IOException closedMeanwhile) {
        // As the listing's own descriptor always is.
      }
    }
    return count;
  }

  /** How many native threads there are. */
  public static int threads() {
    return Integer.parseInt(field("status", "Threads"));
  }

  /**
   * Resident memory that no file backs, shared memory included. A page counts once, although
   * ucx:shm maps its slabs twice, and in part if other processes map it too.
   */
  public static long residentBytes() {
    return Stream.of("Pss_Anon", "Pss_Shmem")
        .mapToLong(name -> Long.parseLong(field("smaps_rollup", name).replace(" kB", "")) << 10)
        .sum();
  }

  /**
   * The processor time of all live threads, the libraries' too, but for the JVM's compilers and its
   * own checks. Under {@code -Xcheck:jni} those take half a percent of a core in any idle program.
   */
  public static Duration processorTimeBesideTheJvm() {
    long ticks = 0;
    for (File task : Objects.requireNonNull(new File("/proc/self/task").listFiles())) {
      String line;
      try {
        line = Files.readString(task.toPath().resolve("stat"));
      } catch (IOException endedMeanwhile) {
        continue;
      }
      if (!line.matches("(?s)\\d+ \\((VM Periodic|C[12] Compiler).*")) {
        String[] fields = line.substring(line.lastIndexOf(')') + 2).split(" ", -1);
        ticks += Long.parseLong(fields[11]) + Long.parseLong(fields[12]);
      }
    }
    return Duration.ofMillis(10 * ticks);
  }

  /**
   * Repeats a round until four in a row have allocated nothing on this thread. The JVM allocates
   * there as it links and compiles, so early rounds may not be clean.
   */
  public static void assertAllocatesNothing(int mostRounds, Runnable round) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long[] allocated = new long[mostRounds];
    int cleanInARow = 0;
    for (int index = 0; index < mostRounds && cleanInARow < 4; index++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      round.run();
      allocated[index] = threads.getCurrentThreadAllocatedBytes() - before;
      cleanInARow = allocated[index] == 0 ? cleanInARow + 1 : 0;
    }
    assertThat(cleanInARow).as("bytes by round: %s", Arrays.toString(allocated)).isEqualTo(4);
  }

  /** The JVM's own line on its global and weak JNI references. */
  public static String jniReferences() {
    return diagnose("threadPrint")
        .lines()
        .filter(line -> line.startsWith("JNI global refs"))
        .findFirst()
        .orElseThrow();
  }

  /** Which standard signals are caught or ignored, and the handlers of those that the JVM uses. */
  public static List<String> signalHandlers() {
    List<String> handlers = new ArrayList<>();
    for (String field : List.of("SigCgt", "SigIgn")) {
      // The JDK and the C library take real-time signals as they go.
      long standard = Long.parseUnsignedLong(field("status", field), 16) & Integer.MAX_VALUE;
      handlers.add(field + " " + Long.toBinaryString(standard));
    }
    diagnose("vmInfo").lines().filter(line -> line.matches(" *SIG\\w+: .*")).forEach(handlers::add);
    return handlers;
  }

  private static String field(String file, String field) {
    try {
      return Files.readAllLines(Path.of("/proc/self", file)).stream()
          .filter(line -> line.startsWith(field + ":"))
          .map(line -> line.substring(field.length() + 1).strip())
          .findFirst()
          .orElseThrow();
    } catch (IOException failed) {
      throw new UncheckedIOException(failed);
    }
  }

  private static String diagnose(String command) {
    try {
      ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
      // Only a command that has options takes a list of them.
      boolean hasOptions = command.equals("threadPrint");
      Object[] values = hasOptions ? new Object[] {new String[0]} : new Object[0];
      String[] types = hasOptions ? new String[] {String[].class.getName()} : new String[0];
      return (String)
          ManagementFactory.getPlatformMBeanServer().invoke(commands, command, values, types);
    } catch (JMException failed) {
      throw new IllegalStateException(failed);
    }
  }
}
