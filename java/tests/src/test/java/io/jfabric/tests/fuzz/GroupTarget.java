package io.jfabric.tests.fuzz;

import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Reduction;
import io.jfabric.internal.format.Fields;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.messaging.Duo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Frames of docs/groups.md from a rank that then leaves. The first byte picks the collective that
 * the other rank is in, which must succeed or fail with a {@link GroupException}.
 */
final class GroupTarget extends NetworkTarget {
  private static final int TYPE = Layers.GROUPS;
  private static final int BYE = 1;
  private static final int OPEN = 4;
  private static final int DATA = 6;
  private static final int FRAGMENT = 1 << 20;

  // The calls, as an opening names them.
  private static final long BARRIER = 1L << 32;
  private static final long SUM_OF_INTS = 2L << 32;
  private static final long ALL_TO_ALL = 8L << 32;

  private final ExecutorService thread = Executors.newSingleThreadExecutor();
  private final Path folder = Files.createTempDirectory("jfabric-fuzz");

  /** A collective on one rank, and what the other rank says in it. */
  private record Scene(int rank, Consumer<Group> call, List<byte[]> frames) {}

  private final List<Scene> scenes =
      List.of(
          scene(1, group -> group.broadcast(guarded(), 0), broadcast(0, new byte[ROOM])),
          scene(
              1,
              group -> group.startBroadcastFromAny(Layout.of(guarded()), false).await(),
              broadcast(0, new byte[ROOM])),
          scene(
              1,
              group -> group.startReceiveParcel(0, (body, lengths) -> List.of(guarded())).await(),
              broadcast(0, new Fields().number(1, 8).number(3, 8).number(7, 1).toBytes()),
              broadcast(1, new byte[3])),
          scene(0, Group::barrier, frame(OPEN, 1, 0, 0, BARRIER, FRAGMENT, new byte[0])),
          scene(
              0, GroupTarget::allreduce, frame(OPEN, 1, 0, 8, SUM_OF_INTS, FRAGMENT, new byte[8])),
          scene(
              1,
              group -> group.allToAll(Layout.of(new byte[ROOM]), Layout.of(guarded())),
              frame(
                  OPEN,
                  0,
                  0,
                  0,
                  ALL_TO_ALL,
                  FRAGMENT,
                  new Fields().number(ROOM / 2, 8).number(-ROOM / 2, 8).toBytes()),
              frame(DATA, 0, 0, ROOM / 2, 1L << 40, 0, new byte[ROOM / 2])));

  GroupTarget() throws IOException {}

  @Override
  public List<byte[]> samples() {
    return IntStream.range(0, scenes.size())
        .mapToObj(
            index ->
                Inputs.choosing(
                    index, Inputs.join(scenes.get(index).frames.toArray(byte[][]::new))))
        .toList();
  }

  @Override
  boolean play(byte[] input) throws Exception {
    Scene scene = scenes.get(Inputs.choice(input, scenes.size()));
    CompletableFuture<Boolean> over = new CompletableFuture<>();
    Future<?> mock =
        thread.submit(() -> mock(1 - scene.rank, Inputs.split(Inputs.rest(input)), over));
    try (Messenger messenger = Messenger.over(List.of(fabric))) {
      Group group = join(messenger, scene.rank);
      try {
        scene.call.accept(group);
        return true;
      } catch (GroupException failed) {
        return Inputs.refused(failed, ".+");
      } finally {
        over.complete(true);
        Duo.pollUntil(mock::isDone, messenger);
        group.abort();
        messenger.peers().forEach(Peer::abort);
        mock.get();
      }
    }
  }

  @Override
  public void close() throws IOException {
    thread.shutdownNow();
    Files.delete(folder);
    super.close();
  }

  private void mock(int rank, List<byte[]> frames, Future<?> over) {
    try (Messenger messenger = Messenger.over(List.of(mocks))) {
      Group group = join(messenger, rank);
      Peer other = group.peer(1 - rank);
      Layers.onMessage(messenger, TYPE, ignored -> {});
      frames.forEach(frame -> other.sendMessage(TYPE, frame));
      Operation arrived = other.flush();
      Duo.pollUntil(() -> arrived.isFinished() || over.isDone(), messenger);
      // A goodbye ends the other's collective sooner than a loss does.
      if (other.isOpen()) {
        other.sendMessage(TYPE, frame(BYE, rank, 0, 0, 0, 0, new byte[0]));
      }
      Duo.pollUntil(over::isDone, messenger);
      group.abort();
      other.abort();
    }
  }

  private Group join(Messenger messenger, int rank) {
    Path file = folder.resolve("port");
    // Rank 1 would pause between its tries.
    Polling.until(() -> rank == 0 || Files.exists(file));
    return Group.join(messenger, rank, 2, "file:" + file);
  }

  private static void allreduce(Group group) {
    group.allreduce(new int[2], Reduction.SUM);
  }

  private static Scene scene(int rank, Consumer<Group> call, byte[]... frames) {
    return new Scene(rank, call, List.of(frames));
  }

  private static byte[] broadcast(long sequence, byte[] data) {
    return frame(OPEN, 0, sequence, data.length, 0, 0, data);
  }

  private static byte[] frame(
      int kind, int from, long sequence, long size, long key, int number, byte[] payload) {
    Fields out = new Fields().number(2, 1).number(kind, 3).number(from, 4).number(0, 8);
    out.number(sequence, 8).number(size, 8).number(key, 8).number(number, 4).number(0, 4);
    return out.raw(payload).toBytes();
  }
}
