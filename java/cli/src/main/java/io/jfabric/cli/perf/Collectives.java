package io.jfabric.cli.perf;

import io.jfabric.Option;
import io.jfabric.Transport;
import io.jfabric.cli.group.BcastCommand;
import io.jfabric.cli.group.LocalRanks;
import io.jfabric.cli.shell.Flags;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Reduction;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.MessengerOptions;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * {@code perf bcast} and the other collectives. A root moves on by one rank each time, so that a
 * broadcast starts when the last has arrived there, and no barrier is timed.
 */
final class Collectives {
  private static final long WARM_UP_ROUND_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  /** Two of the steps in which a process's time is counted. */
  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  private static final long LONGEST_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** Large calls are few. Many of the first size take their code, and the second has fragments. */
  private static final long[] PRIMING_SIZES = {66 << 10, 5 << 20};

  private static final Duration PRIMED_AFTER_QUIET = Duration.ofMillis(1500);
  private static final Duration LONGEST_PRIMING = Duration.ofSeconds(25);
  private static final Duration WARM_AFTER_QUIET = Duration.ofMillis(400);
  private static final Duration LONGEST_WARM_UP = Duration.ofSeconds(2);

  private final Group group;
  private final Effort effort;
  private final boolean arrays;

  private Collectives(Group group, Effort effort, boolean arrays) {
    this.arrays = arrays;
    this.group = group;
    this.effort = effort;
  }

  /** Starts the ranks as JVMs on loopback. */
  static void launch(int ranks, Flags flags, List<Plan> plans, Effort effort, boolean arrays) {
    Loopback loopback = new Loopback(flags);
    Transport transport = loopback.best();
    Map<String, String> options = loopback.options(transport);
    options.putIfAbsent(MessengerOptions.SHARED_MEMORY.name(), "" + transport.isSharedMemory());
    if (!plans.get(0).blocking()) {
      boolean crowded = ranks > Runtime.getRuntime().availableProcessors();
      options.putIfAbsent(Option.WAIT.name(), crowded ? "yield" : "spin");
    }
    List<String> command = LocalPeer.thisProgram();
    command.addAll(List.of("perf", plans.get(0).test().toString()));
    command.add("--size=" + plans.get(0).size());
    plans.stream()
        .skip(1)
        .forEach(plan -> command.add("--then=" + plan.test() + ":" + plan.size()));
    command.add(
        effort.iterations() > 0
            ? "--iterations=" + effort.iterations()
            : "--duration=" + Units.duration(effort.duration()));
    Stream.ofNullable(effort.warmUp())
        .forEach(time -> command.add("--warm-up=" + Units.duration(time)));
    Map.of(
            "--verify",
            effort.verifiesTimed(),
            "--paced",
            effort.gate() != null,
            "--json",
            flags.json(),
            "--arrays",
            arrays)
        .forEach((flag, given) -> command.addAll(given ? List.of(flag) : List.of()));
    options.forEach((name, value) -> command.add("--set=" + name + "=" + value));
    new LocalRanks(flags.out(), flags.err(), false).run(ranks, command, Map.of());
  }

  /** Takes part as one rank of a launcher's group; rank 0 has the results. */
  static void takePart(
      Flags flags, List<Plan> plans, Effort effort, boolean arrays, Consumer<Result> results) {
    try (Group group = BcastCommand.join(flags.options())) {
      Collectives test = new Collectives(group, effort, arrays);
      if (effort.warmUp() == null) {
        test.prime(plans);
      }
      plans.forEach(plan -> test.measure(plan, group.rank() == 0 ? results : result -> {}));
    }
  }

  private void measure(Plan plan, Consumer<Result> results) {
    try (CollectiveCall data = new CollectiveCall(group, plan.test(), plan.size(), arrays)) {
      double nanosEach = warmUp(plan, data);
      for (boolean first = true; effort.gate() == null ? first : isCalled(); first = false) {
        long count =
            effort.iterations() > 0
                ? effort.iterations()
                : countFor(plan, Units.nanos(effort.duration()), nanosEach);
        nanosEach = round(data, count);
        // Nor may the compilers run on while a rival has its turn.
        napWhileCompiling();
        agreed(true);
        Result result =
            new Result(plan, group.messenger().rails().get(0).fabric().transport(), count);
        result.count("ranks", group.size());
        result.figure("mean_us", nanosEach / 1e3);
        result.figure("mb_per_s", (double) plan.size() * 1e3 / nanosEach);
        results.accept(result.verified(effort.verifiesTimed()));
      }
    }
  }

  /** It takes every step that a timed round takes, since a new one would discard compiled code. */
  private double warmUp(Plan plan, CollectiveCall data) {
    WarmUp warmUp = new WarmUp(effort.warmUp(), WARM_AFTER_QUIET, LONGEST_WARM_UP);
    double nanosEach = round(data, 1);
    while (!agreed(warmUp.isOver(JvmCounters.compilerMillis()))) {
      nanosEach = round(data, countFor(plan, WARM_UP_ROUND_NANOS, nanosEach));
      napWhileCompiling();
    }
    return nanosEach;
  }

  /** All plans in turns, since each new one would make the JIT compile the shared code again. */
  private void prime(List<Plan> plans) {
    Map<Plan, Double> nanosEach = new LinkedHashMap<>();
    for (Plan plan : plans) {
      for (long most : PRIMING_SIZES) {
        long size = Math.min(plan.size(), most);
        nanosEach.put(new Plan(plan.test(), size, 1, false, false, false), Double.MAX_VALUE);
      }
    }
    WarmUp priming = new WarmUp(null, PRIMED_AFTER_QUIET, LONGEST_PRIMING);
    while (!agreed(priming.isOver(JvmCounters.compilerMillis()))) {
      for (Map.Entry<Plan, Double> each : nanosEach.entrySet()) {
        Plan plan = each.getKey();
        long time = WARM_UP_ROUND_NANOS / (plan.size() == PRIMING_SIZES[0] ? 1 : 5);
        try (CollectiveCall data = new CollectiveCall(group, plan.test(), plan.size(), arrays)) {
          each.setValue(round(data, countFor(plan, time, each.getValue())));
        }
      }
      napWhileCompiling();
    }
  }

  /** Ranks that poll would take the processors from the compilers, and be slowed by them. */
  private void napWhileCompiling() {
    long end = System.nanoTime() + LONGEST_PAUSE_NANOS;
    long before;
    do {
      before = JvmCounters.processorNanos();
      LockSupport.parkNanos(PAUSE_NANOS);
    } while (JvmCounters.processorNanos() > before && end - System.nanoTime() > 0);
  }

  /** Whole turns of the root. Every rank has the same figure, and so gets the same count. */
  private long countFor(Plan plan, long nanos, double nanosEach) {
    int turn = plan.test().hasRoot() ? group.size() : 1;
    return turn * Math.max(1, Math.round((double) nanos / nanosEach / turn));
  }

  /** The slowest rank's time for one call. */
  private double round(CollectiveCall data, long count) {
    group.barrier();
    long start = System.nanoTime();
    int root = 0;
    for (long call = 0; call < count; call++) {
      if (effort.verifiesTimed()) {
        data.verify(root, call);
      } else {
        data.call(root);
      }
      root = root + 1 == group.size() ? 0 : root + 1;
    }
    long[] nanos = {System.nanoTime() - start};
    group.allreduce(nanos, Reduction.MAX);
    return Math.max(1, (double) nanos[0] / (double) count);
  }

  /** Rank 0 waits at the gate, and the others nap, so that a rival has the processors. */
  private boolean isCalled() {
    return agreed(group.rank() != 0 || Objects.requireNonNull(effort.gate()).getAsBoolean());
  }

  /** Whether every rank says so. Those that come first nap. */
  private boolean agreed(boolean mine) {
    Collective all = group.startBarrier();
    while (!all.isFinished()) {
      LockSupport.parkNanos(group.poll() > 0 ? 0 : NAP_NANOS);
    }
    all.await();
    int[] votes = {mine ? 1 : 0};
    group.allreduce(votes, Reduction.MIN);
    return votes[0] != 0;
  }
}
