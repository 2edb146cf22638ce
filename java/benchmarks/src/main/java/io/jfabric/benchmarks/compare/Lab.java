package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The conditions of a run.
 *
 * @param cpus the connecting side's, then the listening side's
 * @param smoke whether only to see that each row works
 * @param profiles whether to profile the rows that miss a target
 */
record Lab(
    int samples,
    Duration sampleTime,
    List<Integer> cpus,
    boolean smoke,
    boolean profiles,
    Path twins,
    LibrarySettings settings,
    Pool pool) {
  static final int DRIVER = 0;
  static final int RESPONDER = 1;
  static final int BOTH = -1;
  static final int SMOKE_ITERATIONS = 10;

  /** How many iterations fill a sample. */
  long iterations(double nanosEach) {
    return smoke ? SMOKE_ITERATIONS : Math.max(1, Math.round(sampleTime.toNanos() / nanosEach));
  }

  Program pinned(int side, Map<String, String> environment, List<String> command)
      throws IOException {
    String processors = side == BOTH ? cpus.get(0) + "," + cpus.get(1) : "" + cpus.get(side);
    List<String> pinned = new ArrayList<>(List.of("taskset", "-c", processors));
    pinned.addAll(command);
    return new Program(pinned, environment);
  }

  /** Every JVM that is measured has the same flags: the defaults, and {@code JAVA_OPTS}. */
  Program java(int side, Map<String, String> environment, String main, List<String> arguments)
      throws IOException {
    return java(side, environment, List.of(), main, arguments);
  }

  /** With the flags that a rival's library asks for. */
  Program java(
      int side,
      Map<String, String> environment,
      List<String> flags,
      String main,
      List<String> arguments)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("--enable-native-access=ALL-UNNAMED");
    command.addAll(flags);
    String more = System.getenv().getOrDefault("JAVA_OPTS", "").strip();
    command.addAll(more.isEmpty() ? List.of() : List.of(more.split("\\s+")));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main));
    command.addAll(arguments);
    return pinned(side, environment, command);
  }

  static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}
