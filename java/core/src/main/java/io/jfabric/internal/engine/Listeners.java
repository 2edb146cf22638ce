package io.jfabric.internal.engine;

import io.jfabric.Capability;
import io.jfabric.ConnectionRequest;
import io.jfabric.FabricException;
import io.jfabric.Listener;
import io.jfabric.SharedListener;
import io.jfabric.internal.control.ControlConnection;
import io.jfabric.internal.control.ControlListener;
import io.jfabric.internal.support.Log;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.spi.NativeListener;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Opens a worker's listeners of both kinds, and leads new peers to them. */
final class Listeners {
  final Set<SharedListener> shared = new LinkedHashSet<>();

  private final Engine engine;
  private final Set<ListenerImpl> open = new LinkedHashSet<>();
  private final Map<Integer, Native> natives = new HashMap<>();
  private int nextNumber;
  private boolean warnedOfNativeClient;

  private record Native(NativeListener socket, ListenerImpl listener) {}

  Listeners(Engine engine) {
    this.engine = engine;
  }

  Listener listen(InetSocketAddress address) {
    ListenerImpl listener = new ListenerImpl(engine, address);
    ControlListener socket =
        engine.control.listen(address, engine.endpoints.pairing, new Doorway(listener));
    listener.onRoom(socket::roomFreed);
    return opened(listener, socket.address(), socket::close);
  }

  SharedListener listenShared(
      InetSocketAddress address, Consumer<? super ConnectionRequest> callback) {
    SharedListener listener = new SharedListenerImpl(engine, address, callback);
    shared.add(listener);
    return listener;
  }

  Listener listenNative(InetSocketAddress address) {
    engine.abilities.require(Capability.NATIVE_LISTENER);
    int number = nextNumber++;
    NativeListener socket = engine.port.listen(SocketAddresses.resolve(address), number);
    ListenerImpl listener = new ListenerImpl(engine, address);
    natives.put(number, new Native(socket, listener));
    return opened(
        listener,
        socket.address(),
        () -> {
          natives.remove(number);
          socket.close();
        });
  }

  void connectionRequested(int number, long request) {
    Native target = natives.get(number);
    if (target == null) {
      return;
    }
    if (!target.listener.hasRoom() || !engine.endpoints.hasRoom()) {
      target.socket.reject(request);
      return;
    }
    try {
      String name = "a client of " + SocketAddresses.format(target.listener.address());
      EndpointImpl endpoint = engine.endpoints.foreign(name, () -> target.socket.accept(request));
      target.listener.expect(1);
      target.listener.arrived(endpoint);
    } catch (FabricException refused) {
      if (warnedOfNativeClient) {
        Log.debug(String.valueOf(refused.getMessage()));
      } else {
        warnedOfNativeClient = true;
        Log.warn(refused.getMessage() + " Further ones are logged at the debug level.");
      }
    }
  }

  List<ListenerImpl> all() {
    return List.copyOf(open);
  }

  void closeAll() {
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
  private final class Doorway implements ControlListener.Observer {
    private final ListenerImpl listener;

    Doorway(ListenerImpl listener) {
      this.listener = listener;
    }

    @Override
    public boolean hasRoom() {
      return listener.hasRoom();
    }

    @Override
    public ControlConnection.Observer joined(ControlConnection connection, long link) {
      listener.expect(1);
      return new Handshake(
          engine,
          link,
          () -> {
            // Only after the introduction, so that no other peer takes the place in between.
            engine.inbox.post(() -> listener.expect(-1));
            EndpointImpl endpoint =
                listener.isClosed() ? null : engine.endpoints.accept(connection);
            if (endpoint == null) {
              connection.close(false);
            }
            return endpoint;
          }) {
        @Override
        void introduced(EndpointImpl usable) {
          listener.expect(1);
          listener.arrived(usable);
        }
      };
    }
  }
}
