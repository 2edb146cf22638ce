package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.TimedOutException;
import io.jfabric.UnavailableException;
import io.jfabric.internal.support.TcpServer;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.SocketAddresses;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Tells a messenger's address to whoever connects over TCP, and asks others for theirs. It runs on
 * daemon threads, so neither side's polling holds up the other. Thread-safe.
 */
public final class AddressServer implements AutoCloseable {

  private static final long PAUSE_AFTER_FAILURE = 10_000_000;

  private final TcpServer socket;
  private final InetSocketAddress address;
  private final Thread thread;

  /** Listens, and asks for the content for each client. */
  public AddressServer(String address, PortRange ports, Supplier<byte[]> content) {
    InetSocketAddress local = SocketAddresses.resolve(SocketAddresses.parse(address));
    socket = TcpServer.listen(local, ports);
    this.address = new InetSocketAddress(local.getAddress(), socket.address().getPort());
    thread = daemon(() -> serve(content));
  }

  /** The bound address. */
  public InetSocketAddress address() {
    return address;
  }

  /** Parses an address to connect to, without resolving it. */
  public static InetSocketAddress checkRemote(String address) {
    InetSocketAddress remote = SocketAddresses.parse(address);
    if (!remote.isUnresolved() || remote.getPort() == 0) {
      throw new IllegalArgumentException(
          Text.quote(address) + " names no listener. Write it as host:port or [v6]:port.");
    }
    return remote;
  }

  /** Starts to fetch an address; the result fails with a {@link FabricException}. */
  public static CompletableFuture<MessengerAddress> ask(String address, Duration timeout) {
    InetSocketAddress remote = checkRemote(address);
    return CompletableFuture.supplyAsync(
        () -> fetch(remote, address, timeout), AddressServer::daemon);
  }

  /** The port is free when it returns. */
  @Override
  public void close() {
    socket.close();
    try {
      thread.join(1000);
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void serve(Supplier<byte[]> content) {
    while (socket.isOpen()) {
      // An address fits a new socket's buffer, so a client that does not read holds up nobody.
      try (SocketChannel client = Objects.requireNonNull(socket.accept())) {
        client.write(ByteBuffer.wrap(MessengerAddress.parse(content.get()).toAnnouncement()));
      } catch (IOException gone) {
        LockSupport.parkNanos(socket.isOpen() ? PAUSE_AFTER_FAILURE : 0);
      }
    }
  }

  private static MessengerAddress fetch(
      InetSocketAddress remote, String address, Duration timeout) {
    int millis = (int) Math.max(1, Math.min(Integer.MAX_VALUE, Units.nanos(timeout) / 1_000_000));
    try (Socket client = new Socket(Proxy.NO_PROXY)) {
      client.connect(SocketAddresses.resolve(remote), millis);
      client.setSoTimeout(millis);
      return MessengerAddress.parse(client.getInputStream().readNBytes(MessengerAddress.MAX_BYTES));
    } catch (SocketTimeoutException silent) {
      throw noAnswer(address, timeout);
    } catch (IOException refused) {
      throw new UnavailableException(
          "Cannot reach a messenger at %s: %s. Does one listen there?"
              .formatted(Text.quote(address), refused.getMessage()),
          "",
          0,
          refused);
    } catch (IllegalArgumentException foreign) {
      String why = String.valueOf(foreign.getMessage());
      throw new UnavailableException(
          "What listens at %s is not a messenger%s"
              .formatted(
                  Text.quote(address), why.contains("version") ? " of this release. " + why : "."));
    }
  }

  static TimedOutException noAnswer(String address, Duration timeout) {
    return new TimedOutException(
        "No messenger answered at %s within %s (%s). If a Worker listens there, use Worker.connect."
            .formatted(
                Text.quote(address), Option.TIMEOUT.format(timeout), Option.CONNECT_TIMEOUT));
  }

  private static Thread daemon(Runnable work) {
    Thread thread = new Thread(work, "jfabric-messenger-directory");
    thread.setDaemon(true);
    thread.start();
    return thread;
  }
}
