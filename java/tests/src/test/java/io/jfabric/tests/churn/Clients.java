package io.jfabric.tests.churn;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Atomic;
import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Slice;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/** The clients of one JVM, one after another. The last few stay, to be killed or stopped. */
final class Clients {
  private static final int STAYING = 4;
  private static final List<Clients> STAYED = new ArrayList<>();

  private final Worker worker;
  private final Endpoint server;
  private final Region memory;
  private @Nullable RemoteRegion remote;

  private Clients(Worker worker, InetSocketAddress address, Region memory) {
    this.worker = worker;
    this.memory = memory;
    server = worker.connect(address);
  }

  static boolean run(Setup setup, InetSocketAddress address, int first, int count) {
    Fabric fabric = setup.open();
    Random random = new Random(first);
    Region memory = Pattern.fill(fabric.allocate(5L * Server.LARGE), 1);
    Worker worker = fabric.newWorker();
    for (int index = 0; index < count; index++) {
      Clients client = new Clients(worker, address, memory);
      client.start(Server.FIRST_TAG + first + index, random);
      if (index >= count - STAYING) {
        STAYED.add(client);
        worker = fabric.newWorker();
      } else if (random.nextInt(16) == 0) {
        worker.close();
        worker = fabric.newWorker();
      } else {
        client.leave(random);
      }
    }
    return true;
  }

  /** After a stop: writes to what was granted, as long as that seems possible. */
  static boolean awaitLosses() {
    STAYED.forEach(Clients::write);
    for (Clients client : STAYED) {
      Polling.until(() -> !client.server.isOpen(), client.worker);
    }
    return true;
  }

  private void start(long tag, Random random) {
    boolean fetches = random.nextBoolean();
    worker.onActiveMessage(
        Server.GRANT, grant -> remote = server.remoteRegion(grant.payload().toByteArray()));
    worker.onActiveMessage(
        Server.BULK,
        bulk -> {
          if (fetches) {
            bulk.receive(part(1));
          }
        });
    byte[] hello = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putLong(tag).array();
    server.sendActiveMessage(Server.HELLO, new byte[0], hello);
    Stopwatch watch = new Stopwatch();
    while (remote == null) {
      assertThat(server.isOpen()).as(server::describe).isTrue();
      assertThat(watch.elapsed()).as(worker::describe).isLessThan(Suite.patience());
      worker.waitForEvent(Duration.ofMillis(10));
    }

    write();
    server.get(part(2), remote, 0);
    server.atomicLong(Atomic.FETCH_ADD, remote, 0, 1);
    server.send(memory.slice(0, 8), Server.SMALL);
    server.sendActiveMessage(Server.BULK, new byte[0], part(0));
    server.stream().send(part(0));
    server.send(part(0), tag);
    if (random.nextBoolean()) {
      server.stream().receiveAll(part(3));
      worker.receive(part(4), Match.tag(tag).unlessLost(server));
    }
    for (int polls = random.nextInt(1 << random.nextInt(10)); polls > 0; polls--) {
      worker.poll();
    }
  }

  private void write() {
    server.put(part(0), Objects.requireNonNull(remote), 0);
  }

  private void leave(Random random) {
    switch (random.nextInt(5)) {
      case 0 -> server.startClose(Duration.ofMillis(random.nextInt(5)));
      case 1 -> server.sendActiveMessage(Server.THROW_ME_OUT, new byte[0], new byte[0]);
      case 2 -> server.sendActiveMessage(Server.THROW_ME_OUT, new byte[0], new byte[1]);
      default -> server.abort();
    }
    Stopwatch watch = new Stopwatch();
    while (worker.stats().endpoints() > 0) {
      assertThat(watch.elapsed()).as(worker::describe).isLessThan(Suite.patience());
      worker.waitForEvent(Duration.ofMillis(10));
    }
    server.close();
  }

  private Slice part(int index) {
    return memory.slice((long) index * Server.LARGE, Server.LARGE);
  }
}
