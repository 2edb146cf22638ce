package io.jfabric.benchmarks.instructions;

import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Worker;
import java.io.IOException;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Counts the instructions of an operation between two workers. One thread drives both, so nothing
 * waits, and the count is the same on a busy machine.
 */
@Command(
    name = "ci/instructions",
    description = "Counts the instructions of one operation in compiled code, by part.",
    showDefaultValues = true)
public final class Instructions implements Callable<Integer> {
  /** The compiler blocks, so that it inlines alike in each run. G1 has the dearer barriers. */
  private static final List<String> JVM_FLAGS =
      List.of(
          "--enable-native-access=ALL-UNNAMED",
          "-Xbatch",
          "-XX:+UseG1GC",
          "-XX:+UnlockDiagnosticVMOptions",
          "-XX:+DebugNonSafepoints",
          "-XX:CompileCommand=quiet",
          "-XX:CompileCommand=dontinline," + Side.class.getName() + "*::operate");

  /** More than the 15,000 calls after which HotSpot hands a method to C2. */
  private static final int WARM_ROUND = 20_000;

  private static final int MOST_WARM_ROUNDS = 30;
  private static final int STEPPED = 64;
  private static final int MOST_TRIES = 5;
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  @Parameters(index = "0", arity = "0..1", paramLabel = "TRANSPORT", description = "A transport.")
  private String transport = "ucx:shm";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "TEST",
      description = "tag, am, stream, put (with its flush), get or atomic.")
  private Test test = Test.TAG;

  @Option(names = "--size", paramLabel = "BYTES", description = "The size of the data.")
  private int size = Long.BYTES;

  @Option(
      names = "--by",
      paramLabel = "VIEW",
      split = ",",
      description = "Also by compiled 'method', 'inlined' method, source 'line', or in 'order'.")
  private List<View> views = new ArrayList<>();

  @Option(names = "-J", paramLabel = "FLAG", description = "A flag for the measured JVM.")
  private List<String> jvmFlags = new ArrayList<>();

  @Option(names = "--here", hidden = true)
  private boolean here;

  @Option(names = "--help", usageHelp = true, description = "Shows this.")
  @SuppressWarnings("unused")
  private boolean help;

  private final List<String> arguments;

  private enum Test {
    TAG,
    AM,
    STREAM,
    PUT,
    GET,
    ATOMIC
  }

  private enum View {
    METHOD,
    INLINED,
    LINE,
    ORDER
  }

  private Instructions(List<String> arguments) {
    this.arguments = arguments;
  }

  /** Runs the command, from the root of the checkout. */
  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new Instructions(List.of(arguments)))
            .setCaseInsensitiveEnumValuesAllowed(true)
            .execute(arguments));
  }

  @Override
  public Integer call() throws IOException {
    if (!here) {
      return inMeasuredJvm();
    }
    Stepper.load();
    String device = transport.endsWith(":shm") ? "" : "lo";
    try (Fabric fabric = Fabric.builder().transport(transport).device(device).open()) {
      Worker one = fabric.newWorker();
      Worker two = fabric.newWorker();
      List<Endpoint> ends = connect(one, two);
      report(measure(side(ends.get(0), ends.get(1)), side(ends.get(1), ends.get(0))));
      ends.forEach(Endpoint::abort);
    }
    return 0;
  }

  private int inMeasuredJvm() throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(JVM_FLAGS);
    for (Call call : Call.values()) {
      command.add("-XX:CompileCommand=dontinline," + Side.class.getName() + "*::" + call.method);
    }
    command.addAll(jvmFlags);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), getClass().getName()));
    command.add("--here");
    command.addAll(arguments);
    Process measured = new ProcessBuilder(command).inheritIO().start();
    Runtime.getRuntime().addShutdownHook(new Thread(measured::destroy));
    return measured.onExit().join().exitValue();
  }

  private static List<Endpoint> connect(Worker one, Worker two) throws IOException {
    try (Listener listener =
        two.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
      Endpoint near = one.connect(listener.address());
      Endpoint far = null;
      long start = System.nanoTime();
      while (far == null || !Side.isDone(near.connected())) {
        if (System.nanoTime() - start > PATIENCE.toNanos()) {
          throw new IOException("The two workers did not connect.");
        }
        one.poll();
        two.poll();
        far = far == null ? listener.tryAccept() : far;
      }
      return List.of(near, far);
    }
  }

  private Side side(Endpoint own, Endpoint other) {
    return switch (test) {
      case TAG -> new Side.Tags(own, size);
      case AM -> new Side.ActiveMessages(own, size);
      case STREAM -> new Side.Stream(own, size);
      case PUT -> new Side.Puts(own, other, size);
      case GET -> new Side.Gets(own, other, size);
      case ATOMIC -> new Side.FetchAdds(own, other);
    };
  }

  /** Stepping is slow, which can fire a timer whose branch the compiler had left out. */
  private static List<Operation> measure(Side one, Side two) throws IOException {
    for (int tried = 0; tried < MOST_TRIES; tried++) {
      warmUp(one, two);
      Stepper.start();
      run(one, two, STEPPED);
      long[] words = Objects.requireNonNull(Stepper.stop(), "There were too many instructions.");
      List<Operation> operations = Operation.split(words);
      if (operations.size() == STEPPED
          && operations.stream().filter(Operation::isCompiled).count() > STEPPED * 3 / 4) {
        return operations.stream().filter(Operation::isCompiled).toList();
      }
    }
    throw new IOException("The code did not stay compiled.");
  }

  /** Until a whole round compiles nothing, when whatever each operation runs is C2's. */
  private static void warmUp(Side one, Side two) throws IOException {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    for (int round = 0; round < MOST_WARM_ROUNDS; round++) {
      long before = compiler.getTotalCompilationTime();
      run(one, two, WARM_ROUND);
      if (round > 1 && compiler.getTotalCompilationTime() == before) {
        return;
      }
    }
    throw new IOException("The compiler did not come to rest.");
  }

  private static void run(Side one, Side two, int operations) {
    for (int done = 0; done < operations; done += 2) {
      one.operate(two);
      two.operate(one);
    }
  }

  private void report(List<Operation> operations) {
    List<Operation> sorted =
        operations.stream().sorted(Comparator.comparingLong(Operation::total)).toList();
    System.out.printf(
        "%s on %s, %s bytes, Java %s: the median of %s operations, of %s to %s instructions%n",
        test,
        transport,
        size,
        Runtime.version().feature(),
        sorted.size(),
        sorted.get(0).total(),
        sorted.get(sorted.size() - 1).total());
    Tables tables = new Tables(sorted.get(sorted.size() / 2));
    tables.byPart();
    System.out.printf(
        Locale.ROOT,
        "Mean: %.0f, of which Java %.0f%n",
        sorted.stream().mapToLong(Operation::total).average().orElseThrow(),
        sorted.stream().mapToLong(each -> each.total(Part.JAVA)).average().orElseThrow());
    for (View view : views) {
      switch (view) {
        case METHOD -> tables.by(Code::method);
        case INLINED -> tables.by(Code::inlinedMethod);
        case LINE -> tables.by(Code::line);
        case ORDER -> tables.inOrder();
      }
    }
  }
}
