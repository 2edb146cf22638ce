package io.jfabric.benchmarks.growth;

import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Request;
import io.jfabric.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/**
 * The resident memory that each further worker adds: {@code TRANSPORT DEVICE}. Each has sent one
 * message, since the libraries allocate on first use.
 */
public final class IdleWorkers {
  private static final int WORKERS = 32;
  private static final long TAG = 1;

  private IdleWorkers() {}

  /** Prints the MiB of one worker. */
  public static void main(String[] arguments) throws IOException {
    try (Fabric fabric = Fabric.builder().transport(arguments[0]).device(arguments[1]).open()) {
      Worker server = fabric.newWorker();
      Listener listener = server.listen("127.0.0.1:0");
      long before = residentKib();
      for (int opened = 0; opened < WORKERS; opened++) {
        Worker worker = fabric.newWorker();
        Request received = server.receive(new byte[Long.BYTES], Match.tag(TAG));
        Request sent = worker.connect(listener.address()).send(new byte[Long.BYTES], TAG);
        listener.accept();
        while (!received.isFinished() || !sent.isFinished()) {
          worker.poll();
          server.poll();
        }
        received.await();
      }
      System.out.printf(Locale.ROOT, "MiB %f%n", (residentKib() - before) / 1024.0 / WORKERS);
    }
  }

  private static long residentKib() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("VmRSS:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }
}
