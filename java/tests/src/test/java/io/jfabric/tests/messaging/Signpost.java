package io.jfabric.tests.messaging;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Stands where a messenger listens, and tells whichever address the test wants. */
final class Signpost implements AutoCloseable {
  private final ServerSocket socket = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private volatile byte[] target;

  Signpost(byte[] first) throws IOException {
    target = first;
    Thread thread = new Thread(this::serve, "signpost");
    thread.setDaemon(true);
    thread.start();
  }

  static byte[] read(String address) throws IOException {
    int port = Integer.parseInt(address.substring(address.indexOf(':') + 1));
    try (Socket client = new Socket(InetAddress.getLoopbackAddress(), port)) {
      return client.getInputStream().readAllBytes();
    }
  }

  String address() {
    return "127.0.0.1:" + socket.getLocalPort();
  }

  void pointTo(byte[] address) {
    target = address;
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  private void serve() {
    while (!socket.isClosed()) {
      try (Socket client = socket.accept()) {
        client.getOutputStream().write(target);
      } catch (IOException gone) {
        Thread.onSpinWait();
      }
    }
  }
}
