package io.jfabric.collectives.internal.join;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.UnavailableException;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.internal.support.TcpServer;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Rank 0's side of the rendezvous. No connection can hold up another. */
final class RendezvousServer {

  private static final int SPARE_CONNECTIONS = 64;
  private static final long LONGEST_SELECT_MILLIS = 1000;

  private final Rendezvous meeting;
  private final int size;
  private final Map<Integer, Client> joined = new HashMap<>();

  /** Those that have not said who they are, oldest first. */
  private final Set<Client> unidentified = new LinkedHashSet<>();

  private final Set<Client> leaving = new HashSet<>();

  /** The earliest of the ranks' deadlines, so that each hears who is missing. */
  private long deadline;

  /** Why a rank of another release was last refused, which may explain one that is missing. */
  private String refusal = "";

  RendezvousServer(Rendezvous meeting) {
    this.meeting = meeting;
    size = meeting.spec.size();
    deadline = meeting.deadline;
  }

  RankTable hold(PortRange ports) {
    try (Selector selector = Selector.open()) {
      try {
        receive(selector, ports);
        return conclude(selector);
      } finally {
        Stream.of(joined.values(), unidentified, leaving)
            .flatMap(Collection::stream)
            .toList()
            .forEach(Client::drop);
      }
    } catch (IOException failed) {
      Rendezvous.checkInterrupt();
      throw new UnavailableException(
          "Rank 0 cannot listen at %s (%s). Set %s to a free port of its host."
              .formatted(
                  Text.quote(meeting.spec.rendezvous()),
                  Text.printable(failed.toString()),
                  GroupOptions.RENDEZVOUS),
          "",
          0,
          failed);
    }
  }

  private void receive(Selector selector, PortRange ports) throws IOException {
    Path file = meeting.file();
    try (TcpServer server = TcpServer.bind(localAddress(), ports)) {
      server.register(selector, null);
      if (file != null) {
        Path draft = Files.createTempFile(file.toAbsolutePath().getParent(), "jfabric", null);
        Files.writeString(draft, server.address().getPort() + "\n");
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      }
      try {
        while (joined.size() < size - 1 && serve(selector, deadline)) {
          for (SocketChannel next = server.accept(); next != null; next = server.accept()) {
            admit(next, selector);
          }
        }
      } finally {
        if (file != null) {
          Files.deleteIfExists(file);
        }
      }
    }
  }

  private RankTable conclude(Selector selector) throws IOException {
    int[] missing = IntStream.range(1, size).filter(rank -> !joined.containsKey(rank)).toArray();
    if (missing.length > 0) {
      ByteBuffer ranks = ByteBuffer.allocate(missing.length * Integer.BYTES).order(LITTLE_ENDIAN);
      ranks.asIntBuffer().put(missing);
      replyToAll(selector, Rendezvous.MISSING, ranks.array());
      throw meeting.missing(missing, refusal);
    }
    List<byte[]> entries = new ArrayList<>(List.of(meeting.entry));
    new TreeMap<>(joined).values().forEach(client -> entries.add(client.input.array()));
    byte[] body = RankTable.table(entries);
    RankTable table = new RankTable(body, size);
    GroupException mixed = meeting.mixedReleases(table);
    if (mixed != null) {
      replyToAll(selector, Rendezvous.REFUSED, String.valueOf(mixed.getMessage()).getBytes(UTF_8));
      throw mixed;
    }
    replyToAll(selector, Rendezvous.TABLE, body);
    return table;
  }

  private void replyToAll(Selector selector, short status, byte[] body) throws IOException {
    byte[] reply = Rendezvous.reply(status, body);
    List.copyOf(unidentified).forEach(Client::drop);
    List.copyOf(joined.values()).forEach(client -> client.replyAndClose(reply));
    long end = System.nanoTime() + Math.max(Rendezvous.GRACE, deadline - System.nanoTime());
    boolean inTime = true;
    while (!leaving.isEmpty() && inTime) {
      inTime = serve(selector, end);
    }
  }

  /** False if the time is up. */
  private static boolean serve(Selector selector, long end) throws IOException {
    Rendezvous.checkInterrupt();
    long left = TimeUnit.NANOSECONDS.toMillis(end - System.nanoTime());
    selector.select(
        key -> {
          if (key.attachment() instanceof Client client) {
            client.serve();
          }
        },
        Math.max(1, Math.min(left, LONGEST_SELECT_MILLIS)));
    return left > 0;
  }

  /** A host's own name often resolves to loopback there, so a name stands for every interface. */
  private InetSocketAddress localAddress() {
    if (meeting.file() != null) {
      return new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    }
    InetSocketAddress address = SocketAddresses.parse(meeting.spec.rendezvous());
    return address.getHostString().matches("localhost|[\\d.]+|.*:.*")
        ? SocketAddresses.resolve(address)
        : new InetSocketAddress(address.getPort());
  }

  private void admit(SocketChannel channel, Selector selector) throws IOException {
    if (unidentified.size() >= size + SPARE_CONNECTIONS) {
      unidentified.iterator().next().drop();
    }
    channel.configureBlocking(false);
    unidentified.add(new Client(channel, channel.register(selector, SelectionKey.OP_READ)));
  }

  /** One connection. */
  private final class Client {
    private final SocketChannel channel;
    private final SelectionKey key;
    private final ByteBuffer header =
        ByteBuffer.allocate(Rendezvous.REQUEST_HEADER).order(LITTLE_ENDIAN);
    private ByteBuffer input = header;
    private @Nullable ByteBuffer output;
    private int rank;

    Client(SocketChannel channel, SelectionKey key) {
      this.channel = channel;
      this.key = key;
      key.attach(this);
    }

    void serve() {
      try {
        if (output != null) {
          channel.write(output);
          if (!output.hasRemaining()) {
            drop();
          }
        } else if (!input.hasRemaining() || channel.read(input) < 0) {
          // A rank that waits says nothing more; it has died, and may be started again.
          drop();
        } else if (!input.hasRemaining()) {
          read();
        }
      } catch (IOException gone) {
        drop();
      }
    }

    void replyAndClose(byte[] reply) {
      output = ByteBuffer.wrap(reply);
      key.interestOps(SelectionKey.OP_WRITE);
      unidentified.remove(this);
      leaving.add(this);
    }

    void drop() {
      unidentified.remove(this);
      leaving.remove(this);
      joined.remove(rank, this);
      TcpServer.closeQuietly(channel);
    }

    @SuppressWarnings("ReferenceEquality") // Which buffer it is, not what it holds.
    private void read() {
      int length = header.getInt(24);
      if (header.getInt(0) != Rendezvous.REQUEST || length <= 0 || length > RankTable.MOST_ENTRY) {
        drop();
      } else if (input == header) {
        input = ByteBuffer.allocate(length);
      } else {
        join(header.getInt(4), header.getInt(8), header.getInt(12), header.getLong(16));
      }
    }

    private void join(int version, int theirSize, int theirRank, long patienceMillis) {
      String objection = null;
      if (version != Rendezvous.VERSION) {
        objection = Rendezvous.otherRelease(theirRank, version);
        refusal = " " + objection;
      } else if (!RankTable.isEntry(input.array(), 0, input.capacity())) {
        objection = "Rank 0 runs another release. Run the same one on every rank.";
      } else if (theirSize != size || theirRank <= 0 || theirRank >= size) {
        objection =
            "Rank %s expects a group of %s, and rank 0 one of %s."
                .formatted(theirRank, theirSize, size);
      } else if (joined.containsKey(theirRank)) {
        objection = "Another process has joined as rank " + theirRank + ".";
      }
      if (objection != null) {
        replyAndClose(Rendezvous.reply(Rendezvous.REFUSED, objection.getBytes(UTF_8)));
        return;
      }
      rank = theirRank;
      unidentified.remove(this);
      joined.put(rank, this);
      long now = System.nanoTime();
      deadline =
          now
              + Math.min(
                  deadline - now, TimeUnit.MILLISECONDS.toNanos(Math.max(0, patienceMillis)));
    }
  }
}
