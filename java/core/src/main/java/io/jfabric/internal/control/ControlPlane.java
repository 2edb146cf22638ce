package io.jfabric.internal.control;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.internal.support.CoarseClock;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.support.Recorder;
import io.jfabric.internal.support.Timers;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Units;
import io.jfabric.spi.Settings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A fabric's daemon thread, which serves all its control connections and keeps a coarse clock.
 * Thread-safe.
 */
public final class ControlPlane {
  /** Each tick wakes the thread, which an idle process pays for. */
  private static final long LONGEST_TICK_MILLIS = 250;

  private static final long SHORTEST_TICK_MILLIS = 10;
  private static final long PATIENCE_SECONDS = 5;

  public final CoarseClock clock = new CoarseClock();
  final SharedKey key;
  final long handshakeNanos;
  final long livenessNanos;
  final int backlog;
  final PortRange ports;
  final Selector selector;

  /** Only the thread touches it. */
  final Set<Served> served = new LinkedHashSet<>();

  /** They expire on ticks, so that many connections share a wake-up. Only the thread's. */
  final Timers timers = new Timers();

  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Thread thread;

  private volatile boolean stopping;
  private long tickMillis = LONGEST_TICK_MILLIS;

  /** A socket of the thread's. */
  interface Served {
    void ready(SelectionKey selected);

    /** Closes the socket, after an unexpected failure or with the fabric. */
    void drop();
  }

  /** Starts the thread. An empty key stands for none. */
  public ControlPlane(Settings settings, byte[] sharedKey) {
    key = new SharedKey(sharedKey);
    handshakeNanos = Units.nanos(settings.get(Option.CONNECT_TIMEOUT));
    livenessNanos = Units.nanos(settings.get(Option.LIVENESS_TIMEOUT));
    backlog = settings.get(Option.LISTEN_BACKLOG);
    ports = PortRange.parse(settings.get(Option.PORTS));
    tickOftenEnoughFor(handshakeNanos);
    try {
      selector = Selector.open();
    } catch (IOException failure) {
      throw new FabricException(
          "Cannot open a selector: " + failure.getMessage() + ". Raise `ulimit -n`.",
          "",
          0,
          failure);
    }
    thread = new Thread(this::serve, "jfabric-control");
    thread.setDaemon(true);
    thread.start();
  }

  /** Binds a listener. */
  public ControlListener listen(
      InetSocketAddress address, LocalWorker localWorker, ControlListener.Observer observer) {
    ControlListener listener = new ControlListener(this, address, localWorker, observer, null);
    execute(listener::start);
    return listener;
  }

  /** Binds a listener whose peers get their worker later. The taker runs on the control thread. */
  public ControlListener listenShared(
      InetSocketAddress address, LocalWorker localWorker, Consumer<? super HeldPeer> taker) {
    ControlListener listener = new ControlListener(this, address, localWorker, null, taker);
    execute(listener::start);
    return listener;
  }

  /** Starts a handshake; the observer learns how it ends. */
  public ControlConnection connect(
      InetSocketAddress address,
      @Nullable InetSocketAddress from,
      long link,
      LocalWorker localWorker,
      ControlConnection.Observer observer) {
    ClientConnection connection = new ClientConnection(this, address, link, localWorker, observer);
    connection.from = from;
    execute(connection::start);
    if (!address.isUnresolved()) {
      execute(() -> connection.dial(address));
      return connection;
    }
    // A look-up may block for longer than peers wait for heartbeats.
    Thread lookup = new Thread(() -> resolve(address, connection), "jfabric-lookup");
    lookup.setDaemon(true);
    lookup.start();
    return connection;
  }

  /** Closes every socket, and ends the thread. */
  public void close() {
    executeAndWait(() -> stopping = true);
  }

  /** Makes ticks fine enough to keep to an interval. Called by the thread, or before it starts. */
  void tickOftenEnoughFor(long nanos) {
    long millis = TimeUnit.NANOSECONDS.toMillis(nanos) / 4;
    tickMillis = Math.max(SHORTEST_TICK_MILLIS, Math.min(tickMillis, millis));
  }

  int livenessMillis() {
    return (int) Math.min(Integer.MAX_VALUE, TimeUnit.NANOSECONDS.toMillis(livenessNanos));
  }

  void execute(Runnable task) {
    tasks.add(task);
    selector.wakeup();
  }

  /** Returns when the sockets that the task closed have given up their ports. */
  void executeAndWait(Runnable task) {
    Semaphore done = new Semaphore(0);
    execute(
        () -> {
          try {
            task.run();
            if (stopping) {
              shutDown();
            } else {
              selector.selectNow(this::dispatch);
            }
          } catch (IOException failure) {
            logFailure(failure);
          } finally {
            done.release();
          }
        });
    boolean interrupted = Thread.interrupted();
    try {
      if (thread.isAlive() && !done.tryAcquire(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
        Log.warn("The control thread is slow; a port may stay bound for a moment.");
      }
    } catch (InterruptedException again) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void resolve(InetSocketAddress address, ClientConnection connection) {
    try {
      InetSocketAddress resolved = SocketAddresses.resolve(address);
      execute(() -> connection.dial(resolved));
    } catch (FabricException unknown) {
      execute(() -> connection.fail(unknown));
    }
  }

  private void serve() {
    long nextTick = System.nanoTime();
    while (!stopping) {
      try {
        if (tasks.isEmpty()) {
          // On a slow clock, each operation that a tick falls into would be recorded as slow.
          selector.select(this::dispatch, Recorder.isStarted() ? SHORTEST_TICK_MILLIS : tickMillis);
        }
        // Read before the sockets, so that a pause of this process is not blamed on its peers.
        long before = System.nanoTime();
        clock.tick(before);
        if (before - nextTick >= 0) {
          nextTick = before + TimeUnit.MILLISECONDS.toNanos(tickMillis) / 2;
          selector.selectNow(this::dispatch);
          timers.expire(before);
        }
        for (Runnable task; !stopping && (task = tasks.poll()) != null; ) {
          task.run();
        }
      } catch (IOException | RuntimeException | Error failure) {
        logFailure(failure);
      }
    }
  }

  private void dispatch(SelectionKey selected) {
    Served socket = (Served) selected.attachment();
    try {
      if (selected.isValid()) {
        socket.ready(selected);
      }
    } catch (RuntimeException | Error failure) {
      socket.drop();
      logFailure(failure);
    }
  }

  private void shutDown() throws IOException {
    List.copyOf(served).forEach(Served::drop);
    selector.close();
  }

  private static void logFailure(Throwable failure) {
    Log.warn("The control thread met a failure.", failure);
  }
}
