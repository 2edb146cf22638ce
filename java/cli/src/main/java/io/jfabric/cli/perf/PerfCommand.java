package io.jfabric.cli.perf;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Transport;
import io.jfabric.cli.group.LocalRanks;
import io.jfabric.cli.shell.Errors;
import io.jfabric.cli.shell.Failure;
import io.jfabric.cli.shell.Flags;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.MessengerOptions;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Scanner;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code jfabric perf}: its flags, and what they add up to. */
@Command(
    name = "perf",
    description = {
      "Measures latency, rate and registration.",
      "With neither --listen nor --connect it starts its own peer on loopback. With no TEST it"
          + " tours every kind of operation on every transport, and verifies the data."
    },
    footer = {
      "  jfabric perf",
      "  jfabric perf tag-latency --transport ucx:shm --size 8,4k,1M",
      "  jfabric perf --listen :7471                         on node2",
      "  jfabric perf put-rate --connect node2:7471 --json   on node1"
    })
public final class PerfCommand implements Runnable {
  private static final Duration TEST_DURATION = Duration.ofSeconds(1);
  private static final Duration TOUR_WARM_UP = Duration.ofMillis(200);
  private static final Duration TOUR_DURATION = Duration.ofMillis(100);
  private static final int MOST_IDLE_ENDPOINTS = 10_000;

  @Parameters(
      arity = "0..1",
      paramLabel = "TEST",
      converter = TestName.class,
      completionCandidates = TestName.class,
      description = "${COMPLETION-CANDIDATES}")
  private @Nullable PerfTest test;

  @Option(
      names = "--size",
      split = ",",
      paramLabel = "SIZE",
      converter = Size.class,
      description = "Sizes such as 8,4k,1M.")
  private List<Long> sizes = new ArrayList<>();

  @Option(
      names = "--iterations",
      paramLabel = "N",
      description = "Operations to time; by default as many as fit in --duration.")
  private @Nullable Long iterations;

  @Option(
      names = "--duration",
      paramLabel = "DURATION",
      description = "About how long to time each size (default: 1s).")
  private @Nullable Duration duration;

  @Option(
      names = "--warm-up",
      paramLabel = "DURATION",
      description = "How long to warm up; by default until the JIT compiler is quiet.")
  private @Nullable Duration warmUp;

  @Option(
      names = "--window",
      paramLabel = "N",
      description = "Operations in flight in a rate test (default: 32, fewer above 2M).")
  private @Nullable Integer window;

  @Option(
      names = "--batch",
      description = "Submits half a window at a time in tag-rate, am-rate and put-rate.")
  private boolean batch;

  @Option(names = "--verify", description = "Checks every byte, which takes part of the time.")
  private boolean verify;

  @Option(
      names = "--blocking",
      description = "Waits as the option 'wait' says, instead of spinning.")
  private boolean blocking;

  @Option(names = "--coalesce", description = "Lets messenger-rate pack small messages together.")
  private boolean coalesce;

  @Option(
      names = "--idle-endpoints",
      paramLabel = "N",
      description = "Keeps N more connections open meanwhile.")
  private int idleEndpoints;

  @Option(
      names = "--ranks",
      paramLabel = "N",
      description = "Starts N JVMs for a collective; without it, this is one rank of a launcher's.")
  private @Nullable Integer ranks;

  @Option(
      names = "--arrays",
      description = "Gives a collective arrays on the heap, and not regions.")
  private boolean arrays;

  @Option(
      names = "--listen",
      paramLabel = "ADDRESS",
      description = "Serves one run at host:port or :port, and exits.")
  private @Nullable InetSocketAddress listen;

  @Option(
      names = "--connect",
      paramLabel = "ADDRESS",
      description = "Runs against a listener at host:port.")
  private @Nullable InetSocketAddress connect;

  /**
   * A timed round for each line of standard input, so that a benchmark can interleave others. The
   * line "next" moves on to the next size.
   */
  @Option(names = "--paced", hidden = true)
  private boolean paced;

  /**
   * More collectives for the same JVMs, each as TEST:SIZE, which spares a benchmark their start.
   */
  @Option(names = "--then", hidden = true)
  private List<String> later = new ArrayList<>();

  @Option(names = "--exit-with-parent", hidden = true)
  private boolean exitWithParent;

  @Mixin private Flags flags = new Flags();

  /** Made by picocli. */
  public PerfCommand() {}

  @Override
  public void run() {
    checkUsage();
    if (coalesce) {
      flags.set(MessengerOptions.COALESCE.name(), "true");
    }
    List<Plan> plans = Flags.configured(this::plans);
    if (exitWithParent) {
      LocalPeer.exitWithParent();
    }
    if (listen != null) {
      serve(listen);
      return;
    }
    Run run = new Run(flags, plans, test == null, effort(), idleEndpoints);
    if (ranks != null) {
      Collectives.launch(ranks, flags, plans, effort(), arrays);
    } else if (isCollective()) {
      Collectives.takePart(flags, plans, effort(), arrays, run::print);
    } else if (connect != null) {
      run.against(connect);
    } else if (test != null) {
      Loopback loopback = new Loopback(flags);
      run.locally(loopback.options(loopback.best()));
    } else {
      tour(run);
    }
  }

  private boolean isCollective() {
    return test != null && test.kind == PerfTest.Kind.GROUP;
  }

  private void checkUsage() {
    if (listen != null && connect != null) {
      throw Failure.usage("Give --listen on one side and --connect on the other, not both.");
    }
    if (connect != null && !connect.isUnresolved()) {
      throw Failure.usage("--connect needs a host, as in localhost:" + connect.getPort() + ".");
    }
    if ((test == PerfTest.REGISTER || isCollective()) && (listen != null || connect != null)) {
      throw Failure.usage("The " + test + " test has no peer. Leave out --listen and --connect.");
    }
    if ((ranks != null || arrays) && !isCollective()) {
      throw Failure.usage(
          (arrays ? "--arrays" : "--ranks") + " is for bcast and the other collectives.");
    }
    if (arrays && verify) {
      throw Failure.usage("--verify checks regions only. Leave it or --arrays out.");
    }
    if (ranks != null && (ranks < 1 || ranks > LocalRanks.MOST)) {
      throw Failure.usage("--ranks is from 1 to " + LocalRanks.MOST + ", not " + ranks + ".");
    }
    if (coalesce && test != null && test != PerfTest.MESSENGER_RATE) {
      throw Failure.usage("--coalesce is for messenger-rate, and " + test + " never packs.");
    }
    if (iterations != null && iterations < 1) {
      throw Failure.usage("--iterations is at least 1, not " + iterations + ".");
    }
    if (iterations != null && duration != null) {
      throw Failure.usage("Give --iterations or --duration, not both.");
    }
    if (idleEndpoints < 0 || idleEndpoints > MOST_IDLE_ENDPOINTS) {
      throw Failure.usage("--idle-endpoints is from 0 to " + MOST_IDLE_ENDPOINTS + ".");
    }
    if (window != null && test != null && test.kind != PerfTest.Kind.RATE && window != 1) {
      throw Failure.usage(test + " has one operation in flight. --window is for the rate tests.");
    }
  }

  private List<Plan> plans() {
    List<Plan> plans = new ArrayList<>();
    for (PerfTest each : test == null ? List.of(PerfTest.values()) : List.of(test)) {
      List<Long> usual = test == null ? each.tourSizes() : each.defaultSizes();
      for (long size : sizes.isEmpty() ? usual : sizes) {
        if (test != null || (each.kind != PerfTest.Kind.GROUP && each.refuse(size).isEmpty())) {
          int inFlight =
              each.kind == PerfTest.Kind.RATE
                  ? Objects.requireNonNullElse(window, Plan.usualWindow(size))
                  : 1;
          boolean batched = batch && (test != null || each.canBatch());
          plans.add(new Plan(each, size, inFlight, verify || test == null, blocking, batched));
        }
      }
    }
    for (String each : later) {
      String[] parts = each.split(":", 2);
      PerfTest next = PerfTest.named(parts[0]);
      if (!isCollective() || next.kind != PerfTest.Kind.GROUP || parts.length < 2) {
        throw Failure.usage("--then takes COLLECTIVE:SIZE, after a collective.");
      }
      plans.add(new Plan(next, Units.parseSize(parts[1]), 1, verify, blocking, false));
    }
    if (plans.isEmpty()) {
      throw Failure.usage("No test takes such sizes. The most is 1 GiB.");
    }
    return plans;
  }

  private Effort effort() {
    BooleanSupplier gate = null;
    if (paced) {
      Scanner lines = new Scanner(System.in, UTF_8);
      gate = () -> lines.hasNextLine() && !lines.nextLine().equals("next");
    }
    return new Effort(
        Objects.requireNonNullElse(iterations, 0L),
        Objects.requireNonNullElse(duration, test == null ? TOUR_DURATION : TEST_DURATION),
        warmUp == null && test == null ? TOUR_WARM_UP : warmUp,
        verify,
        gate);
  }

  private void serve(InetSocketAddress address) {
    try (Fabric fabric = flags.open()) {
      Listener listener = fabric.newWorker().listen(address);
      flags
          .err()
          .println(
              LocalPeer.LISTENING
                  + SocketAddresses.format(listener.address())
                  + " with "
                  + Run.describe(fabric.transport()));
      Responder.serve(listener);
    }
  }

  private void tour(Run run) {
    Loopback loopback = new Loopback(flags);
    List<String> failed = new ArrayList<>();
    for (Transport transport : loopback.all()) {
      try {
        run.locally(loopback.options(transport));
      } catch (RuntimeException failure) {
        flags.err().println("jfabric: " + transport.name() + ": " + Errors.describe(failure));
        failed.add(transport.name());
      }
    }
    if (!failed.isEmpty()) {
      throw Failure.running("The tour failed on " + String.join(" and ", failed) + ".");
    }
    if (!flags.json()) {
      flags
          .err()
          .println(
              "These are quick figures. For steady ones, name a test: jfabric perf tag-latency");
    }
  }

  static final class TestName implements ITypeConverter<PerfTest>, Iterable<String> {
    @Override
    public PerfTest convert(String text) throws Exception {
      return Flags.converter(PerfTest::named).convert(text);
    }

    @Override
    public Iterator<String> iterator() {
      return PerfTest.names().iterator();
    }
  }

  static final class Size implements ITypeConverter<Long> {
    @Override
    public Long convert(String text) throws Exception {
      return Flags.converter(Units::parseSize).convert(text);
    }
  }
}
