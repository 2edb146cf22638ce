package io.jfabric.internal.control;

import io.jfabric.ConnectionRequest;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;

/** A peer that has proved its key to a shared listener, and has no worker yet. Thread-safe. */
public final class HeldPeer implements ConnectionRequest {
  private final ServerConnection connection;
  private final AtomicBoolean answered = new AtomicBoolean();

  HeldPeer(ServerConnection connection) {
    this.connection = connection;
  }

  /** Takes a request for a worker of this plane, which must then {@link #resume} or close it. */
  public static HeldPeer claim(ConnectionRequest request, ControlPlane plane) {
    if (!(Objects.requireNonNull(request, "request") instanceof HeldPeer own)
        || own.connection.plane != plane) {
      throw new IllegalArgumentException(
          "The request came to another fabric. Accept it with a worker of the listener's.");
    }
    if (!own.answered.compareAndSet(false, true)) {
      throw new IllegalStateException(own + " was already accepted or rejected.");
    }
    return own;
  }

  /** Goes on with the handshake, for a worker that knows the peer by the number {@code link}. */
  public ControlConnection resume(
      LocalWorker localWorker, long link, ControlConnection.Observer observer) {
    connection.plane.execute(() -> connection.resume(localWorker, link, observer));
    return connection;
  }

  @Override
  public InetSocketAddress remoteAddress() {
    return connection.remote;
  }

  @Override
  public InetSocketAddress localAddress() {
    return Objects.requireNonNull(connection.localAddress());
  }

  @Override
  public boolean isPending() {
    return !answered.get() && !connection.isClosed();
  }

  @Override
  public void reject() {
    if (answered.compareAndSet(false, true)) {
      connection.plane.execute(connection::reject);
    }
  }

  @Override
  public String toString() {
    return "The connection request from " + connection.peerName();
  }
}
