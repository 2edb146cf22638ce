package io.jfabric.messaging;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Transport;
import io.jfabric.UnavailableException;
import io.jfabric.messaging.internal.service.ServiceImpl;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A messenger that runs on daemon threads of its own, as a server, a client or both. Any thread may
 * call it. It owns its threads and fabrics, and with those the memory that it gave out.
 *
 * <p>Each of its {@link MessengerOptions#THREADS} polls one {@link Messenger}, and each peer
 * belongs to one of them. Handlers run and futures complete on those threads, so neither they nor
 * what is chained on a future may block. Joining one of its futures there throws.
 */
public interface Service extends AutoCloseable {
  /**
   * Starts a service on the rails that {@link Messenger#open()} would take.
   *
   * @throws UnavailableException if there is none
   */
  static Service start() {
    return start(Fabric.builder());
  }

  /** Starts with a builder's options, as {@link Messenger#open(Fabric.Builder)} opens. */
  static Service start(Fabric.Builder options) {
    return ServiceImpl.start(options);
  }

  /** The transport and device of each rail that it has opened. */
  List<Transport> transports();

  /** Listens as {@link Messenger#listen} does, and gives its clients to the threads in turn. */
  InetSocketAddress listen(String address);

  /**
   * Sets the handler for calls, requests and messages of a type from 0 to {@link
   * Messenger#MAX_TYPE}, or removes it, at once.
   */
  void onCall(int type, ServiceCall.@Nullable Handler handler);

  /**
   * The service or messenger that listens at {@code host:port} or {@code [v6]:port}. It returns at
   * once, and connects in the background.
   *
   * @throws IllegalArgumentException if the text is no such address
   */
  ServicePeer connect(String address);

  /**
   * An address for {@link #peer}, to hand out by the application's own means in place of {@link
   * #listen}. Each call gives that of the next thread, in turn.
   */
  byte[] address();

  /**
   * The one service or messenger that gave this address. It returns at once, and connects in the
   * background. Unlike a peer from {@link #connect}, it never leads to a successor: once it is
   * lost, its operations fail at once.
   *
   * @throws IllegalArgumentException if the bytes are no such address
   */
  ServicePeer peer(byte[] address);

  /**
   * Runs a task on each thread, as a callback of its messenger: to set plain handlers, post
   * receives, expose windows or read {@link Messenger#describe}.
   */
  CompletableFuture<@Nullable Void> runOnEachThread(Consumer<? super Messenger> task);

  /** See {@link Messenger#allocate}. */
  Region allocate(long bytes);

  /** See {@link Messenger#register}. */
  Region register(ByteBuffer direct);

  /** See {@link Messenger#map(Path, Access)}. */
  Region map(Path file, Access access);

  /** See {@link Messenger#map(Path, Access, long, long)}. */
  Region map(Path file, Access access, long offset, long length);

  /**
   * Stops listening, and closes as {@link Messenger#close} does: what has started has {@link
   * io.jfabric.Option#CLOSE_TIMEOUT} to finish, and every future completes. It waits for that,
   * except on one of its own threads. Idempotent.
   */
  @Override
  void close();
}
