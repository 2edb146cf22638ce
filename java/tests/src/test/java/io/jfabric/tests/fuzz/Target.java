package io.jfabric.tests.fuzz;

import java.io.IOException;
import java.util.List;

/** A parser, and what must hold whatever it is given. One thread uses it. */
public interface Target extends AutoCloseable {
  /** Sound inputs, from which damaged ones are made. */
  List<byte[]> samples();

  /** Input that is damaged all over, for a target whose samples mostly survive a few edits. */
  default List<byte[]> wrecks() {
    return List.of();
  }

  /** Feeds one input. It returns false for a proper refusal, and throws on a fault. */
  boolean accepts(byte[] input) throws Exception;

  /** How many damaged inputs a quick run tries. */
  default int rounds() {
    return 3000;
  }

  /** Whether the product may log this exception, as its way to refuse. */
  default boolean mayLog(Throwable thrown) {
    return false;
  }

  @Override
  default void close() throws IOException {}
}
