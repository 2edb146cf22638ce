package io.jfabric.internal.support;

import io.jfabric.UnavailableException;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.SocketAddresses;
import java.io.Closeable;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import org.jspecify.annotations.Nullable;

/** A listening TCP socket. One thread accepts, and any may close it. */
public final class TcpServer implements Closeable {
  private static final int KERNEL_BACKLOG = 4096;

  private final ServerSocketChannel socket = ServerSocketChannel.open();
  private final InetSocketAddress address;

  private TcpServer(InetSocketAddress local) throws IOException {
    try {
      socket.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(local, KERNEL_BACKLOG);
      address = (InetSocketAddress) socket.getLocalAddress();
    } catch (IOException | UnsupportedAddressTypeException failure) {
      close();
      throw failure instanceof IOException io
          ? io
          : new IOException("this JVM has no IPv6", failure);
    }
  }

  /** Binds an address that is resolved. Port 0 stands for a free one of the range. */
  public static TcpServer bind(InetSocketAddress local, PortRange ports) throws IOException {
    if (local.getPort() != 0 || ports.isAny()) {
      return new TcpServer(local);
    }
    InetAddress ip = local.getAddress();
    return ports.bind(
        ip,
        true,
        port -> {
          try {
            return new TcpServer(new InetSocketAddress(ip, port));
          } catch (BindException failure) {
            // Its message is in the user's language.
            if (PortRange.canBind(ip, 0, true)) {
              return null;
            }
            throw failure;
          }
        });
  }

  /** Resolves and binds an application's address, or throws {@link UnavailableException}. */
  public static TcpServer listen(InetSocketAddress wanted, PortRange ports) {
    try {
      return bind(SocketAddresses.resolve(wanted), ports);
    } catch (IOException failure) {
      throw new UnavailableException(
          "Cannot listen on %s: %s. Use a free port, or port 0, and an address of this host."
              .formatted(SocketAddresses.format(wanted), failure.getMessage()),
          "",
          0,
          failure);
    }
  }

  /** The bound address. */
  public InetSocketAddress address() {
    return address;
  }

  /** Has a selector tell of clients. From then on, {@link #accept} does not block. */
  public SelectionKey register(Selector selector, @Nullable Object attachment) throws IOException {
    return socket.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT, attachment);
  }

  /** The next client; null if it is registered and none waits. */
  public @Nullable SocketChannel accept() throws IOException {
    return socket.accept();
  }

  public boolean isOpen() {
    return socket.isOpen();
  }

  @Override
  public void close() {
    closeQuietly(socket);
  }

  /** Closes a socket whose failure to close concerns nobody. */
  public static void closeQuietly(@Nullable Closeable channel) {
    try {
      if (channel != null) {
        channel.close();
      }
    } catch (IOException failure) {
      Log.debug("Closing a socket failed: " + failure.getMessage());
    }
  }
}
