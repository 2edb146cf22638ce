package io.jfabric.internal.connection;

import io.jfabric.Capability;
import io.jfabric.ConnectionRequest;
import io.jfabric.FabricException;
import io.jfabric.Listener;
import io.jfabric.SharedListener;
import io.jfabric.internal.config.WorkerConfig;
import io.jfabric.internal.control.ControlConnection;
import io.jfabric.internal.control.ControlListener;
import io.jfabric.internal.control.ControlPlane;
import io.jfabric.internal.poll.Poller;
import io.jfabric.internal.poll.Waiting;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.spi.NativeListener;
import io.jfabric.spi.Port;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Opens a worker's listeners of both kinds, and leads new peers to them. */
public final class Listeners {
  public final Set<SharedListener> shared = new LinkedHashSet<>();

  private final WorkerConfig config;
  private final Port port;
  private final Poller poller;
  private final Waiting waiting;
  private final ControlPlane control;
  private final ConnectionTable connections;
  private final Connector connector;
  private final Set<ListenerImpl> open = new LinkedHashSet<>();
  private final Map<Integer, Native> natives = new HashMap<>();
  private int nextNumber;
  private boolean warnedOfNativeClient;

  private record Native(NativeListener socket, ListenerImpl listener) {}

  public Listeners(
      WorkerConfig config,
      Port port,
      Poller poller,
      Waiting waiting,
      ControlPlane control,
      ConnectionTable connections,
      Connector connector) {
    this.config = config;
    this.port = port;
    this.poller = poller;
    this.waiting = waiting;
    this.control = control;
    this.connections = connections;
    this.connector = connector;
  }

  public Listener listen(InetSocketAddress address) {
    ListenerImpl listener = new ListenerImpl(config, poller, waiting, address);
    ControlListener socket = control.listen(address, connector.pairing, new Acceptor(listener));
    listener.onRoom(socket::roomFreed);
    return opened(listener, socket.address(), socket::close);
  }

  public SharedListener listenShared(
      InetSocketAddress address, Consumer<? super ConnectionRequest> callback) {
    SharedListener listener =
        new SharedListenerImpl(poller, control, connector.pairing, shared, address, callback);
    shared.add(listener);
    return listener;
  }

  public Listener listenNative(InetSocketAddress address) {
    config.limits.require(Capability.NATIVE_LISTENER);
    int number = nextNumber++;
    NativeListener socket = port.listen(SocketAddresses.resolve(address), number);
    ListenerImpl listener = new ListenerImpl(config, poller, waiting, address);
    natives.put(number, new Native(socket, listener));
    return opened(
        listener,
        socket.address(),
        () -> {
          natives.remove(number);
          socket.close();
        });
  }

  public void connectionRequested(int number, long request) {
    Native target = natives.get(number);
    if (target == null) {
      return;
    }
    if (!target.listener.hasRoom() || !connections.hasRoom()) {
      target.socket.reject(request);
      return;
    }
    try {
      String name = "a client of " + SocketAddresses.format(target.listener.address());
      Connection connection = connector.foreign(name, () -> target.socket.accept(request));
      target.listener.expect(1);
      target.listener.arrived(connection);
    } catch (FabricException refused) {
      if (warnedOfNativeClient) {
        Log.debug(String.valueOf(refused.getMessage()));
      } else {
        warnedOfNativeClient = true;
        Log.warn(refused.getMessage() + " Further ones are logged at the debug level.");
      }
    }
  }

  public List<ListenerImpl> all() {
    return List.copyOf(open);
  }

  public void closeAll() {
    all().forEach(ListenerImpl::close);
    List.copyOf(shared).forEach(SharedListener::close);
  }

  private Listener opened(ListenerImpl listener, InetSocketAddress bound, Runnable closeSocket) {
    open.add(listener);
    listener.bound(
        bound,
        () -> {
          open.remove(listener);
          closeSocket.run();
        });
    return listener;
  }

  /** The control thread's way into one listener. */
  private final class Acceptor implements ControlListener.Observer {
    private final ListenerImpl listener;

    Acceptor(ListenerImpl listener) {
      this.listener = listener;
    }

    @Override
    public boolean hasRoom() {
      return listener.hasRoom();
    }

    @Override
    public ControlConnection.Observer joined(ControlConnection socket, long link) {
      listener.expect(1);
      return new Handshake(
          poller.inbox,
          connector,
          link,
          () -> {
            // Only after the introduction, so that no other peer takes the place in between.
            poller.inbox.post(() -> listener.expect(-1));
            Connection connection = listener.isClosed() ? null : connector.accept(socket);
            if (connection == null) {
              socket.close(false);
            }
            return connection;
          }) {
        @Override
        void introduced(Connection usable) {
          listener.expect(1);
          listener.arrived(usable);
        }
      };
    }
  }
}
