package io.jfabric.cli.perf;

import io.jfabric.Capability;
import io.jfabric.cli.shell.Failure;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** The tests of {@code jfabric perf}. */
enum PerfTest {
  TAG_LATENCY(Kind.ROUND_TRIP, Capability.TAG),
  AM_LATENCY(Kind.ROUND_TRIP, Capability.AM),
  STREAM_LATENCY(Kind.ROUND_TRIP, Capability.STREAM),
  PUT_LATENCY(Kind.ONE_OPERATION, Capability.RMA),
  GET_LATENCY(Kind.ONE_OPERATION, Capability.RMA),
  ATOMIC_LATENCY(Kind.ONE_OPERATION, Capability.ATOMIC),
  TAG_RATE(Kind.RATE, Capability.TAG),
  AM_RATE(Kind.RATE, Capability.AM),
  STREAM_RATE(Kind.RATE, Capability.STREAM),
  PUT_RATE(Kind.RATE, Capability.RMA),
  GET_RATE(Kind.RATE, Capability.RMA),
  MESSENGER_RATE(Kind.RATE, Capability.TAG),
  REGISTER(Kind.LOCAL, Capability.TAG),
  BCAST(Kind.GROUP, Capability.TAG),
  BARRIER(Kind.GROUP, Capability.TAG),
  ALLREDUCE(Kind.GROUP, Capability.TAG),
  REDUCE(Kind.GROUP, Capability.TAG),
  REDUCE_SCATTER(Kind.GROUP, Capability.TAG),
  ALLGATHER(Kind.GROUP, Capability.TAG),
  GATHER(Kind.GROUP, Capability.TAG),
  SCATTER(Kind.GROUP, Capability.TAG),
  ALL_TO_ALL(Kind.GROUP, Capability.TAG);

  /** What a test reports. */
  enum Kind {
    ROUND_TRIP,
    ONE_OPERATION,
    RATE,
    /** Needs no peer. */
    LOCAL,
    /** Needs a group, and so is not part of the tour. */
    GROUP
  }

  private static final long LARGEST = 1L << 30;

  final Kind kind;
  final Capability needs;

  PerfTest(Kind kind, Capability needs) {
    this.kind = kind;
    this.needs = needs;
  }

  static List<String> names() {
    return Arrays.stream(values()).map(PerfTest::toString).toList();
  }

  static PerfTest named(String name) {
    int index = names().indexOf(name.toLowerCase(Locale.ROOT).replace('_', '-'));
    if (index < 0) {
      throw new IllegalArgumentException(
          Text.quote(name) + " is not a test. Did you mean " + Text.nearest(name, names()) + "?");
    }
    return values()[index];
  }

  /** Sets one side up. Both sides call this at the same time, so it may talk to the other. */
  Exercise open(Link link, Plan plan) {
    return switch (this) {
      case TAG_LATENCY -> new PingPong(new TaggedMessages(link, plan));
      case AM_LATENCY -> new PingPong(new ActiveMessages(link, plan));
      case STREAM_LATENCY -> new PingPong(new StreamMessages(link, plan));
      case TAG_RATE -> new Flood(link, plan, new TaggedMessages(link, plan));
      case AM_RATE -> new Flood(link, plan, new ActiveMessages(link, plan));
      case STREAM_RATE -> new Flood(link, plan, new StreamMessages(link, plan));
      case PUT_LATENCY, PUT_RATE -> new Puts(link, plan);
      case GET_LATENCY, GET_RATE -> new Gets(link, plan);
      case MESSENGER_RATE -> new MessengerFlood(link, plan);
      case ATOMIC_LATENCY -> new FetchAdds(link, plan);
      default -> throw Failure.running("The " + this + " test has no peer.");
    };
  }

  boolean hasRoot() {
    return this == BCAST || this == REDUCE || this == GATHER || this == SCATTER;
  }

  boolean reduces() {
    return this == ALLREDUCE || this == REDUCE || this == REDUCE_SCATTER;
  }

  boolean canBatch() {
    return this == TAG_RATE || this == AM_RATE || this == PUT_RATE;
  }

  List<Long> defaultSizes() {
    return switch (kind) {
      case ROUND_TRIP, ONE_OPERATION -> List.of(8L);
      case RATE, GROUP -> this == BARRIER ? List.of(0L) : List.of(8L, 1L << 20);
      case LOCAL -> List.of(16L << 10);
    };
  }

  List<Long> tourSizes() {
    return switch (this) {
      case AM_RATE -> List.of(8L);
      case STREAM_RATE, PUT_RATE, GET_RATE, MESSENGER_RATE -> List.of(1L << 20);
      default -> defaultSizes();
    };
  }

  /** Why it cannot run at a size; empty if it can. */
  String refuse(long size) {
    if (this == ATOMIC_LATENCY && size != Integer.BYTES && size != Long.BYTES) {
      return this + " takes a size of 4 or 8, not " + size + ".";
    }
    if (reduces() && size % Float.BYTES != 0) {
      return this + " sums floats, so it takes a multiple of 4, not " + size + ".";
    }
    int least = kind != Kind.LOCAL && (needs == Capability.TAG || needs == Capability.AM) ? 0 : 1;
    return size >= least && size <= LARGEST
        ? ""
        : this + " takes sizes from " + least + " to 1 GiB, not " + Units.size(size) + ".";
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
