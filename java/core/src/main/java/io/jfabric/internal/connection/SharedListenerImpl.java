package io.jfabric.internal.connection;

import io.jfabric.ConnectionRequest;
import io.jfabric.SharedListener;
import io.jfabric.internal.control.ControlListener;
import io.jfabric.internal.control.ControlPlane;
import io.jfabric.internal.poll.Callbacks;
import io.jfabric.internal.poll.Inbox;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.ThreadGuard;
import io.jfabric.internal.text.SocketAddresses;
import java.net.InetSocketAddress;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/** Carries the peers that wait at one address from the control thread to a callback. */
final class SharedListenerImpl implements SharedListener {
  private final ThreadGuard guard;
  private final Inbox inbox;
  private final Callbacks callbacks;
  private final Consumer<? super ConnectionRequest> callback;
  private final Queue<ConnectionRequest> arrived = new ConcurrentLinkedQueue<>();
  private final ControlListener socket;
  private final Set<SharedListener> open;

  SharedListenerImpl(
      Poller poller,
      ControlPlane control,
      Pairing pairing,
      Set<SharedListener> open,
      InetSocketAddress address,
      Consumer<? super ConnectionRequest> callback) {
    guard = poller.guard;
    inbox = poller.inbox;
    callbacks = poller.callbacks;
    this.open = open;
    this.callback = callback;
    socket = control.listenShared(address, pairing, this::admitted);
  }

  @Override
  public InetSocketAddress address() {
    return socket.address();
  }

  @Override
  public void close() {
    guard.runUnlessGone(
        () -> {
          if (open.remove(this)) {
            socket.close();
            drain(ConnectionRequest::reject);
          }
        });
  }

  @Override
  public String toString() {
    return "Shared listener on " + SocketAddresses.format(address());
  }

  /** Runs on the control thread. */
  private void admitted(ConnectionRequest request) {
    arrived.add(request);
    inbox.post(() -> drain(next -> callbacks.now(() -> callback.accept(next))));
  }

  private void drain(Consumer<ConnectionRequest> taker) {
    for (ConnectionRequest next = arrived.poll(); next != null; next = arrived.poll()) {
      taker.accept(next);
    }
  }
}
