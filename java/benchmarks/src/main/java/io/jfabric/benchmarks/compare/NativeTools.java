package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** C: {@code ucx_perftest} where it measures the same thing, and otherwise a twin. */
final class NativeTools implements Contestant {
  private static final Duration LISTEN_PATIENCE = Duration.ofSeconds(30);
  private static final Map<String, String> UCX_TESTS =
      Map.of(
          "tag-latency", "tag_lat",
          "tag-rate", "tag_bw",
          "am-latency", "ucp_am_lat",
          "am-rate", "ucp_am_bw",
          "stream-latency", "stream_lat",
          "stream-rate", "stream_bw",
          "put-rate", "ucp_put_bw",
          "get-latency", "ucp_get",
          "get-rate", "ucp_get",
          "atomic-latency", "ucp_fadd");

  private final Lab lab;
  private final Workload workload;
  private final boolean likeJfabric;
  private final boolean onlyTwin;
  private final Map<String, String> environment;
  private @Nullable Program twin;

  private NativeTools(Lab lab, Workload workload, boolean likeJfabric, boolean onlyTwin) {
    this.lab = lab;
    this.workload = workload;
    this.likeJfabric = likeJfabric;
    this.onlyTwin = onlyTwin;
    environment =
        likeJfabric ? lab.settings().likeJfabric(workload) : lab.settings().defaults(workload);
  }

  static Contestant likeJfabric(Lab lab, Workload workload) {
    return new NativeTools(lab, workload, true, false);
  }

  static Contestant withDefaults(Lab lab, Workload workload) {
    return new NativeTools(lab, workload, false, false);
  }

  /** With its own defaults, and with Java's clock where the stock tool reads the cycle counter. */
  static Contestant withSameClock(Lab lab, Workload workload) {
    return new NativeTools(lab, workload, false, true);
  }

  @Override
  public Sample sample(long iterations) throws IOException {
    String ucxTest = UCX_TESTS.get(workload.test());
    // The target of ucx_perftest polls once a millisecond, and over TCP puts and gets wait for it.
    boolean needsTarget = !workload.isSharedMemory() && workload.test().matches("(put|get)-.*");
    if (workload.isUcx() && ucxTest != null && !needsTarget && !onlyTwin) {
      return ucxPerftest(ucxTest, iterations);
    }
    return twin(iterations);
  }

  @Override
  public void close() {
    if (twin != null) {
      twin.close();
    }
  }

  private Sample ucxPerftest(String test, long iterations) throws IOException {
    int port = Lab.freePort();
    List<String> server = words("ucx_perftest -p %s", port);
    List<String> client =
        words(
            "ucx_perftest 127.0.0.1 -p %s -t %s -s %s -O %s -n %s -w %s -R 99 -f -v%s",
            port,
            test,
            workload.size(),
            workload.window(),
            iterations,
            iterations / 4 + 1,
            likeJfabric ? " -e -I -z -M serialized" : "");
    // The last column is the overall rate of messages, which has more digits than the latency.
    MatchResult line = run(server, port, client, "^ *\\d+,([\\d.]+),[\\d.,]+,(\\d+)$");
    double hops = workload.isRoundTrip() ? 2 : 1;
    return new Sample(hops * 1e9 / Double.parseDouble(line.group(2)))
        .withTail(hops * 1e3 * Double.parseDouble(line.group(1)));
  }

  private Sample twin(long iterations) throws IOException {
    if (twin == null) {
      twin = startTwin();
    }
    twin.tell(iterations);
    MatchResult line = twin.await("^nanos (\\S+) p99 (\\d+)");
    return new Sample(Double.parseDouble(line.group(1)))
        .withTail(Double.parseDouble(line.group(2)));
  }

  private Program startTwin() throws IOException {
    List<String> command = new ArrayList<>();
    command.add(lab.twins().resolve(workload.isUcx() ? "ucx_twin" : "ofi_twin").toString());
    command.addAll(
        words(
            "%s %s %s 0 %s %s %s %s",
            workload.transport(),
            workload.test(),
            workload.size(),
            workload.window(),
            likeJfabric ? "jfabric" : "defaults",
            lab.cpus().get(Lab.DRIVER),
            lab.cpus().get(Lab.RESPONDER)));
    return new Program(command, environment);
  }

  private MatchResult run(List<String> server, int port, List<String> client, String result)
      throws IOException {
    try (Program listening = lab.pinned(Lab.RESPONDER, environment, server)) {
      awaitListener(port);
      try (Program connecting = lab.pinned(Lab.DRIVER, environment, client)) {
        return connecting.await(result);
      }
    }
  }

  /** The tools accept one connection, so trying to connect would use it up. */
  private static void awaitListener(int port) throws IOException {
    Pattern listening = Pattern.compile(String.format(Locale.ROOT, ":%04X 0+:0000 0A ", port));
    long start = System.nanoTime();
    while (!listening.matcher(Files.readString(Path.of("/proc/net/tcp"))).find()) {
      if (System.nanoTime() - start > LISTEN_PATIENCE.toNanos()) {
        throw new IOException("The C tool did not start to listen on port " + port + ".");
      }
      LockSupport.parkNanos(Duration.ofMillis(5).toNanos());
    }
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private static List<String> words(String format, Object... values) {
    return List.of(String.format(Locale.ROOT, format, values).split(" "));
  }
}
