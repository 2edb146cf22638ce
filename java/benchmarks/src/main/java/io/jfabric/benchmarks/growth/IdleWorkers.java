package io.jfabric.benchmarks.growth;

import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Match;
import io.jfabric.Request;
import io.jfabric.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * The resident memory that each further worker adds: {@code TRANSPORT DEVICE}. The libraries
 * allocate on first use, so it is taken again when each has sent one message to a server.
 */
public final class IdleWorkers {
  private static final int WORKERS = 32;
  private static final long TAG = 1;

  private IdleWorkers() {}

  /** Prints both figures, in MiB. */
  public static void main(String[] arguments) throws IOException {
    try (Fabric fabric = Fabric.builder().transport(arguments[0]).device(arguments[1]).open()) {
      Worker server = fabric.newWorker();
      Listener listener = server.listen("127.0.0.1:0");
      long before = residentKib();
      List<Worker> workers = Stream.generate(fabric::newWorker).limit(WORKERS).toList();
      print("new", before);
      for (Worker worker : workers) {
        Request received = server.receive(new byte[Long.BYTES], Match.tag(TAG));
        Request sent = worker.connect(listener.address()).send(new byte[Long.BYTES], TAG);
        listener.accept();
        while (!received.isFinished() || !sent.isFinished()) {
          worker.poll();
          server.poll();
        }
        received.await();
      }
      print("used", before);
    }
  }

  private static void print(String state, long before) throws IOException {
    System.out.printf(Locale.ROOT, "%s %f%n", state, (residentKib() - before) / 1024.0 / WORKERS);
  }

  private static long residentKib() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("VmRSS:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }
}
