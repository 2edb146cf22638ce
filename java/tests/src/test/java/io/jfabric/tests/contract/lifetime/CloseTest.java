package io.jfabric.tests.contract.lifetime;

import static io.jfabric.Request.State.CANCELLED;
import static io.jfabric.Request.State.DONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pair;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Self;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;

class CloseTest {
  private static final int LARGE = 1 << 20;

  private enum Part {
    REGION,
    ENDPOINT,
    WORKER,
    FABRIC
  }

  @OnTransports(together = true, seconds = 120)
  void everyRequestEndsOnceInEveryOrderOfClosing(Rig rig) {
    closeInEveryOrder(rig, false);
  }

  @OnTransports(together = true, seconds = 120)
  void everyRequestEndsOnceInEveryOrderOfClosingFromACallback(Rig rig) {
    closeInEveryOrder(rig, true);
  }

  @OnTransports
  void operationsCarryOnWhenTheirRegionsAreClosed(Rig rig) {
    Pair pair = rig.pair();
    Region source = pair.a().pattern(LARGE, 1);
    ByteBuffer landing = ByteBuffer.allocateDirect(LARGE);
    Region target = pair.b().fabric().register(landing);
    Request send = pair.a().endpoint().send(source, 1);
    Request receive = pair.b().worker().receive(target, Match.tag(1));

    source.close();
    target.close();
    pair.a().zeros(LARGE);
    pair.awaitAll(send, receive);

    assertThat(landing.clear()).isEqualTo(ByteBuffer.wrap(Pattern.bytes(LARGE, 1)));
    assertThat(pair.a().fabric().memoryStats().heldBytes()).isZero();
  }

  @OnTransports
  void closingAWorkerCancelsItsReceivesAndLeavesItsSiblingsWorking(Rig rig) {
    Fabric fabric = rig.newFabric();
    Pair pair = rig.pair(fabric.newWorker(), rig.worker());
    Worker closing = fabric.newWorker();
    Region buffer = fabric.allocate(8);
    Request receive = closing.receive(buffer, Match.tag(1));

    closing.close();

    assertThat(closing.isClosed()).isTrue();
    assertThat(receive.state()).isEqualTo(CANCELLED);
    assertThat(receive.isBufferHeld()).isFalse();
    assertThatThrownBy(receive::await).isInstanceOf(CancelledException.class);
    buffer.putLong(0, 1);
    pair.assertWorks();
  }

  @OnTransports
  void closingFabricsGivesBackTheirDescriptorsAndThreads(Rig rig) {
    rig.runIn(
        rig.sharedJvm(),
        there -> {
          useAndClose(there);
          // The JVM may take a few of its own meanwhile, but not one in every round.
          int rounds = 4;
          int descriptors = Self.descriptors() + rounds - 1;
          int threads = Self.threads() + rounds - 1;

          for (int round = 0; round < rounds; round++) {
            useAndClose(there);
          }

          Polling.until(
              () -> Self.descriptors() <= descriptors && Self.threads() <= threads,
              Suite.seconds(5));
          assertThat(Self.descriptors()).isLessThanOrEqualTo(descriptors);
          assertThat(Self.threads()).isLessThanOrEqualTo(threads);
        });
  }

  private static void useAndClose(Rig rig) {
    Pair pair = rig.pair();
    pair.assertWorks();
    pair.a().fabric().newEventLoop();
    pair.a().worker().waitForEvent(Duration.ofMillis(2));
    pair.a().fabric().close();
    pair.b().fabric().close();
  }

  private static void closeInEveryOrder(Rig rig, boolean fromCallback) {
    Worker far = rig.set(Option.CLOSE_TIMEOUT, Duration.ofMillis(2)).worker();
    Region farBuffer = far.fabric().allocate(2L * LARGE);
    long tag = 0;

    for (List<Part> order : orders(List.of(Part.values()))) {
      tag += 10;
      Pair pair = rig.pair(rig.newFabric().newWorker(), far);
      pair.assertWorks();
      Side near = pair.a();
      Region region = near.zeros(4L * LARGE);
      Match watching = Match.tag(tag).unlessLost(near.endpoint());
      far.receive(farBuffer.slice(0, LARGE), Match.tag(tag + 1).unlessLost(pair.b().endpoint()));
      pair.b().endpoint().send(farBuffer.slice(LARGE, LARGE), tag + 2);
      List<Request> requests =
          List.of(
              near.worker().receive(region.slice(0, 8), watching),
              near.worker().receive(region.slice(8, 8), Match.tag(tag)),
              near.worker().receive(region.slice(LARGE, LARGE), Match.tag(tag + 2)),
              near.endpoint().send(region.slice(16, 8), tag),
              near.endpoint().send(region.slice(2L * LARGE, LARGE), tag + 1),
              near.endpoint().send(region.slice(3L * LARGE, LARGE), tag + 3));
      List<Request> ended = new ArrayList<>();
      requests.forEach(request -> request.onComplete(ended::add));
      far.poll();

      Runnable closeAll = () -> order.forEach(part -> closeTwice(part, near, region));
      if (fromCallback) {
        FutureTask<Boolean> closing = new FutureTask<>(closeAll, true);
        near.endpoint().send(new byte[0], tag).onComplete(done -> closing.run());
        pair.pollUntil(closing::isDone);
        assertThat(closing).succeedsWithin(Duration.ZERO);
      } else {
        closeAll.run();
      }

      assertThat(ended).as("endings after %s", order).containsExactlyInAnyOrderElementsOf(requests);
      assertThat(requests).allMatch(Request::isFinished).noneMatch(Request::isBufferHeld);
      assertThat(requests.subList(0, 2)).noneMatch(request -> request.state() == DONE);
      assertThat(near.worker().isClosed()).isTrue();
      pair.pollUntil(() -> !pair.b().endpoint().isOpen());
      pair.b().listener().close();
      pair.close();
    }
  }

  private static void closeTwice(Part part, Side side, Region region) {
    Runnable close =
        switch (part) {
          case REGION -> region::close;
          case ENDPOINT -> side.endpoint()::close;
          case WORKER -> side.worker()::close;
          case FABRIC -> side.fabric()::close;
        };
    close.run();
    close.run();
  }

  private static List<List<Part>> orders(List<Part> parts) {
    if (parts.isEmpty()) {
      return List.of(List.of());
    }
    List<List<Part>> orders = new ArrayList<>();
    for (Part first : parts) {
      for (List<Part> rest : orders(parts.stream().filter(part -> part != first).toList())) {
        orders.add(Stream.concat(Stream.of(first), rest.stream()).toList());
      }
    }
    return orders;
  }
}
