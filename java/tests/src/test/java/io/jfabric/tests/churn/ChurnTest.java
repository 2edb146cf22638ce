package io.jfabric.tests.churn;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;

/** A core server with clients that leave in every way, in the middle of every operation. */
class ChurnTest {
  private static final int CLIENTS = Integer.getInteger("jfabric.test.clients", 60);
  private static final int BATCH = Math.min(250, CLIENTS / 3);
  private static final int STOPPED_ONE_IN = 8;

  @Tag("allocator")
  @OnTransports(
      quick = {"ofi:tcp", "ofi:shm", "ucx:tcp"},
      seconds = 3600)
  void serverEndsFlatAndAHealthyClientSeesNoError(Rig rig) {
    Setup setup = rig.set(Option.LIVENESS_TIMEOUT, Suite.seconds(3)).setup();
    Launch fixedHeap = Launch.java().flags("-Xms48m", "-Xmx48m", "-XX:+AlwaysPreTouch");
    // Else rxm has a ring of 12 MiB, whose first lap looks like a leak.
    Jvm server = rig.newJvm(fixedHeap.env("FI_UNIVERSE_SIZE", "32"));
    InetSocketAddress address = server.call(() -> Server.start(setup));
    Healthy healthy = new Healthy(rig.worker().connect(address));

    List<Server.Usage> usage = new ArrayList<>();
    for (int batch = 0; batch * BATCH < CLIENTS; batch++) {
      int first = batch * BATCH;
      int count = BATCH;
      try (Jvm clients = rig.newJvm(Launch.java())) {
        healthy.workUntil(clients.start(() -> Clients.run(setup, address, first, count)));
        if (batch % STOPPED_ONE_IN == 1) {
          clients.process().stop();
          healthy.workUntil(server.start(Server::awaitIdle));
          clients.process().resume();
          healthy.workUntil(clients.start(Clients::awaitLosses));
        }
      }
      healthy.workUntil(server.start(Server::awaitIdle));
      usage.add(server.call(Server::usage));
    }

    Server.Usage warm = usage.get(usage.size() / 3);
    Server.Usage last = usage.get(usage.size() - 1);
    System.out.printf(
        "%s: %d clients, %d healthy exchanges; after a third %s, at the end %s%n",
        rig.transport(), last.clients(), healthy.exchanges, warm, last);
    assertThat(last.clients()).isGreaterThanOrEqualTo(CLIENTS);
    assertThat(last.residentBytes() - warm.residentBytes()).isLessThan(16 << 20);
    assertThat(last.heapBytes() - warm.heapBytes()).isLessThan(1 << 20);
    assertThat(last.descriptors()).isLessThanOrEqualTo(warm.descriptors() + 2);
    assertThat(last.mappings()).isLessThan(warm.mappings() + 64);
    assertThat(last.pending()).isEqualTo(warm.pending());
    assertThat(last.callbackFailures()).isZero();
  }

  /** Has the server echo through memory from its pool, where a late write would show. */
  private static final class Healthy {
    int exchanges;

    private final Endpoint server;
    private final Region question;
    private final Region answer;

    Healthy(Endpoint server) {
      this.server = server;
      question = server.worker().fabric().allocate(Server.LARGE);
      answer = server.worker().fabric().allocate(Server.LARGE);
    }

    void workUntil(CompletableFuture<?> end) {
      do {
        Request reply = server.worker().receive(answer, Match.tag(Server.ECHO).unlessLost(server));
        Pattern.fill(question, ++exchanges);
        server.sendActiveMessage(Server.ECHO, new byte[0], question).await();
        reply.await();
        Pattern.assertHolds(answer, exchanges);
        server.send(question.slice(0, 8), Server.SMALL).await();
        server.worker().waitForEvent(Duration.ofMillis(2));
      } while (!end.isDone());
      end.join();
      assertThat(server.isOpen()).isTrue();
    }
  }
}
