package io.jfabric.ofi;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Capability;
import io.jfabric.ofi.Bench.Buffer;
import io.jfabric.ofi.Bench.Result;
import io.jfabric.ofi.Bench.Side;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Port;
import io.jfabric.spi.Probed;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class MessagesTest {
  private static final int MIB = 1 << 20;

  @OnProviders
  void messagesArriveWholeAroundEveryThreshold(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side sender = bench.newSide();
      Side receiver = bench.newSide();
      long peer = sender.connect(receiver);
      for (int limit : new int[] {1, 64, 192, 255, 4096, 16 << 10, 64 << 10, 128 << 10, 2 * MIB}) {
        for (int size = limit - 1; size <= limit + 1; size++) {
          Buffer from = bench.noise(size);
          Buffer into = bench.zeros(size);
          long tag = Long.MIN_VALUE + size;
          long received = receiver.receive(into, tag);
          sender.done(sender.send(peer, from, tag));
          assertThat(receiver.await(received)).isEqualTo(new Result(Status.DONE, size, tag));
          assertThat(into.bytes()).isEqualTo(from.bytes());
        }
      }
    }
  }

  @OnProviders
  void truncationGivesTheWholeSizeAndHarmsNothing(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side sender = bench.newSide();
      Side receiver = bench.newSide();
      long peer = sender.connect(receiver);
      for (int size : new int[] {17, 5000, 40_000, 100_000, MIB}) {
        for (int room : new int[] {0, 16}) {
          for (boolean postedFirst : new boolean[] {true, false}) {
            Buffer from = bench.noise(size);
            Buffer into = bench.zeros(64);
            long early = postedFirst ? receiver.receive(into, room, 1, -1) : 0;
            long sent = sender.send(peer, from, 1);
            if (!postedFirst) {
              bench.settle();
            }
            Result result =
                receiver.await(postedFirst ? early : receiver.receive(into, room, 1, -1));
            assertThat(result.errorKind()).isEqualTo(Status.TRUNCATED);
            assertThat(result.length()).isEqualTo(size);
            assertThat(result.tag()).isEqualTo(1);
            sender.done(sent);
            assertThat(into.bytes().slice(room, 64 - room))
                .isEqualTo(ByteBuffer.allocate(64 - room));

            Buffer next = bench.noise(64);
            sender.send(peer, next, 2);
            receiver.done(receiver.receive(into, 2));
            assertThat(into.bytes()).isEqualTo(next.bytes());
          }
        }
      }
    }
  }

  @OnProviders
  void listsOfTheLongestKindGatherAndScatter(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      long self = side.connect(side);
      int parts = bench.domain.traits().maxVectorParts();
      for (int piece : new int[] {5, 100_000}) {
        Buffer from = bench.noise(parts * piece);
        Buffer into = bench.zeros(parts * piece);
        long received = side.submit(t -> side.port.receiveTagged(t, backwards(into, parts), 3, -1));
        side.done(side.submit(t -> side.port.sendTagged(t, self, backwards(from, parts), 3)));
        assertThat(side.done(received).length()).isEqualTo(from.length());
        assertThat(into.bytes()).isEqualTo(from.bytes());
      }
    }
  }

  @Test
  void overTcpAMessageOfUpTo64KiBLeavesWithoutItsReceiveAndKeepsItsPlace() {
    try (Bench bench = new Bench("tcp")) {
      Side sender = bench.newSide();
      Side receiver = bench.newSide();
      long peer = sender.connect(receiver);
      sender.done(sender.send(peer, bench.noise(8), 2));
      List<Buffer> sent = new ArrayList<>();
      for (int size : new int[] {65_536, 65_537, 8, 16_385, 16_384, 100_000, 40_000}) {
        sent.add(bench.noise(size));
        long send = sender.send(peer, sent.get(sent.size() - 1), 1);
        if (size <= 65_536) {
          sender.done(send);
        } else {
          bench.settle();
          assertThat(sender.hasCompleted(send)).isFalse();
        }
      }
      Buffer list = bench.noise(60_000);
      sender.done(sender.submit(t -> sender.port.sendTagged(t, peer, backwards(list, 3), 1)));

      for (Buffer message : sent) {
        Buffer into = bench.zeros(message.length());
        assertThat(receiver.done(receiver.receive(into, 1)).length()).isEqualTo(into.length());
        assertThat(into.bytes()).isEqualTo(message.bytes());
      }
      Buffer into = bench.zeros(list.length());
      receiver.done(
          receiver.submit(t -> receiver.port.receiveTagged(t, backwards(into, 3), 1, -1)));
      assertThat(into.bytes()).isEqualTo(list.bytes());
    }
  }

  @OnProviders
  void aMaskFindsAWaitingMessageExactlyWhereThatIsPromised(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      side.done(side.send(side.connect(side), bench.noise(8), 0x1234));
      bench.settle();
      long received = side.receive(bench.zeros(8), 8, 0x1200, 0xff00);
      if (bench.offer.capabilities().contains(Capability.TAG_MASK)) {
        assertThat(side.done(received).tag()).isEqualTo(0x1234);
      } else {
        bench.settle();
        assertThat(side.hasCompleted(received)).isFalse();
      }
    }
  }

  @OnProviders
  void aProbeTakesAMessageOutOfMatching(String provider) {
    try (Bench bench = new Bench(provider)) {
      if (!bench.offer.capabilities().contains(Capability.PROBE)) {
        assertThat(provider + " " + bench.offer.library()).matches("shm 1\\.1[78]");
        return;
      }
      Side sender = bench.newSide();
      Side receiver = bench.newSide();
      long peer = sender.connect(receiver);
      for (int size : new int[] {0, 100, MIB}) {
        assertThat(receiver.port.probe(0, 0)).isNull();
        Buffer from = bench.noise(size);
        long sent = sender.send(peer, from, 0x51);
        AtomicReference<Probed> found = new AtomicReference<>();
        bench.until(() -> found.updateAndGet(none -> receiver.port.probe(0x50, 0xf0)) != null);
        Probed message = Objects.requireNonNull(found.get());
        assertThat(message).isEqualTo(new Probed(message.handle(), 0x51, size));
        assertThat(receiver.port.probe(0, 0)).isNull();
        Buffer into = bench.zeros(size);
        long received =
            receiver.submit(
                t ->
                    receiver.port.receiveProbed(
                        t, message.handle(), into.address(), size, into.memory()));
        assertThat(receiver.await(received)).isEqualTo(new Result(Status.DONE, size, 0x51));
        assertThat(into.bytes()).isEqualTo(from.bytes());
        sender.done(sent);
      }
    }
  }

  @OnProviders
  void untaggedReceivesFindRoomBesideAFullTableOfTaggedOnes(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      long self = side.connect(side);
      Buffer into = bench.zeros(9000);
      List<Long> tagged = new ArrayList<>();
      while (tagged.size() < Bench.SLOTS - 2 * Port.UNTAGGED_RECEIVES) {
        long token = side.newToken();
        int status = side.port.receiveTagged(token, into.address(), 8, into.memory(), 9, -1);
        if (status == Status.AGAIN) {
          break;
        }
        assertThat(status).isEqualTo(Status.PENDING);
        tagged.add(token);
      }
      assertThat(tagged).hasSizeGreaterThan(900);
      List<Long> ring = new ArrayList<>();
      for (int index = 0; index < Port.UNTAGGED_RECEIVES; index++) {
        ring.add(
            side.submit(t -> side.port.receiveUntagged(t, into.address(), 9000, into.memory())));
      }
      Buffer from = bench.noise(9000);
      for (int index = 0; index < ring.size(); index++) {
        int size = index * 130;
        side.submit(t -> side.port.sendUntagged(t, self, from.address(), size, from.memory()));
        assertThat(side.done(ring.get(index)).length()).isEqualTo(size);
      }
      tagged.forEach(side.port::cancel);
      for (long token : tagged) {
        assertThat(side.await(token).errorKind()).isEqualTo(Status.CANCELLED);
      }
    }
  }

  @Test
  void onShmUntaggedMessagesOfTwoSendersArriveWholeAndInOrderThroughAFullQueue() {
    int[] sizes = {4096, 4097, 8, 4120, 8192, 8193, 8512};
    int count = 700;
    try (Bench bench = new Bench("shm")) {
      Side receiver = bench.newSide();
      Side[] senders = {bench.newSide(), bench.newSide()};
      long[] peers = {senders[0].connect(receiver), senders[1].connect(receiver)};
      Buffer[][] messages = new Buffer[2][sizes.length];
      for (int sender = 0; sender < 2; sender++) {
        for (int kind = 0; kind < sizes.length; kind++) {
          messages[sender][kind] = bench.noise(sizes[kind]);
          messages[sender][kind].bytes().put(0, (byte) sender);
        }
      }
      List<Buffer> rooms = List.of(bench.zeros(8512), bench.zeros(8512), bench.zeros(8512));
      Deque<Long> posted = new ArrayDeque<>();
      rooms.forEach(room -> posted.add(receiveUntagged(receiver, room)));
      int[] sent = new int[2];
      bench.until(() -> trySendUntagged(senders[0], peers[0], messages[0][0]));
      sent[0]++;
      bench.until(() -> trySendUntagged(senders[1], peers[1], messages[1][0]));
      sent[1]++;
      int[] taken = new int[2];

      for (int turn = 0; taken[0] + taken[1] < 2 * count; turn++) {
        // Each sender takes all the room that there is.
        for (int sender = 0; sender < 2; sender++) {
          while (sent[sender] < count
              && trySendUntagged(
                  senders[sender], peers[sender], messages[sender][sent[sender] % sizes.length])) {
            sent[sender]++;
          }
        }
        Buffer room = rooms.get(turn % rooms.size());
        int length = (int) receiver.done(posted.remove()).length();
        if (length > 0) {
          int sender = room.bytes().get(0);
          assertThat(room.bytes().slice(0, length))
              .isEqualTo(messages[sender][taken[sender]++ % sizes.length].bytes());
        }
        posted.add(receiveUntagged(receiver, room));
      }
    }
  }

  @OnProviders
  void aLateCancelDoesNotHitTheSlotsNextReceive(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      long self = side.connect(side);
      Buffer buffer = bench.zeros(8);
      long first = side.receive(buffer, 1);
      side.done(side.send(self, bench.noise(8), 1));
      side.done(first);
      long second = side.receive(buffer, 2);
      assertThat((int) second).isEqualTo((int) first);
      side.port.cancel(first);
      side.send(self, bench.noise(8), 2);
      side.done(second);
    }
  }

  private static long receiveUntagged(Side side, Buffer into) {
    return side.submit(
        t -> side.port.receiveUntagged(t, into.address(), into.length(), into.memory()));
  }

  private static boolean trySendUntagged(Side side, long peer, Buffer from) {
    long token = side.newToken();
    int status = side.port.sendUntagged(token, peer, from.address(), from.length(), from.memory());
    assertThat(status).isIn(Status.DONE, Status.PENDING, Status.AGAIN);
    if (status != Status.PENDING) {
      side.completed(token, status, 0, 0);
    }
    return status != Status.AGAIN;
  }

  private static Buffers backwards(Buffer buffer, int count) {
    Buffers parts = new Buffers(count);
    int piece = buffer.length() / count;
    for (int part = 0; part < count; part++) {
      parts.addresses[part] = buffer.address() + (long) (count - 1 - part) * piece;
      parts.lengths[part] = piece;
      parts.registrations[part] = buffer.memory();
    }
    return parts;
  }
}
