package io.jfabric.collectives.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.internal.data.Shape;
import org.jspecify.annotations.Nullable;

/** Why a collective fails: a rank, a sentence that names it, and what was thrown here. */
record Fault(int rank, String text, @Nullable Throwable cause) {
  static final String DISAGREES =
      "has called another collective, or named another root. Make the same calls on every rank.";

  private static final int LONGEST = 600;

  static Fault of(int rank, String predicate) {
    return new Fault(rank, "Rank " + rank + " " + predicate, null);
  }

  /** Of two ranks that disagree, both name the higher. */
  static Fault ofSizes(int one, long itsSize, int other, long otherSize) {
    return one < other
        ? ofSizes(other, otherSize, one, itsSize)
        : of(one, "passed %s bytes, and rank %s passed %s.".formatted(itsSize, other, otherSize));
  }

  static Fault thrown(int rank, Throwable cause) {
    if (cause instanceof Raised raised) {
      return raised.fault;
    }
    String why =
        cause instanceof Error || cause.getMessage() == null ? cause + "." : cause.getMessage();
    String remedy =
        cause instanceof OutOfMemoryError
            ? " Give its JVM more memory, or pass less at a time."
            : "";
    return new Fault(rank, "Rank " + rank + " has failed: " + why + remedy, cause);
  }

  static boolean isDisagreement(Throwable thrown) {
    return thrown instanceof GroupException
        && String.valueOf(thrown.getMessage()).contains(DISAGREES);
  }

  static Fault read(Frame frame) {
    String text = frame.length > 4 * LONGEST ? "" : new String(frame.payload(), UTF_8);
    return new Fault(frame.number, text.replaceAll("\\p{C}", " "), null);
  }

  /** What a step throws to fail its task with this fault. */
  RuntimeException raise() {
    return new Raised(this);
  }

  GroupException toException() {
    return new GroupException(text, cause, new int[] {rank});
  }

  Frame describe(Frame frame) {
    frame.number = rank;
    frame.outgoing =
        Shape.array(text.substring(0, Math.min(LONGEST, text.length())).getBytes(UTF_8));
    return frame;
  }

  private static final class Raised extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final transient Fault fault;

    Raised(Fault fault) {
      super(fault.text, null, false, false);
      this.fault = fault;
    }
  }
}
