package io.jfabric.benchmarks.compare;

import static io.jfabric.benchmarks.compare.Target.atLeast;
import static io.jfabric.benchmarks.compare.Target.atMost;

import java.util.List;

/** The targets that a change to the core answers to first. {@code --key} runs their rows. */
final class KeyTargets {
  static final Target INSTRUCTIONS =
      atMost(500).named("Java instructions for a receive, poll and send");
  static final Target MESSAGE_LATENCY =
      atMost(1.2).named("8-byte latency over the faster C's, shared memory: tags, active messages");
  static final Target STREAM_LATENCY =
      atMost(1.4).named("8-byte latency over the faster C's, shared memory: streams");
  static final Target SMALL_RATE =
      atLeast(0.8).named("8-byte rate over the faster C's, shared memory");
  static final Target ONE_SIDED_LATENCY =
      atMost(1).named("8-byte put, get and atomic on `ucx:shm`, time over the faster C's");
  static final Target PAGE_RATE =
      atLeast(0.8).named("4 KiB active messages and streams on `ofi:shm`, rate over C's tags");
  static final Target BANDWIDTH = atLeast(0.95).named("1 MiB rate over the faster C's");

  // To be level is to be within 5%.
  static final Target JUCX_STREAM_LATENCY =
      atMost(1.05).named("streams' latency over JUCX's, 64 KiB and 1 MiB");
  static final Target JUCX_STREAM_RATE =
      atLeast(0.95).named("streams' rate over JUCX's, 64 KiB and 1 MiB");

  static final Target SOCKET_LATENCY =
      atMost(1.25).named("latency of `ofi:tcp` over a plain NIO socket's, 8 B and 64 KiB");
  static final Target IDLE_WORKER = atMost(4).named("an idle worker on `ofi:tcp`, in MiB");

  /** In the order of the summary. */
  static final List<Target> ALL =
      List.of(
          INSTRUCTIONS,
          MESSAGE_LATENCY,
          STREAM_LATENCY,
          SMALL_RATE,
          ONE_SIDED_LATENCY,
          PAGE_RATE,
          BANDWIDTH,
          JUCX_STREAM_LATENCY,
          JUCX_STREAM_RATE,
          SOCKET_LATENCY,
          IDLE_WORKER,
          Verdict.NO_ALLOCATION);

  private KeyTargets() {}
}
