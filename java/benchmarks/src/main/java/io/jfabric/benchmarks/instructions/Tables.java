package io.jfabric.benchmarks.instructions;

import io.jfabric.benchmarks.instructions.Operation.Step;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Prints an operation's instructions. */
final class Tables {
  private final Operation operation;

  Tables(Operation operation) {
    this.operation = operation;
  }

  void byPart() {
    heading();
    for (Part part : Part.values()) {
      row(part.label, step -> step.part() == part);
    }
    row("all", step -> true);
    row("calls", Step::isEntry);
  }

  void by(Function<Code, String> name) {
    for (Part part : Part.values()) {
      Map<String, List<Step>> groups =
          operation.steps().stream()
              .filter(step -> step.part() == part)
              .collect(Collectors.groupingBy(step -> name.apply(step.code())));
      System.out.printf("%n%s%n", part.label);
      heading();
      groups.entrySet().stream()
          .map(group -> Map.entry(group.getKey(), new Operation(group.getValue())))
          .sorted(Comparator.comparingLong(group -> -group.getValue().total()))
          .forEach(group -> new Tables(group.getValue()).row(group.getKey(), step -> true));
    }
  }

  /** Each run of instructions of one source line, with the frames that it was inlined into. */
  void inOrder() {
    List<Step> steps = operation.steps();
    for (int first = 0, end = 1; first < steps.size(); first = end++) {
      Step step = steps.get(first);
      while (end < steps.size() && steps.get(end).code().equals(step.code())) {
        end++;
      }
      System.out.printf(
          "%s%5s  %s%n",
          step.isEntry() ? "\n" : "", end - first, String.join(" > ", step.code().frames()));
    }
  }

  private static void heading() {
    System.out.println("  total receive  submit    poll  (idle)");
  }

  private void row(String name, Predicate<Step> which) {
    System.out.printf("%7s", operation.count(which.and(Step::counts)));
    for (Call call : Call.values()) {
      System.out.printf("%8s", operation.count(which.and(step -> step.call() == call)));
    }
    System.out.println("  " + name);
  }
}
