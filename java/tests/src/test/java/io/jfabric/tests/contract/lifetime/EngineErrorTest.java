package io.jfabric.tests.contract.lifetime;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.CancelledException;
import io.jfabric.Endpoint;
import io.jfabric.EventLoop;
import io.jfabric.Match;
import io.jfabric.PeerLostException;
import io.jfabric.Request;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Logger;

class EngineErrorTest {
  @OnTransports(once = true)
  void errorInsideTheEngineFailsEveryWaiterOnBothSides(Rig rig) {
    rig.runIn(rig.newJvm(Launch.java()), EngineErrorTest::runOutOfMemory);
  }

  private static void runOutOfMemory(Rig rig) {
    EventLoop loop = rig.own(rig.newFabric().newEventLoop());
    InetSocketAddress address = loop.call(own -> own.listen(Rig.ANY_PORT).address()).join();
    Endpoint toLoop = rig.worker().connect(address);
    CompletableFuture<?> there = loop.submit(own -> own.receive(new byte[8], Match.tag(1)));
    Request here = rig.worker().receive(new byte[8], Match.tag(1).unlessLost(toLoop));
    // The engine logs a message without a handler, from the middle of a poll.
    Logger log = Logger.getLogger("io.jfabric");
    log.setFilter(
        record -> {
          log.setFilter(null);
          throw new OutOfMemoryError("on cue");
        });

    toLoop.sendActiveMessage(1, new byte[0], new byte[0]);

    assertThatThrownBy(here::await).isInstanceOf(PeerLostException.class);
    assertThatThrownBy(there::join)
        .hasCauseInstanceOf(CancelledException.class)
        .hasRootCauseInstanceOf(OutOfMemoryError.class)
        .hasMessageContaining("on cue");
    log.setFilter(null);
  }
}
