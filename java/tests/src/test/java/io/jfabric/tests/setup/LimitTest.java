package io.jfabric.tests.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.BackPressureException;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.WaitStrategy;
import io.jfabric.Worker;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.collectives.Layout;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** The rows of docs/limits.md that no test of their own subject covers. */
class LimitTest {
  private static final int MOST_PAYLOAD = 256 << 20;

  @OnTransports(once = true)
  void waitTakesOneToSixtyFourWorkers(Rig rig) {
    Fabric fabric = rig.own(rig.own(MemoryNetwork.create(1)).builder().open());
    List<Worker> workers = Stream.generate(fabric::newWorker).limit(65).toList();
    workers.get(63).wakeUp();

    assertThat(Worker.waitForAny(workers.subList(0, 64), Suite.patience())).isTrue();
    assertRefused(() -> Worker.waitForAny(workers, Duration.ZERO), "1 to 64 workers");
    assertRefused(() -> Worker.waitForAny(List.of(), Duration.ZERO), "1 to 64 workers");
  }

  @OnTransports(once = true)
  void fileOfOptionsHasAtMostAMebibyte(Rig rig) throws IOException {
    Path file = Files.writeString(rig.newFolder().resolve("options"), "#".repeat(1 << 20));
    assertThat(Fabric.builder().config(file).option(Option.WAIT)).isEqualTo(WaitStrategy.SLEEP);

    Files.writeString(file, "#".repeat((1 << 20) + 1));
    assertRefused(() -> Fabric.builder().config(file).option(Option.WAIT), "larger than 1 MiB");
  }

  @OnTransports(once = true)
  void messengerRefusesATypeOrAnEagerMessageThatIsTooLarge(Rig rig) {
    Duo duo = Duo.of(rig.set(MessengerOptions.EAGER_LIMIT, 100L));
    Region memory = Duo.zeros(duo.a(), 101);
    List<Long> lengths = new ArrayList<>();
    duo.b().onMessage(Messenger.MAX_TYPE, message -> lengths.add(message.length()));

    // The two types in between are those that jfabric's own layers send.
    for (int type : new int[] {-1, Messenger.MAX_TYPE + 3}) {
      assertRefused(() -> duo.toB().sendMessage(type, memory), "from 0 to 65279");
      assertRefused(() -> duo.toB().trySendMessage(type, memory, 0, 1), "from 0 to 65279");
      assertRefused(
          () -> duo.toB().request(type, memory, memory, Suite.patience()), "from 0 to 65279");
      assertRefused(() -> duo.b().onMessage(type, null), "from 0 to 65279");
    }
    assertRefused(
        () -> duo.toB().trySendMessage(Messenger.MAX_TYPE, memory, 0, 101), "up to 100 bytes");
    duo.until(() -> duo.toB().trySendMessage(Messenger.MAX_TYPE, memory, 0, 100));
    duo.await(duo.toB().flush());
    assertThat(lengths).containsExactly(100L);
  }

  @OnTransports(once = true)
  void messengerRefusesOptionsThatDoNotFitTogether(Rig rig) {
    rig.set(MessengerOptions.FRAGMENT_SIZE, 8192L).set(MessengerOptions.EAGER_LIMIT, 8193L);
    assertRefused(() -> Duo.open(rig, 1), "messenger.fragment-size must be at least");

    rig.set(MessengerOptions.EAGER_LIMIT, 8192L).set(MessengerOptions.WINDOW, 32_767L);
    assertRefused(() -> Duo.open(rig, 1), "messenger.window must be at least 32KiB");
  }

  @OnTransports(once = true)
  void groupRefusesTooManyRanksOrALongRack(Rig rig) {
    Messenger messenger = Duo.open(rig.set(GroupOptions.RACK, "é".repeat(128)), 1);

    assertRefused(() -> Group.join(messenger, 0, 65_537, "file:unused"), "1 to 65536");
    assertRefused(() -> Group.join(messenger, 0, 1, ""), "at most 255 bytes");
  }

  @OnTransports(once = true)
  void collectiveThatIsTooLargeIsRefusedAndTheGroupGoesOn(Rig rig) {
    Group group = rig.own(Group.join(Duo.open(rig, 1), 0, 1, ""));
    byte[] large = new byte[MOST_PAYLOAD + 1];

    assertRefused(() -> group.startBroadcast(Layout.of(large), 0, Algorithm.EAGER), "256 MiB");
    assertRefused(() -> group.startBroadcastParcel(large, List.of()), "256 MiB");
    assertThat(group.allgather(new byte[] {7})).containsExactly(new byte[] {7});
  }

  @OnTransports(once = true)
  void collectivesBeyondThoseThatRunAndWaitMeetBackPressure(Rig rig) {
    String rendezvous = "file:" + rig.newFolder().resolve("rendezvous");
    Messenger absent = Duo.open(rig, 1);
    Thread tester = Thread.currentThread();
    FutureTask<Group> joining =
        new FutureTask<>(
            () -> {
              Group group = Group.join(absent, 1, 2, rendezvous);
              absent.handOver(tester);
              return group;
            });
    Thread thread = new Thread(joining);
    absent.handOver(thread);
    thread.start();
    Group group = Group.join(Duo.open(rig, 1), 0, 2, rendezvous);
    Polling.until(joining::isDone);

    List<Collective> barriers = Stream.generate(group::startBarrier).limit(64 + 4096).toList();

    assertThat(barriers).noneMatch(Collective::isFinished);
    assertThatThrownBy(group::startBarrier).isInstanceOf(BackPressureException.class);
    group.abort();
  }

  private static void assertRefused(ThrowingCallable call, String words) {
    assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(words);
  }
}
