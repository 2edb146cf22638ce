package io.jfabric.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.Endpoint;
import io.jfabric.Listener;
import io.jfabric.Option;
import io.jfabric.TimedOutException;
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
final class ListenerImpl implements Listener {
  private final Engine engine;
  private final int backlog;
  private final ArrayDeque<EndpointImpl> waiting = new ArrayDeque<>();

  /** Those that wait, and those that the worker has yet to hear of. */
  private final AtomicInteger expected = new AtomicInteger();

  private volatile InetSocketAddress address;
  private volatile Runnable onRoom = () -> {};
  private @Nullable Runnable closeSocket;
  private @Nullable Consumer<? super Endpoint> callback;

  ListenerImpl(Engine engine, InetSocketAddress wanted) {
    this.engine = engine;
    address = wanted;
    backlog = engine.fabric.option(Option.LISTEN_BACKLOG);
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
  void arrived(EndpointImpl endpoint) {
    waiting.add(endpoint);
    handOut();
  }

  @Override
  public InetSocketAddress address() {
    return address;
  }

  @Override
  public Endpoint accept() {
    return accept(engine.fabric.option(Option.TIMEOUT));
  }

  @Override
  public Endpoint accept(Duration timeout) {
    return engine.guard.call(
        () -> {
          checkOpen();
          engine.progress.refuseInCallback("A blocking accept");
          if (waiting.isEmpty()
              && !engine.waiting.until(
                  () -> !waiting.isEmpty() || isClosed(), Units.nanos(timeout))) {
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
    int entry = engine.guard.enter();
    try {
      checkOpen();
      return take();
    } finally {
      engine.guard.exit(entry);
    }
  }

  @Override
  public Listener onAccept(Consumer<? super Endpoint> newCallback) {
    Objects.requireNonNull(newCallback, "callback");
    return engine.guard.call(
        () -> {
          checkOpen();
          callback = newCallback;
          if (!waiting.isEmpty()) {
            engine.inbox.post(this::handOut);
          }
          return this;
        });
  }

  @Override
  public void close() {
    engine.guard.runUnlessGone(
        () -> {
          Runnable close = closeSocket;
          closeSocket = null;
          if (close != null) {
            close.run();
            waiting.forEach(endpoint -> endpoint.life.abort());
            waiting.clear();
          }
        });
  }

  @Override
  public String toString() {
    return "Listener on " + SocketAddresses.format(address);
  }

  private void handOut() {
    while (callback != null && !waiting.isEmpty()) {
      Consumer<? super Endpoint> taker = callback;
      Endpoint endpoint = Objects.requireNonNull(take());
      engine.callbacks.now(() -> taker.accept(endpoint));
    }
  }

  private @Nullable Endpoint take() {
    Endpoint endpoint = waiting.poll();
    expect(endpoint == null ? 0 : -1);
    return endpoint;
  }

  private void checkOpen() {
    if (isClosed()) {
      throw new IllegalStateException(this + " is closed. Listen again.");
    }
  }
}
