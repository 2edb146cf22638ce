package io.jfabric.benchmarks.instructions;

import java.util.Optional;
import java.util.stream.Stream;

/** The methods of a {@link Side} that are counted. */
enum Call {
  RECEIVE("receive"),
  SUBMIT("submit"),
  POLL("poll"),
  /** It ends an operation, and is no part of its total. */
  IDLE_POLL("idlePoll");

  final String method;

  Call(String method) {
    this.method = method;
  }

  static Optional<Call> of(Code code) {
    String name = code.method();
    return Stream.of(values())
        .filter(call -> name.startsWith("Side") && name.endsWith("." + call.method))
        .findFirst();
  }
}
