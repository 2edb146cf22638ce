package io.jfabric.tests.interop;

import static io.jfabric.Capability.NATIVE_LISTENER;
import static io.jfabric.tests.interop.UcxProgram.asClient;
import static io.jfabric.tests.interop.UcxProgram.asServer;
import static io.jfabric.tests.interop.UcxProgram.byAddress;
import static io.jfabric.tests.interop.UcxProgram.inC;
import static io.jfabric.tests.interop.UcxProgram.onJucx;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.ActiveMessage;
import io.jfabric.Atomic;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.NativeStream;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.interop.UcxProgram.Order;
import io.jfabric.unsafe.RawPeers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Java against {@code ucx_peer.c}, whose head describes what it answers, and its JUCX twin. */
class UcxInteropTest {
  private static final int CAPACITY = 1 << 20;
  private static final int[] SIZES = {0, 1, 8, 5000, 100_000, CAPACITY};

  // ucp_send_am_flags.
  private static final int REPLY = 1;
  private static final int EAGER = 2;
  private static final int RENDEZVOUS = 4;

  /** JUCX's jar has native code for no other processor. */
  private static final String JUCX_ARCH = "amd64";

  @OnTransports(only = "ucx")
  void everythingWorksWithAProgramInC(Rig rig) throws IOException {
    tryEverything(byAddress(rig, inC(rig)));
  }

  @OnTransports(needs = NATIVE_LISTENER)
  void everythingWorksWithAClientInC(Rig rig) throws IOException {
    tryEverything(asClient(rig, inC(rig)));
  }

  @OnTransports(needs = NATIVE_LISTENER)
  void listenerTakesAClientWithoutErrorHandling(Rig rig) throws IOException {
    tryEverything(asClient(rig, withoutErrorHandling(inC(rig))));
  }

  @OnTransports(needs = NATIVE_LISTENER)
  void everythingWorksWithAServerInC(Rig rig) throws IOException {
    tryEverything(asServer(rig, inC(rig)));
  }

  @OnTransports(only = "ucx")
  @EnabledIfSystemProperty(named = "os.arch", matches = JUCX_ARCH)
  void everythingWorksWithJucx(Rig rig) {
    tryEverything(byAddress(rig, onJucx(rig)));
  }

  @OnTransports(needs = NATIVE_LISTENER)
  @EnabledIfSystemProperty(named = "os.arch", matches = JUCX_ARCH)
  void everythingWorksWithAJucxClient(Rig rig) {
    tryEverything(asClient(rig, onJucx(rig)));
  }

  @OnTransports(needs = NATIVE_LISTENER)
  @EnabledIfSystemProperty(named = "os.arch", matches = JUCX_ARCH)
  void everythingWorksWithAJucxServer(Rig rig) {
    tryEverything(asServer(rig, onJucx(rig)));
  }

  @OnTransports(only = "ucx")
  void killedProgramIsLostWithoutAHeartbeat(Rig rig) throws IOException {
    rig.set(Option.LIVENESS_TIMEOUT, Suite.seconds(1));
    UcxProgram program =
        rig.has(NATIVE_LISTENER) ? asClient(rig, inC(rig)) : byAddress(rig, inC(rig));
    exchangeTagged(program, 8);
    Endpoint peer = program.endpoint();
    Region buffer = Pattern.fill(rig.worker().fabric().allocate(CAPACITY), 1);
    List<PeerLostException> losses = new ArrayList<>();
    peer.onLost(losses::add);
    List<Request> waiting =
        List.of(
            peer.nativeStream().receive(buffer.slice(0, 8)),
            rig.worker().receive(buffer.slice(8, 8), Match.tag(77).unlessLost(peer)),
            peer.sendMatched(buffer.slice(16, CAPACITY - 16), 78));

    program.process().kill();

    for (Request request : waiting) {
      assertThatThrownBy(request::await).isInstanceOf(PeerLostException.class);
    }
    Polling.until(() -> !losses.isEmpty(), rig.worker());
    Polling.until(() -> waiting.stream().noneMatch(Request::isBufferHeld), rig.worker());
  }

  /** UCX refuses to close such a client's endpoint by force. */
  @OnTransports(only = "ucx:tcp")
  void abortFreesWhatAStoppedClientWithoutErrorHandlingHolds(Rig rig) throws IOException {
    UcxProgram program = asClient(rig, withoutErrorHandling(inC(rig)));
    exchangeTagged(program, 8);
    program.process().stop();
    Request send = program.endpoint().sendMatched(rig.worker().fabric().allocate(CAPACITY), 78);

    program.endpoint().abort();

    Polling.until(() -> !send.isBufferHeld(), rig.worker());
    assertThat(send.state()).isEqualTo(Request.State.CANCELLED);
    program.process().kill();
  }

  private static ProcessBuilder withoutErrorHandling(ProcessBuilder program) {
    program.environment().put("NO_PEER_ERRORS", "y");
    return program;
  }

  private static void tryEverything(UcxProgram program) {
    for (int size : SIZES) {
      exchangeTagged(program, size);
      exchangeActive(program, size, REPLY);
      if (size > 0) {
        exchangeOnStream(program, size);
      }
    }
    exchangeActive(program, 100, 0);
    exchangeActive(program, 100, REPLY | RENDEZVOUS);
    exchangeActive(program, CAPACITY, REPLY | EAGER);
    useItsMemory(program);
    letItUseOurs(program);
    assertThat(program.quit()).contains("the window starts with 42");
  }

  private static void exchangeTagged(UcxProgram program, int size) {
    long tag = Long.MIN_VALUE + size;
    byte[] message = Pattern.bytes(size, 1);
    program.order(Order.REVERSE, tag);
    program.endpoint().send(message, tag).await();
    assertThat(receive(program, tag + 1)).isEqualTo(reversed(message));
  }

  private static void exchangeOnStream(UcxProgram program, int size) {
    NativeStream stream = program.endpoint().nativeStream();
    try (Region out = Pattern.fill(allocate(program, size), 2);
        Region in = allocate(program, size)) {
      program.order(Order.STREAM, size);
      // Neither side's calls line up with the other's.
      stream.send(out.slice(0, size / 3));
      stream.send(out.slice(size / 3, size - size / 3)).await();
      long some = stream.receive(in.slice(0, size / 2 + 1)).await().length();
      assertThat(some).isBetween(1L, size / 2 + 1L);
      Request rest = stream.receiveAll(in.slice(some, size - some)).await();
      assertThat(rest.length()).isEqualTo(size - some);
      assertThat(in.toByteArray()).isEqualTo(reversed(out.toByteArray()));
    }
  }

  private static void exchangeActive(UcxProgram program, int size, int flags) {
    Endpoint peer = program.endpoint();
    Worker worker = peer.worker();
    List<ActiveMessage> answers = new ArrayList<>();
    worker.onActiveMessage(UcxProgram.ANSWER, message -> answers.add(message.keep()));
    byte[] header = Pattern.bytes(size % (ActiveMessage.MAX_HEADER + 1), 3);
    try (Region out = Pattern.fill(allocate(program, size), 4);
        Region in = allocate(program, size)) {
      program.order(Order.ACTIVE, flags);
      peer.sendActiveMessage(UcxProgram.QUESTION, header, out).await();
      Polling.until(() -> !answers.isEmpty(), worker);
      try (ActiveMessage answer = answers.remove(0)) {
        assertThat(answer.sender()).isSameAs((flags & REPLY) == 0 ? null : peer);
        assertThat(answer.header().toByteArray()).isEqualTo(header);
        if ((flags & (EAGER | RENDEZVOUS)) != 0) {
          assertThat(answer.isInline()).isEqualTo((flags & EAGER) != 0);
        }
        assertThat(answer.receive(in).await().length()).isEqualTo(size);
      }
      assertThat(in.toByteArray()).isEqualTo(reversed(out.toByteArray()));
    }
  }

  private static void useItsMemory(UcxProgram program) {
    Endpoint peer = program.endpoint();
    program.order(Order.WINDOW, 0);
    byte[] reply = receive(program, 1);
    long address = ByteBuffer.wrap(reply).order(ByteOrder.nativeOrder()).getLong();
    byte[] key = Arrays.copyOfRange(reply, 8, reply.length);
    RemoteRegion window = RawPeers.remoteRegion(peer, address, CAPACITY, key, Access.READ_WRITE);
    RemoteRegion readOnly = RawPeers.remoteRegion(peer, address, CAPACITY, key, Access.READ);
    try (Region local = allocate(program, CAPACITY)) {
      byte[] expected = CWindow.assertReadable(peer, window, local);
      local.putBytes(0, expected);
      assertThatThrownBy(() -> peer.put(local, window, 1))
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> peer.put(local, readOnly, 0))
          .isInstanceOf(AccessDeniedException.class);
      local.putLong(0, 40);
      peer.put(local, window, 0).await();
      peer.flush().await();
      assertThat(peer.atomicLong(Atomic.FETCH_ADD, window, 0, 2).await().value()).isEqualTo(40);
    }
  }

  private static void letItUseOurs(UcxProgram program) {
    Endpoint peer = program.endpoint();
    try (Region region = allocate(program, 64);
        RawPeers.Exposure exposed = RawPeers.expose(peer.worker(), region.slice(16, 16))) {
      region.putLong(16, 1000);
      ByteBuffer ticket = ByteBuffer.allocate(8 + exposed.key().length);
      ticket.order(ByteOrder.nativeOrder()).putLong(exposed.address()).put(exposed.key());
      program.order(Order.VISIT, 0);
      peer.send(ticket.array(), 1).await();
      receive(program, 1);
      assertThat(region.getLong(24)).isEqualTo(1001);
    }
  }

  private static byte[] receive(UcxProgram program, long tag) {
    Endpoint peer = program.endpoint();
    try (Region buffer = allocate(program, CAPACITY)) {
      Request received = peer.worker().receive(buffer, Match.tag(tag).unlessLost(peer));
      return buffer.slice(0, received.await().length()).toByteArray();
    }
  }

  private static Region allocate(UcxProgram program, long bytes) {
    return program.endpoint().worker().fabric().allocate(bytes);
  }

  private static byte[] reversed(byte[] bytes) {
    byte[] reversed = new byte[bytes.length];
    for (int index = 0; index < bytes.length; index++) {
      reversed[bytes.length - 1 - index] = bytes[index];
    }
    return reversed;
  }
}
