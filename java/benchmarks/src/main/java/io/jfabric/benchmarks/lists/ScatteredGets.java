package io.jfabric.benchmarks.lists;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.TransferList;
import io.jfabric.Worker;
import io.jfabric.benchmarks.netty.Counts;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * The owner of a table, or with a port its reader: {@code TRANSPORT RANGES SIZE [MODE PORT]}. The
 * reader gets every other block into shuffled places, so no two ranges are neighbours on either
 * side. After each round it checks and clears every byte, while no clock runs.
 */
public final class ScatteredGets {
  /** Longer than the reader's check, so that the owner is awake when a round starts. */
  private static final Duration SPIN = Duration.ofMillis(5);

  private static final int LONGEST_GRANT = 4096;

  private final Endpoint owner;
  private final int size;
  private final Region local;
  private final ByteBuffer view;
  private final int[] places;
  private final TransferList list;
  private final Request[] requests;
  private final RemoteRegion table;

  /** How the ranges are asked for. */
  public enum Mode {
    /** As one list. */
    LIST,
    /** A get for each, all submitted before the first wait. */
    SINGLE
  }

  private ScatteredGets(Endpoint owner, int ranges, int size) {
    this.owner = owner;
    this.size = size;
    Worker worker = owner.worker();
    local = worker.fabric().allocate(2L * ranges * size);
    view = local.asByteBuffer();
    List<Integer> shuffled = new ArrayList<>();
    for (int range = 0; range < ranges; range++) {
      shuffled.add(2 * range * size);
    }
    Collections.shuffle(shuffled, new Random(0));
    places = shuffled.stream().mapToInt(Integer::intValue).toArray();
    TransferList.Builder builder = TransferList.builder();
    for (int range = 0; range < ranges; range++) {
      builder.add(local.slice(places[range], size), 2L * range * size);
    }
    list = builder.build();
    requests = new Request[ranges];
    Arrays.setAll(requests, unused -> worker.newRequest());
    byte[] grant = new byte[LONGEST_GRANT];
    int length = (int) worker.receive(grant, Match.tag(0)).await().length();
    table = owner.remoteRegion(Arrays.copyOf(grant, length));
  }

  /** Runs until its input ends. */
  public static void main(String[] arguments) throws Exception {
    String transport = arguments[0];
    int ranges = Integer.parseInt(arguments[1]);
    int size = Integer.parseInt(arguments[2]);
    Fabric fabric =
        Fabric.builder()
            .transport(transport)
            .device(transport.endsWith(":shm") ? "" : "lo")
            .set(Option.WAIT_SPIN_TIME, SPIN)
            .open();
    if (arguments.length == 3) {
      Thread server = new Thread(() -> own(fabric.newWorker(), ranges, size), "owner");
      server.setDaemon(true);
      server.start();
      Counts.serve(count -> 0);
    } else {
      Mode mode = Mode.valueOf(arguments[3]);
      try (Endpoint owner = fabric.newWorker().connect("127.0.0.1:" + arguments[4])) {
        ScatteredGets reader = new ScatteredGets(owner, ranges, size);
        Counts.serve(count -> reader.read(mode, count));
      }
    }
  }

  private static void own(Worker worker, int ranges, int size) {
    Listener listener = worker.listen("127.0.0.1:0");
    System.out.println("Listening on port " + listener.address().getPort());
    Endpoint reader = listener.accept();
    Region memory = worker.fabric().allocate(2L * ranges * size);
    for (long offset = 0; offset < memory.length(); offset += Long.BYTES) {
      memory.putLong(offset, wordAt(offset));
    }
    reader.send(memory.grant(reader, Access.READ).toBytes(), 0).await();
    while (reader.isOpen()) {
      worker.waitForEvent(Duration.ofSeconds(1));
    }
  }

  private static long wordAt(long offset) {
    return (offset + 1) * 0x9e3779b97f4a7c15L;
  }

  private long read(Mode mode, long count) {
    long nanos = 0;
    for (long left = count; left > 0; left--) {
      long start = System.nanoTime();
      if (mode == Mode.LIST) {
        require(owner.tryGet(requests[0], list, table));
        requests[0].await();
      } else {
        readOneByOne();
      }
      nanos += System.nanoTime() - start;
      for (int range = 0; range < places.length; range++) {
        checkAndClear(range);
      }
    }
    return nanos;
  }

  private void readOneByOne() {
    for (int range = 0; range < places.length; range++) {
      long offset = 2L * range * size;
      require(owner.tryGet(requests[range], local, places[range], size, table, offset));
    }
    for (Request request : requests) {
      request.await();
    }
  }

  private void checkAndClear(int range) {
    long wrong = 0;
    for (int at = 0; at < size; at += Long.BYTES) {
      wrong |= view.getLong(places[range] + at) ^ wordAt(2L * range * size + at);
      view.putLong(places[range] + at, 0);
    }
    if (wrong != 0) {
      throw new IllegalStateException("Range " + range + " has wrong bytes.");
    }
  }

  private static void require(boolean admitted) {
    if (!admitted) {
      throw new IllegalStateException("The worker refused a get. Use fewer ranges.");
    }
  }
}
