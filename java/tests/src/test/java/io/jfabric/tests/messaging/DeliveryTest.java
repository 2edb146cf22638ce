package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.jfabric.Access;
import io.jfabric.AccessDeniedException;
import io.jfabric.Atomic;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TimedOutException;
import io.jfabric.TruncatedException;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.PeerStream;
import io.jfabric.messaging.Window;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;

/** Handlers, receives, requests, windows and the stream. */
class DeliveryTest {
  private static final int[] SIZES = {100, 70_000, 600_000};

  @OnTransports(once = true)
  void receivesMatchBySenderTagAndMask(Rig rig) {
    Duo duo = Duo.of(rig);
    Duo other = rig.own(Duo.connect(Duo.open(rig, 1), duo.b()));
    other.await(other.toB().send(Duo.pattern(other.a(), 8, 1), 0x15));
    other.await(other.toB().flush());
    duo.toB().send(Duo.pattern(duo.a(), 8, 2), 0x25);
    duo.toB().send(Duo.pattern(duo.a(), 8, 3), 0x15);
    Region buffer = duo.b().allocate(8);

    duo.await(duo.toA().receive(buffer, 0x15));
    Pattern.assertHolds(buffer, 3);
    assertThat(duo.await(duo.b().receive(buffer, 0x05, 0x0f)).peer()).isSameAs(other.toA());
    Pattern.assertHolds(buffer, 1);
    assertThat(duo.await(duo.b().receive(buffer, 0, 0)).tag()).isEqualTo(0x25);
    Pattern.assertHolds(buffer, 2);
  }

  @OnTransports
  void matchedSendIsDoneOnlyWhenAReceiveHasTakenIt(Rig rig) {
    Duo duo = Duo.of(rig);
    for (int size : SIZES) {
      Operation send = duo.toB().sendMatched(Duo.pattern(duo.a(), size, size), 1);
      duo.await(duo.toB().flush());
      assertThat(send.isFinished()).isFalse();

      Region buffer = duo.b().allocate(size);
      duo.toA().receive(buffer, 1);
      duo.await(send);
      Pattern.assertHolds(buffer, size);
    }
  }

  @OnTransports
  void handlerMayAnswerWithAPartOfTheRequest(Rig rig) {
    Duo duo = Duo.of(rig);
    duo.b().onMessage(1, asked -> asked.reply(asked.payload().slice(8, asked.length() - 8)));
    List<Region> replies = new ArrayList<>();
    List<Operation> requests = new ArrayList<>();
    for (int index = 0; index < 9; index++) {
      int size = SIZES[index % SIZES.length];
      replies.add(duo.a().allocate(size - 8));
      Region question = Duo.pattern(duo.a(), size, index);
      requests.add(duo.toB().request(1, question, replies.get(index), Suite.patience()));
    }

    for (int index = 0; index < 9; index++) {
      assertThat(duo.await(requests.get(index)).length()).isEqualTo(replies.get(index).length());
      Pattern.assertHolds(replies.get(index), index, 8);
    }
  }

  @OnTransports(once = true)
  void requestFailsWithTheReasonAndALateReplyIsDropped(Rig rig) {
    Duo duo = Duo.of(rig);
    List<Message> kept = new ArrayList<>();
    duo.b().onMessage(1, message -> kept.add(message.keep()));
    duo.b().onMessage(2, message -> message.reply(new byte[9]));
    duo.b().onMessage(3, message -> message.payload().getByte(99));
    Region question = Duo.pattern(duo.a(), 8, 1);
    Region reply = Duo.zeros(duo.a(), 8);
    Peer peer = duo.toB();

    Operation late = duo.finish(peer.request(1, question, reply, Duration.ofMillis(20)));
    assertThat(late.failure()).isInstanceOf(TimedOutException.class);
    assertThat(duo.finish(peer.request(2, question, reply, Suite.patience())).failure())
        .isInstanceOf(TruncatedException.class);
    assertThat(duo.finish(peer.request(3, question, reply, Suite.patience())).failure())
        .hasMessageContaining("handler that threw");
    assertThat(duo.finish(peer.request(4, question, reply, Suite.patience())).failure())
        .hasMessageContaining("no handler");

    try (Message message = kept.get(0)) {
      Pattern.assertHolds(message.payload(), 1);
      duo.await(message.reply(new byte[] {1, 2, 3}));
    }
    duo.await(duo.toA().flush());
    Pattern.assertAll(reply, (byte) 0);
  }

  @OnTransports(once = true)
  void windowRefusesWhatItDoesNotAllow(Rig rig) {
    Duo duo = Duo.of(rig);
    Region memory = Duo.zeros(duo.b(), 1 << 20);
    Window readable = duo.b().expose(memory, Access.READ);
    Window writable = duo.b().expose(memory, Access.WRITE);
    Peer peer = duo.toB();

    for (int size : SIZES) {
      Region bytes = Duo.pattern(duo.a(), size, 1);
      for (Operation refused :
          List.of(
              peer.put(bytes, readable.key(), 0),
              peer.get(bytes, writable.key(), 0),
              peer.atomicLong(Atomic.ADD, writable.key(), 0, 1),
              peer.put(bytes, writable.key(), memory.length() - size + 1),
              peer.put(bytes, writable.key(), -1),
              peer.get(bytes, readable.key(), Long.MAX_VALUE),
              peer.put(bytes, 0, 0))) {
        assertThat(duo.finish(refused).failure()).isInstanceOf(AccessDeniedException.class);
      }
      Pattern.assertHolds(bytes, 1);
    }
    duo.await(writable.revoke());

    assertThat(duo.finish(peer.put(Duo.pattern(duo.a(), 8, 1), writable.key(), 0)).failure())
        .hasMessageContaining("revoked");
    Pattern.assertAll(memory, (byte) 0);
  }

  @OnTransports(once = true)
  void atomicOperationsFetchTheOldValue(Rig rig) {
    Duo duo = Duo.of(rig);
    Region cell = Duo.zeros(duo.b(), 16);
    long key = duo.b().expose(cell, Access.READ_WRITE).key();
    Peer peer = duo.toB();

    List<Operation> steps =
        List.of(
            peer.atomicLong(Atomic.SWAP, key, 8, 0b1100),
            peer.atomicLong(Atomic.AND, key, 8, 0b0110),
            peer.atomicLong(Atomic.OR, key, 8, 0b0001),
            peer.atomicLong(Atomic.XOR, key, 8, 0b0011),
            peer.compareAndSwapLong(key, 8, 7, 99),
            peer.compareAndSwapLong(key, 8, 6, 42));

    assertThatThrownBy(steps.get(0)::value).hasMessageContaining("no value yet");
    assertThat(steps).map(step -> duo.await(step).value()).containsExactly(0L, 12L, 4L, 5L, 6L, 6L);
    assertThat(cell.getLong(8)).isEqualTo(42);
  }

  @OnTransports
  void streamKeepsItsBytesHoweverTheyAreCut(Rig rig) {
    Duo duo = Duo.of(rig, 2);
    Random random = new Random(1);
    int total = rig.count(4 << 20);
    Region source = Duo.pattern(duo.a(), total, 1);
    for (int at = 0; at < total; ) {
      int length = Math.min(total - at, random.nextInt(1 << random.nextInt(21)));
      duo.toB().stream().send(source.slice(at, length));
      at += length;
    }
    duo.toB().stream().end();

    Region target = duo.b().allocate(total + 1);
    PeerStream stream = duo.toA().stream();
    long read = 0;
    for (long last = 1; last > 0; read += last) {
      long room = Math.min(total + 1 - read, 1 + random.nextInt(1 << random.nextInt(20)));
      Slice part = target.slice(read, room);
      last =
          duo.await(random.nextBoolean() ? stream.receive(part) : stream.receiveAll(part)).length();
    }

    assertThat(read).isEqualTo(total);
    Pattern.assertHolds(target.slice(0, total), 1);
  }

  @OnTransports(once = true)
  void messengerReachesItselfByACopyOrOverARail(Rig rig) throws IOException {
    for (boolean copies : List.of(true, false)) {
      Messenger messenger = Duo.open(rig.set(MessengerOptions.SELF_COPY, copies), 1);
      Peer self = messenger.peer(messenger.address());
      for (int size : SIZES) {
        Region buffer = messenger.allocate(size);
        self.send(Duo.pattern(messenger, size, size), 1);
        self.receive(buffer, 1).await();
        Pattern.assertHolds(buffer, size);
      }
      try (OutputStream out = self.stream().asOutputStream()) {
        out.write(Pattern.bytes(300_000, 2));
      }
      try (InputStream in = self.stream().asInputStream()) {
        assertThat(in.readAllBytes()).isEqualTo(Pattern.bytes(300_000, 2));
      }

      assertThat(messenger.rails().get(0).stats().bytesSent() == 0).isEqualTo(copies);
    }
  }

  @OnTransports(once = true)
  void interruptedReadOfAStreamLosesNoByte(Rig rig) throws IOException {
    Duo duo = Duo.of(rig);
    InputStream in = duo.toA().stream().asInputStream();
    Thread.currentThread().interrupt();
    assertThatThrownBy(in::read).isInstanceOf(InterruptedIOException.class);
    assertThat(Thread.interrupted()).isTrue();

    duo.await(duo.toB().stream().send(Duo.pattern(duo.a(), 3, 1)));
    duo.await(duo.toB().stream().end());

    byte[] sent = Pattern.bytes(3, 1);
    assertThat(in.read()).isEqualTo(sent[0] & 0xff);
    assertThat(in.available()).isEqualTo(2);
    assertThat(in.readAllBytes()).containsExactly(sent[1], sent[2]);
    in.close();
    assertThatThrownBy(in::read).isInstanceOf(IOException.class).hasMessageContaining("closed");
  }

  @OnTransports(once = true)
  void misuseIsRefusedAtTheCall(Rig rig) {
    Duo duo = Duo.of(rig);
    List<Message> expired = new ArrayList<>();
    List<Throwable> nested = new ArrayList<>();
    duo.b()
        .onMessage(
            1,
            message -> {
              expired.add(message);
              nested.add(catchThrowable(duo.b()::poll));
            });
    duo.toB().sendMessage(1, new byte[1]);
    duo.await(duo.toB().flush());
    Region closed = duo.a().allocate(8);
    closed.close();
    Region large = duo.a().allocate(5000);

    assertThat(nested.get(0)).hasMessageContaining("must not poll");
    assertThatThrownBy(expired.get(0)::payload).hasMessageContaining("keep()");
    assertThatThrownBy(() -> duo.toB().sendMessage(1, closed))
        .isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> duo.toB().sendMessage(-1, large))
        .hasMessageContaining("from 0 to 65279");
    for (int own : List.of(0xff00, 0xff01, 0xffff)) {
      assertThatThrownBy(() -> duo.a().onMessage(own, null)).hasMessageContaining("jfabric's own");
    }
    duo.a().onMessage(0xfeff, message -> {});
    assertThatThrownBy(() -> duo.toB().trySendMessage(1, large, 0, 5000))
        .hasMessageContaining("eager");
    assertThatThrownBy(() -> duo.a().peer(new byte[20])).hasMessageContaining("not a messenger's");
    assertThatThrownBy(CompletableFuture.supplyAsync(duo.toB()::flush)::join)
        .hasMessageContaining("belongs to thread");
    duo.await(duo.toB().flush());
    assertThat(expired).hasSize(1);
  }

  @OnTransports(once = true)
  void memoryThatIsClosedTooEarlyFailsOnlyItsOperation(Rig rig) {
    Duo duo = Duo.of(rig);
    Region source = duo.a().allocate(1 << 20);
    Operation send = duo.toB().send(source, 1);
    source.close();
    Operation receive = duo.toA().receive(duo.b().allocate(1 << 20), 1);
    assertThat(duo.finish(send).failure()).hasMessageContaining("cannot use its memory");
    assertThat(duo.finish(receive).failure()).hasMessageContaining("given up by its sender");

    for (int size : SIZES) {
      Region target = duo.b().allocate(size);
      receive = duo.toA().receive(target, 1);
      target.close();
      duo.finish(duo.toB().send(duo.a().allocate(size), 1));
      assertThat(duo.finish(receive).failure()).hasMessageContaining("cannot use its memory");
    }
    duo.await(duo.toB().flush());
  }
}
