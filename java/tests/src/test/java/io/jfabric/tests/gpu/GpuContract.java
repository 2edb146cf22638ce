package io.jfabric.tests.gpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Access;
import io.jfabric.ActiveMessage;
import io.jfabric.Atomic;
import io.jfabric.Endpoint;
import io.jfabric.Grant;
import io.jfabric.Match;
import io.jfabric.ProbedMessage;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.TransferList;
import io.jfabric.TruncatedException;
import io.jfabric.tests.harness.Script;
import io.jfabric.tests.harness.Side;
import io.jfabric.unsafe.ProcessMemory;
import io.jfabric.unsafe.RawPeers;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What holds for GPU memory everywhere. A subclass has the static method {@code stages}. */
abstract class GpuContract {
  /** Around the limits of inline, eager and fragmented transfers. */
  private static final int[] SIZES = {1, 8, 200, 8192, 8193, 70_000, (1 << 20) + 3};

  private static final long OLD = -1;
  private static final int ID = 3;

  /** Two connected fabrics that take GPU memory. */
  interface Stage {
    void play(Script first, Script second) throws Exception;

    /** Whether puts, gets and lists must work; if not, they must be refused. */
    boolean hasRma();
  }

  @Retention(RetentionPolicy.RUNTIME)
  @ParameterizedTest(name = "{0}")
  @MethodSource("stages")
  @interface OnStages {}

  /** One transfer, whose number is its tag and its seed. */
  record Case(int number, int size, boolean fromGpu, boolean toGpu) {
    static List<Case> all() {
      List<Case> all = new ArrayList<>();
      for (int size : SIZES) {
        all.add(new Case(all.size(), size, true, true));
        all.add(new Case(all.size(), size, true, false));
        all.add(new Case(all.size(), size, false, true));
      }
      return all;
    }

    Buffer source(Side side) {
      return Buffer.of(side, fromGpu, size, number);
    }

    Buffer target(Side side) {
      return Buffer.of(side, toGpu, size, OLD);
    }
  }

  @OnStages
  void taggedMessagesReachPostedReceives(Stage stage) throws Exception {
    stage.play(
        sender -> {
          for (Case each : Case.all()) {
            sender.hear("posted");
            sender.endpoint().send(each.source(sender).region(), each.number()).await();
          }
        },
        receiver -> {
          for (Case each : Case.all()) {
            Buffer target = each.target(receiver);
            Request receive = receiver.worker().receive(target.region(), Match.tag(each.number()));
            receiver.tell("posted");
            assertThat(receive.await().length()).isEqualTo(each.size());
            target.assertHolds(each.number());
          }
        });
  }

  @OnStages
  void taggedMessagesThatCameFirstAreProbedAndReceived(Stage stage) throws Exception {
    stage.play(
        sender -> {
          for (Case each : Case.all()) {
            sender.endpoint().sendMatched(each.source(sender).region(), each.number()).await();
          }
        },
        receiver -> {
          for (Case each : Case.all()) {
            Queue<ProbedMessage> found = new ArrayDeque<>();
            receiver.pollUntil(
                () -> {
                  ProbedMessage message = receiver.worker().probe(Match.tag(each.number()));
                  return message != null && found.add(message);
                });
            Buffer target = each.target(receiver);
            found.remove().receive(target.region()).await();
            target.assertHolds(each.number());
          }
        });
  }

  /** After some hundred uses of a region, a reused request takes a shorter way. */
  @OnStages
  void reusedRequestsKeepWorking(Stage stage) throws Exception {
    int count = 400;
    stage.play(
        sender -> {
          Region source = Buffer.onGpu(sender, 8 * count, 1).region();
          Request send = sender.worker().newRequest();
          for (int index = 0; index < count; index++) {
            assertThat(sender.endpoint().trySend(send, source, 8L * index, 8, 1)).isTrue();
            send.await();
          }
          sender.hear("received");
        },
        receiver -> {
          Buffer target = Buffer.onGpu(receiver, 8 * count, OLD);
          Request receive = receiver.worker().newRequest();
          for (int index = 0; index < count; index++) {
            assertThat(
                    receiver
                        .worker()
                        .tryReceive(receive, target.region(), 8L * index, 8, Match.tag(1)))
                .isTrue();
            receive.await();
          }
          target.assertHolds(1);
          receiver.tell("received");
        });
  }

  @OnStages
  void truncationFailsTheReceiveAndWritesNothingBehindIt(Stage stage) throws Exception {
    stage.play(
        sender -> {
          for (Case each : Case.all()) {
            sender.endpoint().send(each.source(sender).region(), each.number()).await();
          }
          sender.hear("received");
        },
        receiver -> {
          for (Case each : Case.all()) {
            Buffer target = each.target(receiver);
            Slice half = target.region().slice(0, each.size() / 2);
            assertThatThrownBy(receiver.worker().receive(half, Match.tag(each.number()))::await)
                .isInstanceOf(TruncatedException.class);
            target.assertHolds(OLD, each.size() / 2, each.size());
          }
          receiver.tell("received");
        });
  }

  @OnStages
  void listsOfGpuMemoryWorkOrAreRefused(Stage stage) throws Exception {
    boolean works = stage.hasRma();
    stage.play(
        sender -> {
          for (Case each : works ? Case.all() : List.<Case>of()) {
            sender.endpoint().send(cut(each.source(sender).region(), 2), each.number()).await();
          }
          Region gpu = Buffer.onGpu(sender, 8, 1).region();
          List<Slice> refused = works ? List.of(sender.zeros(8), gpu) : cut(gpu, 2);
          assertRefused(() -> sender.endpoint().send(refused, 1), "a message for each part");
          assertRefused(() -> sender.worker().receive(refused, Match.tag(1)), "A list");
          sender.hear("received");
        },
        receiver -> {
          for (Case each : works ? Case.all() : List.<Case>of()) {
            Buffer target = each.target(receiver);
            receiver.worker().receive(cut(target.region(), 3), Match.tag(each.number())).await();
            target.assertHolds(each.number());
          }
          receiver.tell("received");
        });
  }

  @OnStages
  void activeMessagesAreFetchedAndAnInlineOneIsRefusedGpuMemory(Stage stage) throws Exception {
    stage.play(
        sender -> {
          sender.hear("listening");
          for (Case each : Case.all()) {
            sender
                .endpoint()
                .sendActiveMessage(ID, new byte[4], each.source(sender).region())
                .await();
          }
          Slice nothing = Buffer.onGpu(sender, 8, 1).region().slice(0, 0);
          sender.endpoint().sendActiveMessage(ID, new byte[4], nothing).await();
          sender.hear("received");
        },
        receiver -> {
          Queue<ActiveMessage> arrived = listen(receiver);
          for (Case each : Case.all()) {
            Buffer target = each.target(receiver);
            receiver.pollUntil(() -> !arrived.isEmpty());
            try (ActiveMessage message = arrived.remove()) {
              assertThat(message.isInline()).isEqualTo(!each.fromGpu() && each.size() <= 8192);
              if (message.isInline()) {
                Region onGpu = target.region();
                assertRefused(() -> message.receive(onGpu), "am.inline-limit");
                target = Buffer.of(receiver, false, each.size(), OLD);
              }
              message.receive(target.region()).await();
            }
            target.assertHolds(each.number());
          }
          receiver.pollUntil(() -> !arrived.isEmpty());
          try (ActiveMessage empty = arrived.remove()) {
            assertThat(empty.receive(Buffer.onGpu(receiver, 8, 1).region()).await().length())
                .isZero();
          }
          receiver.tell("received");
        });
  }

  @OnStages
  void streamSendsFromGpuMemoryAndRefusesToReceiveIntoIt(Stage stage) throws Exception {
    stage.play(
        sender -> {
          for (int size : SIZES) {
            sender.endpoint().stream().send(Buffer.onGpu(sender, size, size).region()).await();
          }
          sender.hear("received");
        },
        receiver -> {
          Region onGpu = Buffer.onGpu(receiver, 8, OLD).region();
          assertRefused(() -> receiver.endpoint().stream().receive(onGpu), "tagged messages");
          for (int size : SIZES) {
            Buffer target = Buffer.of(receiver, false, size, OLD);
            receiver.endpoint().stream().receiveAll(target.region()).await();
            target.assertHolds(size);
          }
          receiver.tell("received");
        });
  }

  @OnStages
  void putsAndGetsWorkOrAreRefusedAtBothEnds(Stage stage) throws Exception {
    if (stage.hasRma()) {
      stage.play(GpuContract::putAndGetEach, GpuContract::grantEach);
    } else {
      stage.play(GpuContract::failToPutAndGet, GpuContract::failToGrant);
    }
  }

  @OnStages
  void memoryThatComesBackAtAFreedAddressIsRegisteredAnew(Stage stage) throws Exception {
    int rounds = 6;
    int size = 2 << 20;
    stage.play(
        sender -> {
          sender.hear("listening");
          for (int round = 0; round < rounds; round++) {
            Buffer source = Buffer.onGpu(sender, size, round);
            sender.endpoint().send(source.region(), 1).await();
            sender.endpoint().sendActiveMessage(ID, new byte[0], source.region()).await();
            source.free(sender);
          }
          assertThat(sender.fabric().memoryStats().cacheHits()).isZero();
          sender.hear("received");
        },
        receiver -> {
          Queue<ActiveMessage> arrived = listen(receiver);
          for (int round = 0; round < rounds; round++) {
            Buffer tagged = Buffer.onGpu(receiver, size, OLD);
            receiver.worker().receive(tagged.region(), Match.tag(1)).await();
            tagged.assertHolds(round);
            tagged.free(receiver);
            Buffer active = Buffer.onGpu(receiver, size, OLD);
            receiver.pollUntil(() -> !arrived.isEmpty());
            try (ActiveMessage message = arrived.remove()) {
              message.receive(active.region()).await();
            }
            active.assertHolds(round);
            active.free(receiver);
          }
          receiver.tell("received");
        });
  }

  @OnStages
  void javaCannotTouchItAndDiagnosticsDoNot(Stage stage) throws Exception {
    stage.play(
        side -> {
          Region gpu = Buffer.onGpu(side, 64, 1).region();
          Region host = side.zeros(64);
          List<ThrowingCallable> touches =
              List.of(
                  () -> gpu.getByte(0),
                  () -> gpu.slice(8, 8).putLong(0, 1),
                  () -> gpu.getIntAcquire(0),
                  () -> gpu.putLongRelease(0, 1),
                  () -> gpu.getBytes(0, ByteBuffer.allocate(8)),
                  () -> gpu.putBytes(0, new byte[8]),
                  () -> gpu.putBytes(0, host, 0, 8),
                  () -> host.putBytes(0, gpu, 0, 8),
                  () -> gpu.fill((byte) 0),
                  () -> side.fabric().register(gpu).getByte(0),
                  gpu::toByteArray,
                  gpu::asByteBuffer);
          touches.forEach(touch -> assertRefused(touch, "CUDA memory"));
          assertThatThrownBy(() -> ProcessMemory.read(1, 4096, gpu))
              .hasMessageContaining("host memory");

          Request send = side.endpoint().sendMatched(gpu, 1);
          Request receive = side.worker().receive(gpu, Match.tag(2));
          assertThat(List.of(send.describe(), receive.describe(), side.worker().describe()))
              .allMatch(text -> text.contains("cuda memory"));
          assertThat(gpu.toString()).contains("CUDA");
          side.tell("sent");
          send.await();
        },
        side -> {
          side.hear("sent");
          side.worker().receive(new byte[64], Match.tag(1)).await();
        });
  }

  static void assertRefused(ThrowingCallable call, String words) {
    assertThatThrownBy(call)
        .isInstanceOf(UnsupportedOperationException.class)
        .hasMessageContaining(words);
  }

  private static void putAndGetEach(Side side) {
    Endpoint peer = side.endpoint();
    for (Case each : Case.all()) {
      try (RemoteRegion remote = peer.remoteRegion(side.hear(byte[].class))) {
        Buffer fetched = Buffer.of(side, each.fromGpu(), each.size(), 0);
        peer.get(fetched.region(), remote, 0).await();
        fetched.assertHolds(OLD);
        if (each.toGpu() && each.size() >= Long.BYTES) {
          assertRefused(() -> peer.atomicLong(Atomic.ADD, remote, 0, 1), "host memory");
          assertRefused(() -> peer.compareAndSwapInt(remote, 0, 0, 1), "host memory");
        }
        Buffer listed = Buffer.of(side, each.fromGpu(), each.size(), 0);
        peer.get(combOf(listed.region(), 0), remote).await();
        peer.get(combOf(listed.region(), 1), remote).await();
        listed.assertHolds(OLD);
        peer.putAndNotify(each.source(side).region(), remote, 0, each.number()).await();
        side.hear("checked");
        peer.put(fetched.region(), remote, 0).await();
        peer.put(combOf(listed.region(), 0), remote).await();
        peer.flush().await();
        side.tell("put back");
      }
    }
    side.hear("revoked");
  }

  /** Every other one of up to 32 parts, which would be packed if both sides were host memory. */
  private static TransferList combOf(Region memory, int first) {
    TransferList.Builder list = TransferList.builder();
    long part = memory.length() / 32 + 1;
    for (long at = first * part; at < memory.length(); at += 2 * part) {
      list.add(memory.slice(at, Math.min(part, memory.length() - at)), at);
    }
    return list.build();
  }

  private static void grantEach(Side side) {
    for (Case each : Case.all()) {
      Buffer target = each.target(side);
      Grant grant = target.region().grant(side.endpoint(), Access.READ_WRITE);
      side.tell(grant.toBytes());
      side.worker().receive(new byte[0], Match.tag(each.number())).await();
      target.assertHolds(each.number());
      side.tell("checked");
      side.hear("put back");
      target.assertHolds(OLD);
      grant.revoke().await();
      target.free(side);
    }
    side.tell("revoked");
  }

  private static void failToPutAndGet(Side side) {
    Endpoint peer = side.endpoint();
    RemoteRegion remote = peer.remoteRegion(side.hear(byte[].class));
    Region gpu = Buffer.onGpu(side, 8, 1).region();
    assertRefused(() -> peer.put(gpu, remote, 0), "Send messages");
    assertRefused(() -> peer.putAndNotify(gpu, remote, 0, 1), "Send messages");
    assertRefused(() -> peer.get(gpu, remote, 0), "Send messages");
    assertRefused(() -> peer.get(combOf(gpu, 0), remote), "Send messages");
    peer.put(side.zeros(8), remote, 0).await();
    peer.flush().await();
  }

  private static void failToGrant(Side side) {
    Region gpu = Buffer.onGpu(side, 8, 1).region();
    assertRefused(() -> gpu.grant(side.endpoint(), Access.READ), "Send messages");
    assertRefused(() -> RawPeers.expose(side.worker(), gpu), "Send messages");
    side.tell(side.zeros(8).grant(side.endpoint(), Access.READ_WRITE).toBytes());
  }

  private static Queue<ActiveMessage> listen(Side side) {
    Queue<ActiveMessage> arrived = new ArrayDeque<>();
    side.worker().onActiveMessage(ID, message -> arrived.add(message.keep()));
    side.tell("listening");
    return arrived;
  }

  private static List<Slice> cut(Slice whole, int fraction) {
    long first = whole.length() / fraction;
    return List.of(whole.slice(0, first), whole.slice(first, whole.length() - first));
  }
}
