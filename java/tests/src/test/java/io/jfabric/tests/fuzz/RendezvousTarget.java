package io.jfabric.tests.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.internal.join.JoinSpec;
import io.jfabric.collectives.internal.join.RankTable;
import io.jfabric.collectives.internal.join.Rendezvous;
import io.jfabric.internal.format.Fields;
import io.jfabric.internal.text.PortRange;
import io.jfabric.messaging.internal.local.ProcessLocation;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The meeting of two ranks, as docs/groups.md has it, with a mock in the place of one. */
abstract class RendezvousTarget implements Target {
  static final byte[] ENTRY =
      RankTable.entry(new ProcessLocation(1, 2, 3), "", "r1", Inputs.hex("abcd"));

  final ExecutorService thread = Executors.newSingleThreadExecutor();

  @Override
  public int rounds() {
    return 150;
  }

  @Override
  public void close() throws IOException {
    thread.shutdownNow();
  }

  static void assertReadable(RankTable roster) {
    for (int rank = 0; rank < 2; rank++) {
      assertThat(List.of(roster.location(rank), roster.rack(rank), roster.address(rank)))
          .doesNotContainNull();
    }
  }

  /** What rank 0 is told. Whatever that is, the real rank 1 can still join. */
  static final class Requests extends RendezvousTarget {
    private final Path folder = Files.createTempDirectory("jfabric-fuzz");
    private final Path file = folder.resolve("port");

    Requests() throws IOException {}

    @Override
    public List<byte[]> samples() {
      Fields request = new Fields().raw(Inputs.hex("4a464751 01000000 02000000 01000000"));
      return List.of(request.number(1000, 8).number(ENTRY.length, 4).raw(ENTRY).toBytes());
    }

    @Override
    public boolean accepts(byte[] input) throws Exception {
      Future<RankTable> meeting =
          thread.submit(
              () ->
                  Rendezvous.meet(
                      new JoinSpec(0, 2, "file:" + file), ENTRY, Suite.patience(), PortRange.ANY));
      Polling.until(() -> Files.exists(file) || meeting.isDone());
      int port = Integer.parseInt(Files.readString(file).strip());

      Sockets.converse(Sockets.connect(port), input);
      // Rank 0 takes the file away before it answers the last rank.
      boolean seated = !Files.exists(file);
      if (!seated) {
        Sockets.converse(Sockets.connect(port), samples().get(0));
      }
      try {
        assertReadable(meeting.get());
      } catch (ExecutionException failed) {
        assertThat(failed).hasCauseInstanceOf(GroupException.class);
        return Inputs.refused((GroupException) failed.getCause(), ".* different versions .*");
      }
      return seated;
    }

    @Override
    public void close() throws IOException {
      super.close();
      Files.deleteIfExists(file);
      Files.delete(folder);
    }
  }

  /** What rank 1 is answered. */
  static final class Replies extends RendezvousTarget {
    private final ServerSocket server = Sockets.listen();

    Replies() throws IOException {}

    @Override
    public List<byte[]> samples() {
      Fields table = new Fields();
      for (int rank = 0; rank < 2; rank++) {
        table.number(ENTRY.length, 4).raw(ENTRY);
      }
      return List.of(
          reply(0, table.toBytes()),
          reply(1, Inputs.hex("01000000")),
          reply(2, "Sorry.".getBytes(UTF_8)));
    }

    @Override
    public boolean accepts(byte[] input) throws Exception {
      Future<byte[]> mock = thread.submit(() -> Sockets.converse(server.accept(), input));
      JoinSpec seat = new JoinSpec(1, 2, "127.0.0.1:" + server.getLocalPort());
      try {
        // With no time left, it makes one try.
        assertReadable(Rendezvous.meet(seat, ENTRY, Duration.ZERO, PortRange.ANY));
        return true;
      } catch (GroupException failed) {
        Inputs.refused(failed, ".+");
        assertThat(failed.ranks()).isNotEmpty().isSubsetOf(0, 1);
        return !failed.ranks().contains(0);
      } finally {
        mock.get();
      }
    }

    @Override
    public void close() throws IOException {
      super.close();
      server.close();
    }

    private static byte[] reply(int status, byte[] body) {
      Fields head = new Fields().raw(Inputs.hex("4a464752 0100")).number(status, 2);
      return head.number(body.length, 4).raw(body).toBytes();
    }
  }
}
