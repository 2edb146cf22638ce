package io.jfabric.internal.control;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;

/** A real control plane on loopback, with the default options and no library behind it. */
final class Party
    implements LocalWorker, ControlListener.Observer, ControlConnection.Observer, AutoCloseable {
  static final int PATIENCE_MILLIS = 30_000;
  private static final Logger LOGGER = Logger.getLogger("io.jfabric");
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  /** What the observers were told, in order. */
  final BlockingQueue<Object> news = new LinkedBlockingQueue<>();

  final List<String> logged = new CopyOnWriteArrayList<>();
  final ControlPlane plane;
  volatile boolean full;
  volatile long link;
  volatile ControlConnection connection;

  private final WorkerAddress address;
  private final List<Throwable> caught = new CopyOnWriteArrayList<>();

  Party(WorkerAddress address, String key) {
    this.address = address;
    Settings defaults =
        new Settings() {
          @Override
          public <T> T get(Option<T> option) {
            return option.defaultValue();
          }
        };
    LOGGER.setFilter(
        entry ->
            entry.getThrown() == null
                ? logged.add(entry.getMessage())
                : caught.add(entry.getThrown()));
    plane = new ControlPlane(defaults, key.getBytes(UTF_8));
  }

  InetSocketAddress listen() {
    return plane.listen(ANY_PORT, this, this).address();
  }

  InetSocketAddress listenShared() {
    return plane.listenShared(ANY_PORT, this, news::add).address();
  }

  static Line call(InetSocketAddress listener) throws IOException {
    return new Line(new Socket(listener.getAddress(), listener.getPort()));
  }

  /** Makes the plane connect to a socket of the test's. */
  Line callBack() throws IOException {
    try (ServerSocket server = new ServerSocket(0, 1, ANY_PORT.getAddress())) {
      server.setSoTimeout(PATIENCE_MILLIS);
      InetSocketAddress to = (InetSocketAddress) server.getLocalSocketAddress();
      connection = plane.connect(to, null, Golden.CLIENT_LINK, this, this);
      return new Line(server.accept());
    }
  }

  <T> T next(Class<T> type) throws InterruptedException {
    Object next = news.poll(PATIENCE_MILLIS, TimeUnit.MILLISECONDS);
    assertThat(next).isInstanceOf(type);
    return type.cast(next);
  }

  @Override
  public WorkerAddress address() {
    return address;
  }

  @Override
  public boolean hasRoom() {
    return !full;
  }

  @Override
  public int nextOrdinal(long peerWorkerId) {
    return Golden.ORDINAL;
  }

  @Override
  public ControlConnection.Observer joined(ControlConnection joined, long itsLink) {
    connection = joined;
    link = itsLink;
    return this;
  }

  @Override
  public void held() {
    news.add("held");
  }

  @Override
  public void established(Introduction peer) {
    news.add(peer);
  }

  @Override
  public void peerReady(int lastCut) {
    news.add(lastCut == 0 ? "ready" : "ready after cutting " + lastCut);
  }

  @Override
  public void ended(FabricException cause) {
    news.add(cause);
  }

  @Override
  public void close() {
    plane.close();
    LOGGER.setFilter(null);
    assertThat(caught).as("what the control thread had to catch").isEmpty();
  }
}
