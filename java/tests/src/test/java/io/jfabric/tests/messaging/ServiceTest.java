package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.BackPressureException;
import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.TimedOutException;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import io.jfabric.messaging.CallFailedException;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.Service;
import io.jfabric.messaging.ServiceCall;
import io.jfabric.messaging.ServicePeer;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A messenger on threads of its own. */
class ServiceTest {
  private static final int ECHO = 1;
  private static final int HOLD = 2;
  private static final byte[] NOTHING = {};

  /** A server that echoes, or keeps calls for the test to answer. */
  private record Server(Service service, String address, BlockingQueue<ServiceCall> held) {
    static Server start(Rig rig, String address) {
      Service service = newService(rig);
      BlockingQueue<ServiceCall> held = new LinkedBlockingQueue<>();
      service.onCall(ECHO, call -> call.reply(List.of(call.payload())));
      service.onCall(HOLD, held::add);
      return new Server(service, "127.0.0.1:" + service.listen(address).getPort(), held);
    }
  }

  @OnTransports
  void manyThreadsCallAndOthersAnswerThroughOnePort(Rig rig) {
    rig.set(MessengerOptions.THREADS, 2);
    Service server = newService(rig);
    ExecutorService threads = Executors.newFixedThreadPool(10);
    rig.own(threads::shutdownNow);
    Set<Thread> serving = ConcurrentHashMap.newKeySet();
    Region store = Pattern.fill(server.allocate(400_000), 0);
    server.onCall(
        ECHO,
        call -> {
          serving.add(Thread.currentThread());
          threads.execute(
              () ->
                  call.reply(
                      List.of(store.slice(0, 10 * call.payload().length()), call.payload())));
        });
    String address = "127.0.0.1:" + server.listen(Rig.ANY_PORT).getPort();
    Service client = newService(rig);
    List<ServicePeer> peers = new ArrayList<>();
    while (serving.size() < 2) {
      peers.add(client.connect(address));
      peers.get(peers.size() - 1).call(ECHO, NOTHING, Suite.patience()).join().close();
    }

    IntStream.range(0, 8)
        .mapToObj(
            thread ->
                CompletableFuture.runAsync(
                    () -> {
                      for (int round = 0; round < 2 + rig.count(30); round++) {
                        byte[] sent = Pattern.bytes(round * 7919 % 40_000, thread);
                        ServicePeer peer = peers.get(round % peers.size());
                        try (Reply reply = peer.call(ECHO, sent, Suite.patience()).join()) {
                          assertThat(reply.length()).isEqualTo(11L * sent.length);
                          Pattern.assertHolds(reply.blocks().get(0), 0);
                          Pattern.assertHolds(reply.blocks().get(1), thread);
                        }
                      }
                    },
                    threads))
        .toList()
        .forEach(CompletableFuture::join);
  }

  @OnTransports(once = true)
  void deadlineAndCancelEndACallTellItsHandlerAndFreeItsMemoryOnce(Rig rig) throws Exception {
    Server server = Server.start(rig, Rig.ANY_PORT);
    Service client = newService(rig);
    ServicePeer peer = client.connect(server.address);
    assertEchoes(peer);
    Region memory = Pattern.fill(client.allocate(1 << 20), 1);
    Region answer = server.service.allocate(1 << 20);
    AtomicInteger freed = new AtomicInteger();
    Reply.Placer placer = lengths -> List.of(memory);

    var cancelled = peer.call(HOLD, memory, placer, Suite.patience(), freed::incrementAndGet);
    ServiceCall call = server.held.take();
    assertThat(call.isCancelled()).isFalse();
    assertThat(cancelled.cancel(false)).isTrue();
    Polling.until(() -> call.isCancelled() && freed.get() == 1);
    call.reply(List.of(answer)).join();
    assertThatIllegalStateException().isThrownBy(() -> call.fail("twice"));

    var late = peer.call(HOLD, memory, placer, Duration.ofMillis(30), freed::incrementAndGet);
    assertThatThrownBy(late::join).hasCauseInstanceOf(TimedOutException.class);
    Polling.until(() -> freed.get() == 2);
    assertEchoes(peer);
    server.held.forEach(unwanted -> unwanted.reply(List.of(answer)));
    assertEchoes(peer);
    Pattern.assertHolds(memory, 1);

    peer.call(ECHO, memory.slice(0, 8), null, Suite.patience(), freed::incrementAndGet)
        .join()
        .close();
    assertThat(freed).hasValue(3);
  }

  @OnTransports(once = true)
  void errorsReachTheCallerAndTheConnectionGoesOn(Rig rig) throws Exception {
    Server server = Server.start(rig, Rig.ANY_PORT);
    ServicePeer peer = newService(rig).connect(server.address);
    Region closed = server.service.allocate(8);
    closed.close();

    var refused = peer.call(HOLD, NOTHING, Suite.patience());
    server.held.take().fail("no such block");
    var unusable = peer.call(HOLD, NOTHING, Suite.patience());
    assertThatThrownBy(server.held.take().reply(List.of(closed))::join)
        .hasCauseInstanceOf(IllegalStateException.class);

    assertThatThrownBy(refused::join).cause().isInstanceOf(CallFailedException.class);
    assertThatThrownBy(unusable::join).hasMessageContaining("closed");
    assertThatThrownBy(peer.call(9, NOTHING, Suite.patience())::join)
        .hasMessageContaining("no handler");
    assertThatThrownBy(peer.submit(own -> own.flush().await())::join)
        .hasMessageContaining("must not poll");
    assertThatIllegalArgumentException().isThrownBy(() -> peer.call(-1, NOTHING, Duration.ZERO));
    assertThatIllegalArgumentException().isThrownBy(() -> server.service.connect(":7"));
    assertEchoes(peer);
  }

  @OnTransports(once = true)
  void unansweredCallsHoldBackTheirSenderAlone(Rig rig) throws Exception {
    rig.set(MessengerOptions.WINDOW, 256L << 10).set(MessengerOptions.MAX_PENDING, 100);
    Server server = Server.start(rig, Rig.ANY_PORT);
    ServicePeer flood = newService(rig).connect(server.address);
    assertEchoes(flood);
    byte[] payload = new byte[(32 << 10) - 256];

    List<CompletableFuture<Reply>> calls =
        Stream.generate(() -> flood.call(HOLD, payload, Suite.patience())).limit(100).toList();
    assertThatThrownBy(flood.call(HOLD, payload, Suite.patience())::join)
        .hasCauseInstanceOf(BackPressureException.class);
    Polling.until(() -> server.held.size() >= 8);
    assertEchoes(newService(rig).connect(server.address));

    for (CompletableFuture<Reply> call : calls) {
      assertThat(server.held.size()).isLessThanOrEqualTo(8);
      server.held.take().reply(new byte[] {1});
      assertThat(call.join().length()).isOne();
    }
  }

  @OnTransports(once = true)
  void handlerCanCallBackAPeerWhoseCallsFillBothWindows(Rig rig) throws Exception {
    rig.set(MessengerOptions.WINDOW, 256L << 10);
    Server server = Server.start(rig, Rig.ANY_PORT);
    ServicePeer peer = Server.start(rig, Rig.ANY_PORT).service.connect(server.address);
    List<CompletableFuture<Reply>> calls =
        Stream.generate(() -> peer.call(HOLD, new byte[32 << 10], Suite.patience()))
            .limit(40)
            .toList();

    for (CompletableFuture<Reply> call : calls) {
      ServiceCall held = server.held.take();
      assertEchoes(held.sender());
      held.reply(NOTHING);
      call.join().close();
    }
  }

  @OnTransports(once = true)
  void repliesThatAClientDoesNotTakeHoldBackItsLaterCalls(Rig rig) {
    rig.set(MessengerOptions.WINDOW, 128L << 10);
    Server server = Server.start(rig, Rig.ANY_PORT);
    AtomicInteger answered = new AtomicInteger();
    Messenger client = Duo.open(rig, 1);
    Peer peer = client.connect(server.address);
    server.service.onCall(
        HOLD,
        call -> {
          answered.incrementAndGet();
          call.reply(new byte[1 << 20]);
        });

    List<Operation> calls =
        Stream.generate(() -> peer.call(HOLD, NOTHING, Suite.patience())).limit(20).toList();
    // Polling would take the replies, so it only goes on while no call has arrived.
    Duo.pollUntil(() -> answered.get() > 0, client);
    assertEchoes(newService(rig).connect(server.address));

    assertThat(answered.get()).isLessThanOrEqualTo(2 + (int) peer.stats().messagesReceived());
    calls.forEach(call -> call.await().reply().close());
  }

  @OnTransports(once = true)
  void handlerIsInForceAtOnceAndNoThreadOfTheServiceMayJoin(Rig rig) {
    rig.set(MessengerOptions.THREADS, 2);
    Server server = Server.start(rig, Rig.ANY_PORT);
    ServicePeer peer = newService(rig).connect(server.address);
    for (int type = 10; type < 200; type++) {
      server.service.onCall(type, call -> call.reply(NOTHING));
      peer.call(type, NOTHING, Suite.patience()).join().close();
    }

    Service service = server.service;
    assertThatThrownBy(
            service.runOnEachThread(own -> service.runOnEachThread(any -> {}).join())::join)
        .hasMessageContaining("would hang");
  }

  @OnTransports(once = true)
  void callsWaitForAServerThatStartsLateOrAgain(Rig rig) throws Exception {
    Server first = Server.start(rig, Rig.ANY_PORT);
    ServicePeer peer = newService(rig).connect(first.address);
    var unanswered = peer.call(HOLD, NOTHING, Suite.patience());
    ServiceCall left = first.held.take();

    first.service.close();

    assertThatThrownBy(unanswered::join).hasCauseInstanceOf(FabricException.class);
    assertThat(left.isCancelled()).isTrue();
    assertThat(left.reply(NOTHING)).isCompletedExceptionally();
    var waiting = peer.call(HOLD, NOTHING, Suite.patience());
    Server second = Server.start(rig, first.address);
    second.held.take().reply(NOTHING);
    waiting.join().close();
    assertThat(second.held).isEmpty();
  }

  /** As when its host has gone, and its address leads to another. */
  @OnTransports(once = true)
  void silentServerIsLeftForTheOneThatNowHasItsAddress(Rig rig) throws Exception {
    rig.set(Option.LIVENESS_TIMEOUT, Duration.ofHours(1))
        .set(MessengerOptions.RAILS_TIMEOUT, Suite.millis(400));
    Messenger old = Duo.open(rig, 1);
    old.onMessage(ECHO, call -> call.reply(call.payload()));
    Signpost signpost = rig.own(new Signpost(old.address()));
    ServicePeer peer = newService(rig).connect(signpost.address());
    Duo.pollUntil(peer.call(ECHO, NOTHING, Suite.patience())::isDone, old);

    signpost.pointTo(Signpost.read(Server.start(rig, Rig.ANY_PORT).address));

    // Those that go to the old one before it has missed a heartbeat miss their deadline.
    Polling.until(
        () ->
            peer.call(ECHO, NOTHING, Suite.millis(200)).exceptionally(late -> null).join() != null);
    old.peers().forEach(Peer::abort);
  }

  @OnTransports(once = true)
  void connectFailsWithItsCause(Rig rig) throws IOException {
    Server server = Server.start(rig, Rig.ANY_PORT);
    Service stranger = rig.own(Service.start(rig.setup().builder().key(new byte[] {1})));
    assertThatThrownBy(stranger.connect(server.address).call(ECHO, NOTHING, Suite.patience())::join)
        .hasCauseInstanceOf(AccessDeniedException.class);

    try (Socket deaf = new Socket()) {
      deaf.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      rig.set(Option.CONNECT_TIMEOUT, Suite.millis(200));
      ServicePeer nobody = newService(rig).connect("127.0.0.1:" + deaf.getLocalPort());
      assertThatThrownBy(nobody.call(ECHO, NOTHING, Suite.patience())::join)
          .cause()
          .isInstanceOf(UnavailableException.class)
          .hasMessageContaining("connect.timeout");

      rig.set(Option.CONNECT_TIMEOUT, Suite.patience());
      Service client = newService(rig);
      var waiting = client.connect("127.0.0.1:" + deaf.getLocalPort()).submit(Peer::connected);
      client.close();
      assertThatThrownBy(waiting::join).hasCauseInstanceOf(CancelledException.class);
      assertThatIllegalStateException().isThrownBy(() -> client.connect(server.address));
    }
  }

  @OnTransports(once = true)
  void anyOperationCanBeSubmittedAndAServerCanCallItsClient(Rig rig) throws Exception {
    Server server = Server.start(rig, Rig.ANY_PORT);
    Server client = Server.start(rig, Rig.ANY_PORT);
    Region table = Pattern.fill(server.service.allocate(64), 1);
    AtomicLong key = new AtomicLong();
    server.service.runOnEachThread(own -> key.set(own.expose(table, Access.READ).key())).join();
    ServicePeer peer = client.service.connect(server.address);
    ServicePeer twin = client.service.connect(server.address);
    Region copy = client.service.allocate(64);

    assertThat(twin.submit(own -> own.get(copy, key.get(), 0)).join().length()).isEqualTo(64);
    Pattern.assertHolds(copy, 1);
    var call = peer.call(HOLD, NOTHING, Suite.patience());
    ServiceCall held = server.held.take();
    twin.close();
    assertThatThrownBy(twin.submit(Peer::flush)::join)
        .hasCauseInstanceOf(IllegalStateException.class);
    assertEchoes(held.sender());
    held.reply(NOTHING);
    call.join().close();
  }

  @OnTransports(once = true)
  void closedPeerEndsItsConnectionAndAnIdleServiceSleeps(Rig rig) throws Exception {
    Server server = Server.start(rig, Rig.ANY_PORT);
    ServicePeer peer = newService(rig).connect(server.address);
    assertEchoes(peer);
    AtomicLong seen = new AtomicLong();
    server.service.runOnEachThread(own -> seen.set(Thread.currentThread().getId())).join();

    long before = ManagementFactory.getThreadMXBean().getThreadCpuTime(seen.get());
    Thread.sleep(400);
    long used = ManagementFactory.getThreadMXBean().getThreadCpuTime(seen.get()) - before;
    assertThat(Duration.ofNanos(used)).isLessThan(Suite.millis(100));

    peer.close();
    Polling.until(
        () -> {
          server.service.runOnEachThread(own -> seen.set(own.peers().size())).join();
          return seen.get() == 0;
        });
  }

  @OnTransports
  void peerFromAnAddressComesBackAfterACloseAndFailsAtOnceWhenLost(Rig rig) {
    Server server = Server.start(rig, Rig.ANY_PORT);
    byte[] address = server.service.address();
    // Far longer than the test may take, so a wait for it fails the test.
    rig.set(Option.CONNECT_TIMEOUT, Duration.ofHours(1));
    Service client = newService(rig);
    for (int round = 0; round < 3; round++) {
      try (ServicePeer peer = client.peer(address)) {
        assertEchoes(peer);
      }
    }
    ServicePeer peer = client.peer(address);
    assertThat(peer.transports().join()).map(Transport::name).containsExactly(rig.transport());

    server.service.close();

    for (int round = 0; round < 2; round++) {
      assertThat(peer.call(ECHO, NOTHING, Duration.ofHours(1)))
          .failsWithin(Suite.patience())
          .withThrowableThat()
          .withCauseInstanceOf(PeerLostException.class);
    }
    assertThatIllegalArgumentException().isThrownBy(() -> client.peer(new byte[] {1, 2}));
  }

  private static Service newService(Rig rig) {
    return rig.own(
        Service.start(
            rig.setup()
                .with(MessengerOptions.SHARED_MEMORY, rig.transport().endsWith(":shm"))
                .builder()));
  }

  private static void assertEchoes(ServicePeer peer) {
    try (Reply reply = peer.call(ECHO, new byte[] {4, 2}, Suite.patience()).join()) {
      assertThat(reply.blocks().get(0).toByteArray()).containsExactly(4, 2);
    }
  }
}
