package io.jfabric.tests.interop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import io.jfabric.unsafe.RawPeers;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Random;

/** Java against {@code ofi_peer.c}, whose head describes what it answers. */
class LibfabricInteropTest {
  private static final long TAG_NEXT = 0;
  private static final long TAG_WINDOW = 100;
  private static final long TAG_VISIT = 200;
  private static final long TAG_QUIT = 300;
  private static final int CAPACITY = 1 << 20;

  @OnTransports(only = "ofi")
  void taggedMessagesAndRawKeysWorkInBothDirections(Rig rig) throws IOException {
    Worker worker = rig.worker();
    Child program = start(rig);
    program.awaitOutput(" end");
    String address = program.output().replaceAll("(?s).*address (\\w+) end.*", "$1");
    Endpoint peer = RawPeers.connect(worker, HexFormat.of().parseHex(address));

    for (int size : new int[] {0, 8, 5000, 40_000, 100_000, CAPACITY}) {
      byte[] message = new byte[size];
      new Random(size).nextBytes(message);
      byte[] reversed = new byte[size];
      for (int index = 0; index < size; index++) {
        reversed[size - 1 - index] = message[index];
      }
      assertThat(ask(peer, Long.MIN_VALUE + size, message)).isEqualTo(reversed);
    }
    useItsMemory(peer);
    letItUseOurs(peer);

    peer.send(words(TAG_QUIT), TAG_NEXT).await(Suite.patience());
    assertThat(program.awaitSuccess()).contains("the window starts with 42");
  }

  private static void useItsMemory(Endpoint peer) {
    ByteBuffer reply = ByteBuffer.wrap(ask(peer, TAG_WINDOW, new byte[0]));
    reply.order(ByteOrder.nativeOrder());
    byte[] key = ByteBuffer.allocate(8).order(LITTLE_ENDIAN).putLong(reply.getLong(8)).array();
    RemoteRegion window =
        RawPeers.remoteRegion(peer, reply.getLong(0), CAPACITY, key, Access.READ_WRITE);
    try (Region local = peer.worker().fabric().allocate(CAPACITY)) {
      CWindow.assertReadable(peer, window, local);
      local.putLong(0, 40);
      peer.put(local.slice(0, 8), window, 0).await(Suite.patience());
      peer.flush().await(Suite.patience());
      Request add = peer.atomicLong(Atomic.FETCH_ADD, window, 0, 2);
      assertThat(add.await(Suite.patience()).value()).isEqualTo(40);
    }
  }

  private static void letItUseOurs(Endpoint peer) {
    try (Region region = peer.worker().fabric().allocate(64);
        RawPeers.Exposure exposed = RawPeers.expose(peer.worker(), region.slice(16, 16))) {
      region.putLong(16, 1000);
      long key = ByteBuffer.wrap(exposed.key()).order(LITTLE_ENDIAN).getLong();
      ask(peer, TAG_VISIT, words(exposed.address(), key));
      assertThat(region.getLong(24)).isEqualTo(1001);
    }
  }

  private static byte[] ask(Endpoint peer, long tag, byte[] message) {
    try (Region answer = peer.worker().fabric().allocate(CAPACITY)) {
      Request received = peer.worker().receive(answer, Match.tag(tag + 1));
      peer.send(words(tag), TAG_NEXT).await(Suite.patience());
      peer.send(message, tag).await(Suite.patience());
      return answer.slice(0, received.await(Suite.patience()).length()).toByteArray();
    }
  }

  private static byte[] words(long... values) {
    ByteBuffer bytes = ByteBuffer.allocate(values.length * 8).order(ByteOrder.nativeOrder());
    bytes.asLongBuffer().put(values);
    return bytes.array();
  }

  private static Child start(Rig rig) throws IOException {
    Path source = rig.newFolder().resolve("ofi_peer.c");
    try (InputStream text = LibfabricInteropTest.class.getResourceAsStream("/interop/ofi_peer.c")) {
      Files.copy(Objects.requireNonNull(text), source);
    }
    String binary = source.resolveSibling("ofi_peer").toString();
    String home = System.getProperty("libfabric.home", "/usr");
    rig.start(
            new ProcessBuilder(
                "cc",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-I" + home + "/include",
                "-L" + home + "/lib",
                "-o",
                binary,
                source.toString(),
                "-lfabric"))
        .awaitSuccess();
    String kind = rig.transport().substring("ofi:".length());
    String provider = kind.equals("tcp") || kind.equals("verbs") ? kind + ";ofi_rxm" : kind;
    String device = rig.worker().fabric().transport().device();
    String address = HexFormat.of().formatHex(RawPeers.addressOf(rig.worker()));
    return rig.start(new ProcessBuilder(binary, provider, device, address));
  }
}
