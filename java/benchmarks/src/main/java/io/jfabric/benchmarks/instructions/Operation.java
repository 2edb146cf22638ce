package io.jfabric.benchmarks.instructions;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** The instructions of one operation, in the order in which they ran. */
record Operation(List<Step> steps) {
  /**
   * One instruction.
   *
   * @param isEntry whether it is the first of its call
   */
  record Step(Call call, boolean isEntry, Part part, Code code) {
    boolean counts() {
      return call != Call.IDLE_POLL;
    }
  }

  /** Splits what {@link Stepper#stop} gave, and drops what ran between the calls. */
  static List<Operation> split(long[] words) throws IOException {
    Map<Long, Code> codes =
        Code.at(
            IntStream.range(0, words.length / 2)
                .mapToLong(at -> words[2 * at])
                .distinct()
                .toArray());
    List<Operation> operations = new ArrayList<>();
    List<Step> steps = new ArrayList<>();
    for (int at = 0; at < words.length; ) {
      Call call = Call.of(Objects.requireNonNull(codes.get(words[at]))).orElse(null);
      if (call == null) {
        at += 2;
        continue;
      }
      Part part = Part.JAVA;
      // The return pops the stack above where it stood at the entry.
      for (int entry = at; at < words.length && words[at + 1] <= words[entry + 1]; at += 2) {
        Code code = Objects.requireNonNull(codes.get(words[at]));
        part = part.next(code.kind());
        steps.add(new Step(call, at == entry, part, code));
      }
      if (call == Call.IDLE_POLL) {
        operations.add(new Operation(steps));
        steps = new ArrayList<>();
      }
    }
    return operations;
  }

  long count(Predicate<Step> which) {
    return steps.stream().filter(which).count();
  }

  long total() {
    return count(Step::counts);
  }

  long total(Part part) {
    return count(step -> step.counts() && step.part() == part);
  }

  boolean isCompiled() {
    return count(step -> step.code().kind() == Code.Kind.INTERPRETER) == 0;
  }
}
