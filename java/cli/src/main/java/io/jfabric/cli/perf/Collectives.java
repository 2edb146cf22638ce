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

  /** Large calls are few, so a warm-up also makes many of this size, which take the same code. */
  private static final long PRIMING_SIZE = 66 << 10;

  private static final Duration QUIET = Duration.ofMillis(1500);
  private static final Duration LONGEST_WARM_UP = Duration.ofSeconds(20);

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
    WarmUp warmUp = new WarmUp(effort.warmUp(), QUIET, LONGEST_WARM_UP);
    long small = Math.min(plan.size(), PRIMING_SIZE);
    try (CollectiveCall primer = new CollectiveCall(group, plan.test(), small, arrays)) {
      double nanosEach = round(data, group.size());
      double primerNanos = round(primer, group.size());
      while (!agreed(warmUp.isOver(JvmCounters.compilerMillis()))) {
        primerNanos = round(primer, countFor(plan, 2 * WARM_UP_ROUND_NANOS, primerNanos));
        nanosEach = round(data, countFor(plan, WARM_UP_ROUND_NANOS / 2, nanosEach));
        napWhileCompiling();
      }
      return nanosEach;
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
