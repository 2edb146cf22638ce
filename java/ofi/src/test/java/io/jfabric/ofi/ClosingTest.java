package io.jfabric.ofi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.FabricException;
import io.jfabric.ofi.Bench.Buffer;
import io.jfabric.ofi.Bench.Side;
import io.jfabric.spi.Offer;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

class ClosingTest {
  private static final int LARGE = 1 << 20;

  @OnProviders
  void eitherSideMayCloseAtAnyStageOfLargeTransfers(String provider) {
    new Bench(provider).close();
    int before = OpenFiles.count();
    Random random = new Random(1);
    try (Bench bench = new Bench(provider)) {
      Buffer from = bench.noise(LARGE);
      Buffer into = bench.zeros(LARGE);
      for (int round = 0; round < 24; round++) {
        Side[] sides = {bench.newSide(), bench.newSide()};
        long[] peers = {sides[0].connect(sides[1]), sides[1].connect(sides[0])};
        for (int index = 0; index < 2; index++) {
          sides[index].done(sides[index].send(peers[index], bench.noise(8), 0));
        }
        for (int step = 0; step < 12; step++) {
          int index = random.nextInt(2);
          act(random, sides[index], peers[index], sides[1 - index], from, into);
        }
        sides[0].close();
        for (int step = 0; step < 12; step++) {
          act(random, sides[1], peers[1], sides[1], from, into);
        }
        sides[1].close();
      }
    }
    assertThat(OpenFiles.count()).isLessThanOrEqualTo(before);
  }

  @OnProviders
  void portsWhoseTransfersHaveEndedLeakNoDescriptor(String provider) {
    new Bench(provider).close();
    int before = OpenFiles.count();
    try (Bench bench = new Bench(provider)) {
      Side sender = bench.newSide();
      Side receiver = bench.newSide();
      long received = receiver.receive(bench.zeros(LARGE), 1);
      sender.done(sender.send(sender.connect(receiver), bench.noise(LARGE), 1));
      receiver.done(received);
    }
    assertThat(OpenFiles.count()).isLessThanOrEqualTo(before);
  }

  @OnProviders
  void aClosedPortWritesNothing(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side closing = bench.newSide();
      Side other = bench.newSide();
      long peer = closing.connect(other);
      long back = other.connect(closing);
      Buffer from = bench.noise(LARGE);
      Buffer into = bench.zeros(LARGE);
      closing.done(closing.send(peer, bench.noise(8), 0));
      other.done(other.send(back, bench.noise(8), 0));
      RemoteKey source = other.port.exportKey(from.memory(), from.address());
      RemoteKey target = closing.port.exportKey(into.memory(), into.address());
      long sourceKey = closing.port.importKey(peer, source.key());
      long targetKey = other.port.importKey(back, target.key());
      closing.receive(into, 1);
      closing.submit(
          t ->
              closing.port.get(
                  t, peer, into.address(), LARGE, into.memory(), source.address(), sourceKey));
      closing.close();
      into.bytes().put(0, new byte[LARGE]);
      other.port.sendTagged(other.newToken(), back, from.address(), LARGE, from.memory(), 1);
      other.port.put(
          other.newToken(),
          back,
          from.address(),
          LARGE,
          from.memory(),
          target.address(),
          targetKey);
      bench.settle();
      assertThat(into.bytes()).isEqualTo(ByteBuffer.allocate(LARGE));
    }
  }

  @OnProviders
  void aReceiveThatMeetsALargeMessageOfAClosedPortLeavesThePortUsable(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side gone = bench.newSide();
      Side receiver = bench.newSide();
      Buffer from = bench.noise(LARGE);
      gone.send(gone.connect(receiver), from, 1);
      bench.settle();
      gone.close();
      bench.settle();
      Buffer into = bench.zeros(LARGE);
      long first = receiver.receive(into, 1);
      bench.settle();
      Side next = bench.newSide();
      long second = receiver.hasCompleted(first) ? receiver.receive(into, 1) : first;
      next.done(next.send(next.connect(receiver), from, 1));
      assertThat(receiver.done(second).length()).isEqualTo(LARGE);
      assertThat(into.bytes()).isEqualTo(from.bytes());
    }
  }

  @OnProviders
  void messagesSurviveADisconnectAndConnectingAgainCostsNothing(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side sender = bench.newSide();
      Side receiver = bench.newSide();
      Buffer from = bench.noise(8);
      Buffer into = bench.zeros(8);
      int files = 0;
      for (int round = 0; round < 300; round++) {
        long peer = sender.connect(receiver);
        assertThat(sender.connect(receiver)).isEqualTo(peer);
        sender.port.disconnect(peer);
        sender.done(sender.send(peer, from, round));
        sender.port.disconnect(peer);
        receiver.done(receiver.receive(into, round));
        files = round == 0 ? OpenFiles.count() : files;
      }
      assertThat(OpenFiles.count()).isLessThanOrEqualTo(files);
    }
  }

  @OnProviders
  void aForgottenPeerGetsNoMessagesOfItsSuccessorAndCanComeBack(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side sender = bench.newSide();
      Side old = bench.newSide();
      Buffer small = bench.noise(8);
      Buffer large = bench.noise(LARGE);
      Buffer into = bench.zeros(LARGE);
      long peer = sender.connect(old);
      sender.done(sender.send(peer, small, 1));
      old.done(old.receive(into, 1));
      if (bench.offer.medium() != Offer.Medium.SHARED_MEMORY) {
        sender.send(peer, large, 2);
        old.send(old.connect(sender), large, 2);
        bench.settle();
        sender.port.disconnect(peer);
        forgetUnusedPeers(sender);
      }

      for (Side receiver : List.of(bench.newSide(), old)) {
        long receive = receiver.receive(into, 3);
        sender.done(sender.send(sender.connect(receiver), large, 3));
        assertThat(receiver.done(receive).length()).isEqualTo(LARGE);
      }
      sender.receive(into, 2);
      old.receive(into, 2);
      bench.settle();

      assertThat(into.bytes()).isEqualTo(large.bytes());
    }
  }

  /** Makes and drops more peers than a port remembers. Nothing is sent to them. */
  private static void forgetUnusedPeers(Side side) {
    int lowHalfOfIp = 6;
    for (int host = 0; host < 256; host++) {
      byte[] address = side.port.address();
      address[lowHalfOfIp] ^= 1;
      address[lowHalfOfIp + 1] = (byte) host;
      side.port.disconnect(side.port.connect(address));
    }
  }

  @OnProviders
  void aMalformedAddressIsRefused(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      byte[] own = side.port.address();
      byte[] ones = new byte[own.length];
      Arrays.fill(ones, (byte) -1);
      byte[] huge = new byte[5000];
      Arrays.fill(huge, (byte) 'a');
      for (byte[] address :
          new byte[][] {{}, Arrays.copyOf(own, 3), new byte[own.length], ones, huge}) {
        assertThatThrownBy(() -> side.port.connect(address))
            .isInstanceOf(FabricException.class)
            .hasMessageContaining("Cannot reach the peer");
      }
      assertThat(side.await(side.send(side.connect(side), bench.noise(8), 0)).status())
          .isEqualTo(Status.DONE);
    }
  }

  /** Starts something large, or polls. The keys are {@code target}'s, and may be wrong. */
  private static void act(
      Random random, Side side, long peer, Side target, Buffer from, Buffer into) {
    RemoteKey remote = target.port.exportKey(into.memory(), into.address());
    long key = side.port.importKey(peer, remote.key());
    long at = remote.address();
    long token = side.newToken();
    switch (random.nextInt(6)) {
      case 0 -> side.port.sendTagged(token, peer, from.address(), LARGE, from.memory(), 1);
      case 1 -> side.port.receiveTagged(token, into.address(), LARGE, into.memory(), 1, -1);
      case 2 -> side.port.put(token, peer, from.address(), LARGE, from.memory(), at, key);
      case 3 -> side.port.get(token, peer, into.address(), LARGE, into.memory(), at, key);
      default -> side.port.poll(side);
    }
  }
}
