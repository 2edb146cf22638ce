package io.jfabric.collectives.internal.join;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.CancelledException;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.internal.layers.Layers;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The meeting of the ranks, over plain TCP: each tells rank 0 its entry, and gets everybody's or
 * the list of those that are missing. One thread uses it once.
 */
public final class Rendezvous {
  static final String FILE = "file:";
  static final int REQUEST = 0x5147464a; // "JFGQ"
  static final int REPLY = 0x5247464a; // "JFGR"

  /**
   * Changes only with the layout. Rank 0 waits on after it has refused a version, whereas {@link
   * #mixedReleases} tells every rank at once.
   */
  static final short VERSION = 1;

  static final int REQUEST_HEADER = 28;
  static final int REPLY_HEADER = 12;

  /** What a reply holds: the table, the missing ranks, or a sentence. */
  static final short TABLE = 0;

  static final short MISSING = 1;
  static final short REFUSED = 2;

  /** How long after the deadline rank 0's answer may come. */
  static final long GRACE = TimeUnit.SECONDS.toNanos(15);

  private static final int SLICE_MILLIS = 100;
  private static final int CONNECT_MILLIS = 3000;
  private static final int RANKS_NAMED = 32;

  final JoinSpec spec;
  final byte[] entry;
  final long deadline;

  private Rendezvous(JoinSpec spec, byte[] entry, Duration timeout) {
    this.spec = spec;
    this.entry = entry;
    deadline = System.nanoTime() + Units.nanos(timeout);
  }

  /** Blocks until every rank has come. */
  public static RankTable meet(JoinSpec spec, byte[] entry, Duration timeout, PortRange ports) {
    if (spec.size() == 1) {
      return new RankTable(RankTable.table(List.of(entry)), 1);
    }
    Rendezvous meeting = new Rendezvous(spec, entry, timeout);
    if (spec.rank() == 0) {
      return new RendezvousServer(meeting).hold(ports);
    }
    // Not every release's rank 0 makes this check.
    RankTable table = meeting.attend();
    GroupException mixed = meeting.mixedReleases(table);
    if (mixed != null) {
      throw mixed;
    }
    return table;
  }

  static byte[] request(JoinSpec spec, long patienceMillis, byte[] entry) {
    ByteBuffer out = ByteBuffer.allocate(REQUEST_HEADER + entry.length).order(LITTLE_ENDIAN);
    out.putInt(REQUEST).putInt(VERSION).putInt(spec.size()).putInt(spec.rank());
    return out.putLong(patienceMillis).putInt(entry.length).put(entry).array();
  }

  static byte[] reply(short status, byte[] body) {
    ByteBuffer out = ByteBuffer.allocate(REPLY_HEADER + body.length).order(LITTLE_ENDIAN);
    return out.putInt(REPLY)
        .putShort(VERSION)
        .putShort(status)
        .putInt(body.length)
        .put(body)
        .array();
  }

  static String otherRelease(int rank, int version) {
    return ("Rank %s runs another release, whose groups speak version %s and not %s."
            + " Run the same one on every rank.")
        .formatted(rank, version, VERSION);
  }

  static void checkInterrupt() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancelledException("Joining the group was interrupted.");
    }
  }

  /** The file that holds rank 0's port; null if the rendezvous is an address. */
  @Nullable Path file() {
    return spec.rendezvous().startsWith(FILE)
        ? Path.of(spec.rendezvous().substring(FILE.length()))
        : null;
  }

  /** Null if this rank's messenger can talk to every other. */
  @Nullable GroupException mixedReleases(RankTable table) {
    int[] ranks =
        IntStream.range(0, table.size())
            .filter(rank -> Layers.isOfAnotherRelease(table.address(rank)))
            .toArray();
    return ranks.length == 0
        ? null
        : new GroupException(
            "%s and rank %s run different versions of jfabric. Run the same release on every rank."
                .formatted(name(ranks), spec.rank()),
            ranks);
  }

  private static String name(int[] ranks) {
    return Arrays.stream(ranks)
        .limit(RANKS_NAMED)
        .mapToObj(String::valueOf)
        .collect(
            Collectors.joining(
                ", ",
                ranks.length == 1 ? "Rank " : "Ranks ",
                ranks.length > RANKS_NAMED ? " and more" : ""));
  }

  GroupException missing(int[] ranks, String detail) {
    return new GroupException(
        "%s of %s did not come to %s in time (%s).%s"
            .formatted(
                name(ranks),
                spec.size(),
                Text.quote(spec.rendezvous()),
                GroupOptions.JOIN_TIMEOUT,
                detail),
        ranks);
  }

  private RankTable attend() {
    for (long pause = 5; ; pause = Math.min(2 * pause, 250)) {
      checkInterrupt();
      try (Socket socket = new Socket(Proxy.NO_PROXY)) {
        socket.connect(locate(), CONNECT_MILLIS);
        socket.setSoTimeout(SLICE_MILLIS);
        long patience = Math.max(0, TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime()));
        socket.getOutputStream().write(request(spec, patience, entry));
        return readReply(socket.getInputStream());
      } catch (IOException notYet) {
        if (System.nanoTime() - deadline >= 0) {
          String why = Text.printable(String.valueOf(notYet.getMessage()));
          throw missing(new int[] {0}, " The last try gave: " + why + ".");
        }
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pause));
    }
  }

  /** Looked up anew each time, since a name may appear only when its pod has started. */
  private InetSocketAddress locate() throws IOException {
    Path file = file();
    if (file == null) {
      InetSocketAddress address = SocketAddresses.parse(spec.rendezvous());
      return new InetSocketAddress(
          InetAddress.getByName(address.getHostString()), address.getPort());
    }
    String port = "";
    if (Files.isRegularFile(file) && Files.size(file) < 8) {
      port = Files.readString(file).strip();
    }
    if (!port.matches("\\d{1,5}") || Integer.parseInt(port) > 0xffff) {
      throw new IOException("no such file holds a port");
    }
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(port));
  }

  private RankTable readReply(InputStream in) throws IOException {
    ByteBuffer header = ByteBuffer.wrap(read(in, REPLY_HEADER)).order(LITTLE_ENDIAN);
    boolean ours = header.getInt() == REPLY;
    short version = header.getShort();
    short status = header.getShort();
    int length = header.getInt();
    if (!ours || length < 0 || length > spec.size() * (RankTable.MOST_ENTRY + Integer.BYTES)) {
      throw new IOException("what listens there is not a group's rank 0");
    }
    if (version != VERSION) {
      throw new GroupException(otherRelease(0, version), 0);
    }
    byte[] body = read(in, length);
    if (status == MISSING) {
      int[] ranks = new int[length / Integer.BYTES];
      ByteBuffer.wrap(body).order(LITTLE_ENDIAN).asIntBuffer().get(ranks);
      if (ranks.length == 0
          || Arrays.stream(ranks).anyMatch(rank -> rank < 1 || rank >= spec.size())) {
        throw new IOException("the list of missing ranks is damaged");
      }
      throw missing(ranks, "");
    }
    if (status != TABLE) {
      String objection = new String(body, UTF_8);
      if (status != REFUSED || objection.isBlank()) {
        throw new IOException("the reply is damaged");
      }
      throw new GroupException(Text.printable(objection), spec.rank());
    }
    try {
      return new RankTable(body, spec.size());
    } catch (IllegalArgumentException damaged) {
      throw new IOException(damaged.getMessage(), damaged);
    }
  }

  private byte[] read(InputStream in, int length) throws IOException {
    byte[] bytes = new byte[length];
    for (int done = 0; done < length; ) {
      checkInterrupt();
      try {
        int count = in.read(bytes, done, length - done);
        if (count < 0) {
          throw new EOFException("the connection was closed");
        }
        done += count;
      } catch (SocketTimeoutException silent) {
        if (System.nanoTime() - deadline >= GRACE) {
          throw silent;
        }
      }
    }
    return bytes;
  }
}
