package io.jfabric.benchmarks.blocks;

import io.jfabric.benchmarks.netty.Counts;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A block server, or with a port its client: {@code TRANSPORT small|mixed [PORT]}. For each count
 * on its input, the client's threads fetch so many MiB, and it prints the mean time of one.
 */
public final class BlockFetch {
  private static final int THREADS = 16;
  private static final long MIB = 1 << 20;

  /** In a shorter round, threads would mostly wait for the last one. */
  private static final long LEAST_BYTES = 1024 * MIB;

  private BlockFetch() {}

  /** Runs until its input ends. */
  public static void main(String[] arguments) throws Exception {
    Stack stack = arguments[0].equals("nio") ? new SocketStack() : new ServiceStack(arguments[0]);
    if (arguments.length == 2) {
      System.out.println("Listening on port " + stack.serve());
      Counts.serve(count -> 0);
      return;
    }
    AtomicLong left = new AtomicLong();
    List<Callable<Boolean>> clients = new ArrayList<>();
    for (int thread = 0; thread < THREADS; thread++) {
      Stack.Client client = stack.connect(Integer.parseInt(arguments[2]));
      Store store = new Store(arguments[1].equals("mixed"), thread);
      clients.add(
          () -> {
            while (left.get() > 0) {
              left.addAndGet(-client.fetch(store));
            }
            return true;
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try {
      Counts.serve(
          count -> {
            long wanted = Math.max(LEAST_BYTES, count * MIB);
            left.set(wanted);
            long start = System.nanoTime();
            for (Future<Boolean> client : threads.invokeAll(clients)) {
              client.get();
            }
            double nanosForAByte = (double) (System.nanoTime() - start) / (wanted - left.get());
            return Math.round(nanosForAByte * count * MIB);
          });
    } finally {
      threads.shutdownNow();
    }
  }
}
