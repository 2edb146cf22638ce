package io.jfabric.benchmarks.compare;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.jfabric.cli.Main;
import io.jfabric.internal.text.Units;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/** {@code jfabric perf} itself. It goes through its sizes in order, and warms up for each. */
final class JfabricPerf implements Kept.Processes {
  /** The first is the one that answers. */
  private final List<Program> programs = new ArrayList<>();

  private final Deque<Workload> ahead;

  private JfabricPerf(Lab lab, List<Workload> workloads, List<String> given) throws IOException {
    ahead = new ArrayDeque<>(workloads);
    Workload first = workloads.get(0);
    List<String> flags = new ArrayList<>(given);
    boolean isGroup = given.stream().anyMatch(flag -> flag.startsWith("--ranks"));
    for (Workload later : workloads.subList(1, workloads.size())) {
      flags.add((isGroup ? "--then=" + later.test() + ":" : "--size=") + later.size());
    }
    if (isGroup) {
      programs.add(start(lab, Lab.BOTH, first, flags));
      return;
    }
    String address = "127.0.0.1:" + Lab.freePort();
    // Both sides must agree on options, and the listening side ignores the other flags.
    programs.add(start(lab, Lab.RESPONDER, first, flags, "--listen=" + address));
    programs.add(0, start(lab, Lab.DRIVER, first, flags, "--connect=" + address));
  }

  /** For one row, with more flags for {@code jfabric perf}. */
  static Contestant.Entry with(String... flags) {
    return (lab, workload) -> {
      JfabricPerf perf = new JfabricPerf(lab, List.of(workload), List.of(flags));
      return new Contestant() {
        @Override
        public Sample sample(long iterations) throws IOException {
          return perf.sample(workload);
        }

        @Override
        public void close() {
          perf.close();
        }
      };
    };
  }

  /** The same JVMs for all sizes of a test. */
  static Kept kept(Workload workload, String... flags) {
    return primed(workload, Long.MAX_VALUE, Duration.ZERO, flags);
  }

  /** The same JVMs for all collectives of a group. */
  static Kept group(Workload workload, int ranks) {
    return new Kept(
        List.of(workload.transport(), ranks),
        workload,
        (lab, ahead) -> new JfabricPerf(lab, ahead, List.of("--ranks=" + ranks)));
  }

  /**
   * Also kept. If the first row is larger than {@code size}, the JVMs warm up at that size first
   * and then run on for a time: large messages are too few to get their code compiled.
   */
  static Kept primed(Workload workload, long size, Duration time, String... flags) {
    return new Kept(
        List.of(workload.test(), workload.transport(), size, List.of(flags)),
        workload,
        (lab, ahead) -> {
          if (lab.smoke() || ahead.get(0).size() <= size) {
            return new JfabricPerf(lab, ahead, List.of(flags));
          }
          List<Workload> all = new ArrayList<>(ahead);
          all.add(0, workload.withSize(size));
          JfabricPerf perf = new JfabricPerf(lab, all, List.of(flags));
          try {
            perf.sample(all.get(0));
            for (long start = System.nanoTime(); System.nanoTime() - start < time.toNanos(); ) {
              perf.sample(all.get(0));
            }
            return perf;
          } catch (IOException failed) {
            perf.close();
            throw failed;
          }
        });
  }

  static Program start(Lab lab, int side, Workload workload, List<String> flags, String... more)
      throws IOException {
    List<String> arguments = new ArrayList<>(List.of("perf", workload.test(), "--json", "--paced"));
    arguments.add("--transport=" + workload.transport());
    arguments.add("--device=" + workload.device());
    arguments.add("--size=" + workload.size());
    arguments.add("--window=" + workload.window());
    arguments.addAll(
        lab.smoke()
            ? List.of("--iterations=" + Lab.SMOKE_ITERATIONS, "--warm-up=0")
            : List.of("--duration=" + Units.duration(lab.sampleTime())));
    arguments.addAll(flags);
    arguments.addAll(List.of(more));
    return lab.java(side, Map.of(), Main.class.getName(), arguments);
  }

  static JsonObject nextResult(Program perf) throws IOException {
    perf.tell("");
    return JsonParser.parseString(perf.await("^\\{.*").group()).getAsJsonObject();
  }

  @Override
  public Contestant.Sample sample(Workload workload) throws IOException {
    Program driver = programs.get(0);
    for (; ahead.size() > 1 && !ahead.element().equals(workload); ahead.remove()) {
      driver.tell("next");
    }
    JsonObject result = nextResult(driver);
    if (result.get("size").getAsLong() != workload.size()) {
      throw new IOException("Asked for " + workload.name() + ", jfabric perf answered " + result);
    }
    double toNanos = workload.isRoundTrip() ? 2e3 : 1e3;
    Contestant.Sample sample =
        new Contestant.Sample(
            workload.isRate()
                ? 1e9 / result.get("messages_per_s").getAsDouble()
                : result.get("mean_us").getAsDouble() * toNanos,
            result.has("allocated_bytes_per_op")
                ? OptionalDouble.of(result.get("allocated_bytes_per_op").getAsDouble())
                : OptionalDouble.empty());
    return result.has("p99_us")
        ? sample.withTail(result.get("p99_us").getAsDouble() * toNanos)
        : sample;
  }

  @Override
  public void close() {
    programs.forEach(Program::close);
  }
}
