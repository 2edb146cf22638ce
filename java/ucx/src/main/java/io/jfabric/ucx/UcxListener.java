package io.jfabric.ucx;

import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_accept;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_connect_socket;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_listen;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_listener_close;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_listener_ip_port;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_listener_next;
import static io.jfabric.bindings.ucx.datapath.UcxDatapath.jf_ucx_reject;

import io.jfabric.UnavailableException;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.spi.Events;
import io.jfabric.spi.NativeListener;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.util.List;

/** UCX's own listener. Confined as its port is; owns the native listener. */
final class UcxListener implements NativeListener {
  private final List<UcxListener> open;
  private final int number;
  private final InetSocketAddress address;
  private long handle;

  /** The client that is being reported, until it is accepted or rejected. */
  private long undecided;

  /** Starts to listen, and stays in {@code open} until it is closed. */
  UcxListener(
      long port, InetSocketAddress wanted, PortRange ipPorts, int number, List<UcxListener> open) {
    this.open = open;
    this.number = number;
    InetSocketAddress resolved = SocketAddresses.resolve(wanted);
    byte[] ip = resolved.getAddress().getAddress();
    if (resolved.getPort() != 0 || ipPorts.isAny()) {
      handle = jf_ucx_listen(port, ip, ip.length, scope(resolved), resolved.getPort());
    } else {
      handle =
          ipPorts.bind(
              resolved.getAddress(),
              false,
              free -> {
                long result = jf_ucx_listen(port, ip, ip.length, scope(resolved), free);
                return result == -Library.BUSY ? null : result;
              });
    }
    if (handle < 0) {
      String advice = Library.code(handle) == Library.BUSY ? " The port is in use." : "";
      throw unavailable("Cannot listen on ", resolved, "ucp_listener_create", handle, advice);
    }
    int bound = jf_ucx_listener_ip_port(handle);
    address = bound < 0 ? resolved : new InetSocketAddress(resolved.getAddress(), bound);
    open.add(this);
  }

  /** Starts to connect to a listener, and returns the peer. */
  static long connect(long port, InetSocketAddress address) {
    InetSocketAddress resolved = SocketAddresses.resolve(address);
    byte[] ip = resolved.getAddress().getAddress();
    long peer = jf_ucx_connect_socket(port, ip, ip.length, scope(resolved), resolved.getPort());
    if (peer < 0) {
      throw unavailable("Cannot connect to ", resolved, "ucp_ep_create", peer, "");
    }
    return peer;
  }

  void reportClients(Events events) {
    while (handle != 0 && (undecided = jf_ucx_listener_next(handle)) != 0) {
      events.connectionRequested(number, undecided);
      reject(undecided);
    }
  }

  @Override
  public InetSocketAddress address() {
    return address;
  }

  @Override
  public long accept(long request) {
    if (request == 0 || request != undecided) {
      throw new UnavailableException("The client was turned away when its listener closed.");
    }
    undecided = 0;
    long peer = jf_ucx_accept(handle, request);
    if (peer < 0) {
      String advice = " Check that it uses the same version of UCX, transport and device.";
      throw unavailable("Cannot accept a client on ", address, "ucp_ep_create", peer, advice);
    }
    return peer;
  }

  @Override
  public void reject(long request) {
    if (request != 0 && request == undecided) {
      undecided = 0;
      jf_ucx_reject(handle, request);
    }
  }

  @Override
  public void close() {
    if (handle != 0) {
      reject(undecided);
      jf_ucx_listener_close(handle);
      handle = 0;
      open.remove(this);
    }
  }

  private static int scope(InetSocketAddress address) {
    return address.getAddress() instanceof Inet6Address v6 ? v6.getScopeId() : 0;
  }

  private static UnavailableException unavailable(
      String what, InetSocketAddress address, String call, long result, String advice) {
    String message = Library.explain(what + SocketAddresses.format(address), call, result) + advice;
    return new UnavailableException(message, call, Library.code(result), null);
  }
}
