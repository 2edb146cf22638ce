package io.jfabric.benchmarks.compare;

import io.jfabric.cli.shell.Flags;
import io.jfabric.internal.text.Units;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The program behind {@code ci/bench}. */
@Command(
    name = "ci/bench",
    description = "Runs jfabric beside C, JUCX, NIO, Netty, Aeron and Open MPI.",
    mixinStandardHelpOptions = true,
    showDefaultValues = true,
    sortOptions = false)
public final class Bench implements Callable<Integer> {
  @Parameters(paramLabel = "FILTER", description = "Runs the rows in whose names one is found.")
  private List<Pattern> filters = new ArrayList<>();

  @Option(names = "--key", description = "As --targets, but only the rows with a key target.")
  private boolean key;

  @Option(names = "--targets", description = "Leaves out the rows and rivals with no target.")
  private boolean targets;

  @Option(names = "--core", description = "Only the core's operations, start and growth.")
  private boolean core;

  @Option(names = "--resume", description = "Leaves out the rows that the results already hold.")
  private boolean resume;

  @Option(names = "--list", description = "Names the rows, and runs none.")
  private boolean list;

  @Option(names = "--samples", description = "Timed rounds of each contestant, at least.")
  private int samples = 7;

  @Option(names = "--sample-time", description = "The length of each, such as 500ms.")
  private Duration sampleTime = Duration.ofMillis(60);

  @Option(names = "--cpus", split = ",", description = "The two to use; by default the last two.")
  private List<Integer> cpus = new ArrayList<>();

  @Option(names = "--results", description = "The file to which each row adds a line of JSON.")
  private Path results = Path.of("target/bench.jsonl");

  @Option(names = "--check", description = "Fails if a target is missed.")
  private boolean check;

  @Option(names = "--profile", description = "Runs perf on the rows that miss a target of speed.")
  private boolean profile;

  @Option(names = "--smoke", description = "Only sees that each row works, and stores nothing.")
  private boolean smoke;

  @Option(names = "--publish", description = "Runs nothing, and puts the results into the manual.")
  private boolean publish;

  @Option(names = "--twins", hidden = true)
  private Path twins = Path.of("java/benchmarks/target/twins");

  private Bench() {}

  /** Exits with 1 if a row did not run. */
  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new Bench())
            .registerConverter(Duration.class, Flags.converter(Units::parseDuration))
            .execute(arguments));
  }

  @Override
  public Integer call() {
    try {
      if (publish) {
        Pages.publish(Path.of("."), results);
        System.out.println("Written to README.md, docs/performance.md and " + Pages.FOLDER + ".");
        return 0;
      }
      return measure();
    } catch (IOException failed) {
      System.err.println(failed.getMessage());
      return CommandLine.ExitCode.SOFTWARE;
    }
  }

  private int measure() throws IOException {
    List<Row> rows =
        (core ? Rows.core() : Rows.all())
            .stream()
                .filter(this::isSelected)
                .flatMap(row -> targets || key ? row.targetsOnly().stream() : Stream.of(row))
                .toList();
    List<Integer> pair = cpus.isEmpty() ? Conditions.lastTwoCpus() : cpus;
    if (rows.isEmpty() || pair.size() != 2 || samples < 1) {
      System.err.println(
          rows.isEmpty()
              ? "No row matches. 'ci/bench --list' names them."
              : "It takes two processors, and at least one sample.");
      return CommandLine.ExitCode.USAGE;
    }
    Map<String, Outcome> earlier = resume && !smoke ? Results.read(results) : Map.of();
    List<Row> due = missing(rows, earlier);
    if (list) {
      due.forEach(row -> System.out.println(row.name()));
      return 0;
    }
    Twins.build(twins);
    Report report = new Report(!smoke);
    long start = System.nanoTime();
    try (Pool pool = new Pool()) {
      Lab lab =
          new Lab(
              smoke ? 1 : samples,
              sampleTime,
              pair,
              smoke,
              profile && !smoke,
              twins,
              new LibrarySettings(),
              pool);
      Conditions conditions = Conditions.of(lab);
      System.out.print(
          "On " + conditions.machine() + ".\nFigures are the median turn of at least ");
      System.out.print(conditions.rounds() + ", with the range between the quartiles.\n\n");
      System.out.print(Report.HEADING);
      for (Row row : rows) {
        Outcome outcome = earlier.get(row.name());
        if (outcome == null || due.contains(row)) {
          outcome = run(due.subList(due.indexOf(row), due.size()), lab, conditions);
        }
        System.out.print(report.add(outcome));
      }
    }
    long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
    System.out.println("\n" + report.summary() + " The run took " + seconds + " s.");
    return report.exitCode(check);
  }

  /** The rows that earlier runs left out, failed at, or measured beside fewer rivals. */
  static List<Row> missing(List<Row> rows, Map<String, Outcome> earlier) {
    return rows.stream()
        .filter(
            row -> {
              Outcome outcome = earlier.get(row.name());
              return outcome == null || !outcome.isWhole() || !row.isCoveredBy(outcome.findings());
            })
        .toList();
  }

  /** Runs the first of the rows that remain. */
  private Outcome run(List<Row> remaining, Lab lab, Conditions conditions) throws IOException {
    Row row = remaining.get(0);
    long start = System.nanoTime();
    lab.pool().advanceTo(remaining);
    List<Finding> findings = List.of();
    try {
      findings = row.run(lab);
    } catch (IOException | RuntimeException failed) {
      // One row must not cost a long run its others.
      System.err.println(row.name() + ": " + failed);
    }
    double seconds = Math.round((System.nanoTime() - start) / 1e8) / 10.0;
    Outcome outcome = new Outcome(Outcome.VERSION, row.name(), conditions, seconds, findings);
    if (!smoke) {
      Results.append(results, outcome);
    }
    return outcome;
  }

  private boolean isSelected(Row row) {
    return (!key || row.isKey())
        && (filters.isEmpty()
            || filters.stream().anyMatch(each -> each.matcher(row.name()).find()));
  }
}
