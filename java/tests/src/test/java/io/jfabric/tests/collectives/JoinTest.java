package io.jfabric.tests.collectives;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jfabric.UnavailableException;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.messaging.Messenger;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** How a group forms, or does not. */
class JoinTest {
  private static final Ranks.Part BROADCAST = group -> Ranks.verify(group, 1, 100, Algorithm.AUTO);

  @OnTransports(only = "tcp", together = true)
  void ranksStartInAnyOrderSecondsApart(Rig rig) throws Exception {
    Ranks ranks = new Ranks(rig, "abc").meetAt("127.0.0.1:" + freePort());
    List<CompletableFuture<Boolean>> started = new ArrayList<>();
    for (int rank : List.of(2, 0, 1)) {
      Thread.sleep(started.isEmpty() ? 0 : Suite.isSoak() ? 5000 : 1000);
      started.add(rig.sharedJvm().start(ranks.task(rank, BROADCAST)));
    }
    Ranks.awaitAll(started);
  }

  @OnTransports(once = true)
  void everyRankNamesTheOneThatNeverStarts(Rig rig) {
    rig.set(GroupOptions.JOIN_TIMEOUT, Suite.seconds(1));
    List<Messenger> messengers = Stream.generate(() -> Duo.open(rig, 1)).limit(3).toList();
    for (int missing : List.of(0, 2)) {
      String place = "file:" + rig.newFolder().resolve("rendezvous");
      List<CompletableFuture<Throwable>> failures = new ArrayList<>();
      Thread test = Thread.currentThread();
      for (int rank : IntStream.range(0, 4).filter(each -> each != missing).toArray()) {
        Messenger messenger = messengers.get(failures.size());
        CompletableFuture<Thread> thread = new CompletableFuture<>();
        CompletableFuture<Boolean> owns = new CompletableFuture<>();
        failures.add(
            Ranks.onThread(
                () -> {
                  thread.complete(Thread.currentThread());
                  owns.join();
                  try {
                    return catchThrowable(() -> Group.join(messenger, rank, 4, place));
                  } finally {
                    messenger.handOver(test);
                  }
                }));
        messenger.handOver(thread.join());
        owns.complete(true);
      }
      for (CompletableFuture<Throwable> failure : failures) {
        assertThat(failure.join())
            .hasMessageStartingWith("Rank " + missing + " of 4 did not come")
            .isInstanceOfSatisfying(
                GroupException.class, each -> assertThat(each.ranks()).containsExactly(missing));
      }
    }
  }

  @OnTransports(once = true)
  void strangersAndWrongRanksDoNotKeepAGroupFromForming(Rig rig) throws Exception {
    Path file = rig.newFolder().resolve("rendezvous");
    Ranks ranks = new Ranks(rig, "ab").meetAt("file:" + file);
    CompletableFuture<Boolean> first = Ranks.onThread(ranks.task(0, BROADCAST));
    assertThat(Polling.until(() -> Files.exists(file), Suite.patience())).isTrue();
    int port = Integer.parseInt(Files.readString(file).strip());
    rig.own(new Socket(InetAddress.getLoopbackAddress(), port));
    Random random = new Random(1);
    for (int round = 0; round < 100; round++) {
      byte[] noise = new byte[random.nextInt(200)];
      random.nextBytes(noise);
      if (round % 2 == 0 && noise.length >= 28) {
        ByteBuffer.wrap(noise)
            .order(LITTLE_ENDIAN)
            .putInt(0x5147464a)
            .putInt(24, noise.length - 28);
      }
      try (Socket stranger = new Socket(InetAddress.getLoopbackAddress(), port)) {
        stranger.getOutputStream().write(noise);
      }
    }
    assertThatThrownBy(() -> Group.join(Duo.open(rig, 1), 1, 3, "file:" + file))
        .hasMessage("Rank 1 expects a group of 3, and rank 0 one of 2.");

    Ranks.awaitAll(List.of(first, Ranks.onThread(ranks.task(1, BROADCAST))));
    assertThat(file).doesNotExist();
  }

  @OnTransports(once = true)
  void rankWithAnotherRendezvousIsRefusedByName(Rig rig) throws Exception {
    Path file = rig.newFolder().resolve("rendezvous");
    Ranks ranks = new Ranks(rig, "ab").meetAt("file:" + file);
    CompletableFuture<Boolean> first = Ranks.onThread(ranks.task(0, BROADCAST));
    assertThat(Polling.until(() -> Files.exists(file), Suite.patience())).isTrue();
    int port = Integer.parseInt(Files.readString(file).strip());

    try (Socket later = new Socket(InetAddress.getLoopbackAddress(), port)) {
      ByteBuffer request = ByteBuffer.allocate(28 + 29).order(LITTLE_ENDIAN);
      request.putInt(0x5147464a).putInt(2).putInt(2).putInt(1).putLong(1000).putInt(29);
      later.getOutputStream().write(request.array());
      assertThat(new String(later.getInputStream().readAllBytes(), UTF_8))
          .startsWith("JFGR\1\0")
          .contains("Rank 1 runs another release, whose groups speak version 2 and not 1.");
    }
    Ranks.awaitAll(List.of(first, Ranks.onThread(ranks.task(1, BROADCAST))));
  }

  @OnTransports(once = true)
  void wrongSeatsAreExplained(Rig rig) throws Exception {
    Messenger messenger = Duo.open(rig, 1);
    assertThatThrownBy(() -> Group.join(messenger, 2, 2, "127.0.0.1:1"))
        .hasMessageContaining("no rank 2");
    assertThatThrownBy(() -> Group.join(messenger, 0, 2, "")).hasMessageContaining("host:port");
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      assertThatThrownBy(() -> Group.join(messenger, 0, 2, "127.0.0.1:" + taken.getLocalPort()))
          .isInstanceOf(UnavailableException.class)
          .hasMessageContaining("cannot listen");
    }
    Group.join(messenger, 0, 1, "").close();
    assertThatThrownBy(() -> Group.join(messenger, 0, 1, "")).hasMessageContaining("joined");
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}
