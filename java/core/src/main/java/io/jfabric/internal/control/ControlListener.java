package io.jfabric.internal.control;

import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.TcpServer;
import io.jfabric.internal.support.Timer;
import io.jfabric.internal.text.SocketAddresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.ZoneId;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A listening socket and its handshakes. Any thread may call the public methods; the rest runs on
 * the control thread.
 *
 * <p>A peer waits in up to three queues: the kernel's, then among the handshakes, then in the
 * backlog of those that are not yet accepted. Each is bounded, and a full one holds up the one
 * before it.
 */
public final class ControlListener extends Timer implements ControlPlane.Served {
  /** When all places are taken, a handshake older than this gives its place to a newcomer. */
  static final long SQUATTER_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final long WARNING_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

  final ControlPlane plane;
  final LocalWorker localWorker;

  /** Exactly one of these two takes the peers. */
  final @Nullable Observer observer;

  final @Nullable Consumer<? super HeldPeer> sharer;

  /** Peers that wait for a worker. They outlive this socket. */
  final Set<ServerConnection> held = new LinkedHashSet<>();

  private final TcpServer socket;
  private final Set<ServerConnection> handshakes = new LinkedHashSet<>();

  /** Handshakes that lack only room in the backlog. They keep their places, however old. */
  private final Set<ServerConnection> queued = new LinkedHashSet<>();

  private @Nullable SelectionKey selection;
  private long nextWarning = System.nanoTime();
  private long nextVersionWarning = nextWarning;

  /** Takes the peers that pass the handshake, on the control thread. It must not block. */
  public interface Observer {
    /** Whether another peer may wait to be accepted. */
    boolean hasRoom();

    /** Takes a peer, which this side knows by the number {@code link}. */
    ControlConnection.Observer joined(ControlConnection connection, long link);
  }

  ControlListener(
      ControlPlane plane,
      InetSocketAddress wanted,
      LocalWorker localWorker,
      @Nullable Observer observer,
      @Nullable Consumer<? super HeldPeer> sharer) {
    this.plane = plane;
    this.localWorker = localWorker;
    this.observer = observer;
    this.sharer = sharer;
    prepareForDescriptorLimit();
    socket = TcpServer.listen(wanted, plane.ports);
  }

  /** The bound address. */
  public InetSocketAddress address() {
    return socket.address();
  }

  /** Frees the port, and drops the handshakes under way. No peer joins afterwards. */
  public void close() {
    plane.executeAndWait(this::drop);
  }

  /** Tells it that its observer may have room again. */
  public void roomFreed() {
    plane.execute(this::admitQueued);
  }

  @Override
  public void ready(SelectionKey selected) {
    if (handshakes.size() + queued.size() >= plane.backlog && !evictSquatter()) {
      want(0);
      return;
    }
    try {
      SocketChannel client = socket.accept();
      if (client != null) {
        greet(client);
      }
    } catch (IOException failure) {
      // The socket stays ready, so only the next tick tries again.
      want(0);
      warn(failure);
    }
  }

  @Override
  public void expire() {
    plane.timers.schedule(this, 0); // Every tick.
    admitQueued();
    want(SelectionKey.OP_ACCEPT);
  }

  @Override
  public void drop() {
    plane.served.remove(this);
    plane.timers.cancel(this);
    socket.close();
    List.copyOf(handshakes).forEach(ServerConnection::end);
    List.copyOf(queued).forEach(ServerConnection::end);
  }

  void start() {
    try {
      selection = socket.register(plane.selector, this);
      plane.served.add(this);
      plane.timers.schedule(this, 0);
    } catch (IOException closed) {
      drop();
    }
  }

  /** Lets a peer that has proved its key into the backlog, in its turn. */
  void enqueue(ServerConnection connection) {
    handshakes.remove(connection);
    queued.add(connection);
    admitQueued();
  }

  /** The peer has a worker, or is gone. */
  void forget(ServerConnection connection) {
    if (handshakes.remove(connection) || queued.remove(connection)) {
      want(SelectionKey.OP_ACCEPT);
    } else if (held.remove(connection) && !queued.isEmpty()) {
      roomFreed();
    }
  }

  /** At most once a minute, so that no client can fill the log. */
  void warnOfVersion(String peer, int version) {
    long now = System.nanoTime();
    if (now - nextVersionWarning >= 0) {
      nextVersionWarning = now + WARNING_INTERVAL_NANOS;
      Log.warn("Refused " + peer + ": it " + Frame.otherVersion(version));
    }
  }

  private void admitQueued() {
    while (!queued.isEmpty()
        && (observer == null ? held.size() < plane.backlog : observer.hasRoom())) {
      ServerConnection next = queued.iterator().next();
      forget(next);
      next.admit();
    }
  }

  private boolean evictSquatter() {
    ServerConnection oldest = handshakes.isEmpty() ? null : handshakes.iterator().next();
    if (oldest == null || oldest.age(System.nanoTime()) < SQUATTER_NANOS) {
      return false;
    }
    oldest.tooSlow();
    return true;
  }

  /** What goes wrong here costs only this client. */
  private void greet(SocketChannel client) {
    boolean greeted = false;
    try {
      ServerConnection connection =
          new ServerConnection(this, (InetSocketAddress) client.getRemoteAddress());
      connection.attach(client, SelectionKey.OP_READ);
      connection.connected(client);
      connection.start();
      handshakes.add(connection);
      greeted = true;
    } catch (IOException gone) {
      Log.debug("A client went away at once: " + gone.getMessage());
    } finally {
      if (!greeted) {
        TcpServer.closeQuietly(client);
      }
    }
  }

  private void warn(IOException failure) {
    long now = System.nanoTime();
    if (now - nextWarning >= 0) {
      nextWarning = now + WARNING_INTERVAL_NANOS;
      Log.warn(
          "The listener on %s cannot accept: %s. New clients wait until others have left. Raise `ulimit -n`."
              .formatted(SocketAddresses.format(address()), failure.getMessage()));
    }
  }

  /**
   * The JDK reads files for its first log record and its first keyed hash. If it then has no
   * descriptor, those classes stay broken until the JVM ends.
   */
  private void prepareForDescriptorLimit() {
    Log.debug("Opening a listener. Log times are in " + ZoneId.systemDefault());
    plane.key.prepare();
  }

  private void want(int interest) {
    if (selection != null && selection.isValid()) {
      selection.interestOps(interest);
    }
  }
}
