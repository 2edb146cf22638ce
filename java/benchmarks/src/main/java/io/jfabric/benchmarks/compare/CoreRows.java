package io.jfabric.benchmarks.compare;

import static io.jfabric.benchmarks.compare.Target.atLeast;
import static io.jfabric.benchmarks.compare.Target.atMost;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Every operation of the core, at every size, on every transport that is worth measuring. */
final class CoreRows {
  static final long SMALL = 8;
  static final long MEDIUM = 64 << 10;
  static final long LARGE = 1 << 20;
  static final List<Long> SIZES = List.of(SMALL, 4L << 10, MEDIUM, LARGE);
  static final String DEFAULT_TRANSPORT = "ofi:tcp";
  static final List<String> TRANSPORTS = List.of("ofi:tcp", "ucx:tcp", "ofi:shm", "ucx:shm");
  static final List<String> TESTS =
      List.of(
          "tag-latency",
          "tag-rate",
          "am-latency",
          "am-rate",
          "stream-latency",
          "stream-rate",
          "put-latency",
          "put-rate",
          "get-latency",
          "get-rate",
          "atomic-latency");

  static final String JUCX = "JUCX";

  private static final Target TCP_LATENCY =
      atMost(1.05).named("8-byte latency over the faster C's, TCP");
  private static final Target OFI_ONE_SIDED_LATENCY =
      atMost(1.25).named("8-byte put, get and atomic on `ofi:shm`, time over the faster C's");
  private static final Target SAME_CLOCK_LATENCY =
      atMost(1).named("8-byte get and atomic on `ucx:shm`, time over C's with the same clock");
  private static final Target TAIL =
      atMost(1.5).named("99th percentile over the faster C's, 8 bytes");

  // To be level is to be within 5%.
  private static final Target JUCX_LATENCY = atMost(1.05).named("latency over JUCX's, the rest");
  private static final Target JUCX_RATE = atLeast(0.95).named("rate over JUCX's, the rest");
  private static final Target JUCX_SHM_RATE =
      atLeast(2).named("8-byte rate over JUCX's, shared memory");

  private CoreRows() {}

  static List<Row> all() {
    return workloads().stream().map(CoreRows::row).toList();
  }

  /** In an order in which neighbours share their JVMs. */
  static List<Workload> workloads() {
    List<Workload> workloads = new ArrayList<>();
    for (String test : TESTS) {
      for (String transport : TRANSPORTS) {
        for (long size : test.startsWith("atomic") ? List.of(SMALL) : SIZES) {
          workloads.add(new Workload(test, transport, size));
        }
      }
    }
    return workloads;
  }

  private static Row row(Workload workload) {
    Duel duel =
        new Duel(workload.name(), workload, JfabricPerf.primed(workload, 4 << 10, Duration.ZERO));
    addC(duel, workload);
    if (workload.name().matches("(get|atomic)-latency/ucx:shm/8")) {
      duel.against("C, same clock", NativeTools::withSameClock, SAME_CLOCK_LATENCY);
    }
    // JUCX has no atomics.
    if (workload.isUcx() && !workload.test().startsWith("atomic")) {
      duel.against(JUCX, RoundRunner.rival("jucx", workload), targetBesideJucx(workload));
    }
    // The others have one kind of message, and nothing one-sided.
    if (workload.test().startsWith("tag")) {
      if (workload.isSharedMemory()) {
        duel.against("NIO, Unix socket", RoundRunner.rival("nio-unix", workload), null);
        duel.against("Aeron, IPC", RoundRunner.rival("aeron-ipc", workload), null);
      } else {
        duel.against("NIO", RoundRunner.rival("nio-tcp", workload), targetBesideSocket(workload));
        duel.against("Netty", RoundRunner.rival("netty", workload), null);
        duel.against("Aeron, UDP", RoundRunner.rival("aeron-udp", workload), null);
      }
    }
    return duel;
  }

  private static void addC(Duel duel, Workload workload) {
    Target target = targetBesideC(workload);
    // libfabric has neither active messages nor streams, so tagged messages are the yardstick.
    Workload its =
        workload.isUcx()
            ? workload
            : new Workload(
                workload.test().replaceFirst("^(am|stream)", "tag"),
                workload.transport(),
                workload.size());
    String label = its.equals(workload) ? "C" : "C, tagged";
    Target tail = target == null || workload.isRate() ? null : TAIL;
    duel.against(label, (lab, unused) -> NativeTools.likeJfabric(lab, its), target, tail)
        .orIfFaster(label + ", own defaults", (lab, unused) -> NativeTools.withDefaults(lab, its));
  }

  private static @Nullable Target targetBesideC(Workload workload) {
    if (workload.isRate()) {
      return rateBesideC(workload);
    }
    if (workload.size() != SMALL) {
      return null;
    }
    if (!workload.isSharedMemory()) {
      return TCP_LATENCY;
    }
    if (workload.isRoundTrip()) {
      return isStream(workload) ? KeyTargets.STREAM_LATENCY : KeyTargets.MESSAGE_LATENCY;
    }
    return workload.isUcx() ? KeyTargets.ONE_SIDED_LATENCY : OFI_ONE_SIDED_LATENCY;
  }

  private static @Nullable Target rateBesideC(Workload workload) {
    if (workload.size() == LARGE) {
      return KeyTargets.BANDWIDTH;
    }
    if (workload.size() == SMALL && workload.isSharedMemory()) {
      return KeyTargets.SMALL_RATE;
    }
    return workload.name().matches("(am|stream)-rate/ofi:shm/4K") ? KeyTargets.PAGE_RATE : null;
  }

  private static Target targetBesideJucx(Workload workload) {
    if (isStream(workload) && workload.size() >= MEDIUM) {
      return workload.isRate() ? KeyTargets.JUCX_STREAM_RATE : KeyTargets.JUCX_STREAM_LATENCY;
    }
    if (!workload.isRate()) {
      return JUCX_LATENCY;
    }
    return workload.size() == SMALL && workload.isSharedMemory() ? JUCX_SHM_RATE : JUCX_RATE;
  }

  private static @Nullable Target targetBesideSocket(Workload workload) {
    return workload.transport().equals(DEFAULT_TRANSPORT)
            && !workload.isRate()
            && (workload.size() == SMALL || workload.size() == MEDIUM)
        ? KeyTargets.SOCKET_LATENCY
        : null;
  }

  private static boolean isStream(Workload workload) {
    return workload.test().startsWith("stream");
  }
}
