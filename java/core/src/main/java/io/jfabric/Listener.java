package io.jfabric;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Accepts peers for a worker. Handshakes go on in the background, up to {@link
 * Option#LISTEN_BACKLOG} peers ahead; later ones wait for their turn, for at most {@link
 * Option#CONNECT_TIMEOUT}. Only the thread that owns the worker may call it, except {@link
 * #address}. It holds no memory of the application's.
 */
public interface Listener extends AutoCloseable {
  /** The bound address, with the real port. */
  InetSocketAddress address();

  /** Accepts as {@link #accept(Duration)} does, for at most {@link Option#TIMEOUT}. */
  Endpoint accept();

  /**
   * Polls the worker until a peer has connected.
   *
   * @throws TimedOutException if the time is up first
   * @throws CancelledException if the thread is interrupted, or the listener is closed meanwhile
   */
  Endpoint accept(Duration timeout);

  /** The next peer that an earlier poll found, or null. */
  @Nullable Endpoint tryAccept();

  /** Hands each peer, those that already wait too, to a callback that runs from a poll. */
  Listener onAccept(Consumer<? super Endpoint> callback);

  /** Stops listening, and drops peers that were not accepted. Idempotent. */
  @Override
  void close();
}
