package io.jfabric.internal.connection;

import io.jfabric.CancelledException;
import io.jfabric.Endpoint;
import io.jfabric.Listener;
import io.jfabric.Option;
import io.jfabric.TimedOutException;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.poll.Waiting;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Units;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The peers that wait to be accepted at one address. */
public final class ListenerImpl implements Listener {
  private final WorkerConfig config;
  private final Poller poller;
  private final ThreadGuard guard;
  private final Waiting waiting;
  private final int backlog;
  private final ArrayDeque<Connection> queue = new ArrayDeque<>();

  /** Those that wait, and those that the worker has yet to hear of. */
  private final AtomicInteger expected = new AtomicInteger();

  private volatile InetSocketAddress address;
  private volatile Runnable onRoom = () -> {};
  private @Nullable Runnable closeSocket;
  private @Nullable Consumer<? super Endpoint> callback;

  ListenerImpl(WorkerConfig config, Poller poller, Waiting waiting, InetSocketAddress wanted) {
    this.config = config;
    this.poller = poller;
    guard = poller.guard;
    this.waiting = waiting;
    address = wanted;
    backlog = config.option(Option.LISTEN_BACKLOG);
  }

  void bound(InetSocketAddress real, Runnable close) {
    address = real;
    closeSocket = close;
  }

  /** Sets what runs when a full backlog gets room. */
  void onRoom(Runnable callback) {
    onRoom = callback;
  }

  /** Any thread may call it. */
  boolean hasRoom() {
    return expected.get() < backlog;
  }

  /** Any thread may call it. */
  void expect(int more) {
    if (expected.addAndGet(more) == backlog - 1 && more < 0) {
      onRoom.run();
    }
  }

  boolean isClosed() {
    return closeSocket == null;
  }

  /** Called inside a poll. The callback runs at once, and so before the peer's first handler. */
  void arrived(Connection connection) {
    queue.add(connection);
    handOut();
  }

  @Override
  public InetSocketAddress address() {
    return address;
  }

  @Override
  public Endpoint accept() {
    return accept(config.option(Option.TIMEOUT));
  }

  @Override
  public Endpoint accept(Duration timeout) {
    return guard.call(
        () -> {
          checkOpen();
          poller.refuseInCallback("A blocking accept");
          if (queue.isEmpty()
              && !waiting.until(() -> !queue.isEmpty() || isClosed(), Units.nanos(timeout))) {
            throw new TimedOutException(
                "No peer connected to %s within %s."
                    .formatted(SocketAddresses.format(address), Units.duration(timeout)));
          }
          Endpoint endpoint = take();
          if (endpoint == null) {
            throw new CancelledException(this + " was closed during the wait.");
          }
          return endpoint;
        });
  }

  @Override
  public @Nullable Endpoint tryAccept() {
    int entry = guard.enter();
    try {
      checkOpen();
      return take();
    } finally {
      guard.exit(entry);
    }
  }

  @Override
  public Listener onAccept(Consumer<? super Endpoint> newCallback) {
    Objects.requireNonNull(newCallback, "callback");
    return guard.call(
        () -> {
          checkOpen();
          callback = newCallback;
          if (!queue.isEmpty()) {
            poller.inbox.post(this::handOut);
          }
          return this;
        });
  }

  @Override
  public void close() {
    guard.runUnlessGone(
        () -> {
          Runnable close = closeSocket;
          closeSocket = null;
          if (close != null) {
            close.run();
            queue.forEach(connection -> connection.abort());
            queue.clear();
          }
        });
  }

  @Override
  public String toString() {
    return "Listener on " + SocketAddresses.format(address);
  }

  private void handOut() {
    while (callback != null && !queue.isEmpty()) {
      Consumer<? super Endpoint> taker = callback;
      Endpoint endpoint = Objects.requireNonNull(take());
      poller.callbacks.now(() -> taker.accept(endpoint));
    }
  }

  private @Nullable Endpoint take() {
    Connection connection = queue.poll();
    expect(connection == null ? 0 : -1);
    return connection == null ? null : connection.protocols.endpoint();
  }

  private void checkOpen() {
    if (isClosed()) {
      throw new IllegalStateException(this + " is closed. Listen again.");
    }
  }
}
