package io.jfabric.benchmarks.blocks;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;

/**
 * Blocking sockets, with a connection and a server thread for each client thread. Neither side
 * copies in Java: the server gathers from its store, and the client reads into one direct buffer.
 */
final class SocketStack implements Stack {
  @Override
  public int serve() throws IOException {
    ByteBuffer content = Store.content();
    ServerSocketChannel listener = ServerSocketChannel.open().bind(onLoopback(0));
    daemon(
        () -> {
          while (listener.isOpen()) {
            SocketChannel client = withoutDelay(listener.accept());
            daemon(() -> answer(client, content));
          }
        });
    return listener.socket().getLocalPort();
  }

  @Override
  public Client connect(int port) throws IOException {
    SocketChannel server = withoutDelay(SocketChannel.open(onLoopback(port)));
    ByteBuffer question = Store.littleEndian(Integer.BYTES + Store.MOST_REQUEST);
    ByteBuffer lengths = Store.littleEndian(Store.MOST_REQUEST);
    ByteBuffer data = Store.littleEndian(Store.MOST_REPLY);
    return store -> {
      ByteBuffer request = store.nextRequest();
      int count = request.limit() / 8;
      write(server, question.clear().putInt(request.limit()).put(Store.bytesOf(request)).flip());
      read(server, lengths, count * Integer.BYTES);
      int total = 0;
      for (int index = 0; index < count; index++) {
        total += lengths.getInt(index * Integer.BYTES);
      }
      read(server, data, total);
      int bytes = 0;
      for (int index = 0; index < count; index++) {
        int start = bytes;
        bytes +=
            store.verify(
                request,
                index,
                lengths.getInt(index * Integer.BYTES),
                (offset, target, length) -> data.get(start + offset, target, 0, length));
      }
      return bytes;
    };
  }

  private static void answer(SocketChannel client, ByteBuffer content) throws IOException {
    ByteBuffer request = Store.littleEndian(Store.MOST_REQUEST);
    ByteBuffer lengths = Store.littleEndian(Store.MOST_REQUEST);
    while (client.isOpen()) {
      read(client, request, Integer.BYTES);
      read(client, request, request.getInt(0));
      ByteBuffer[] parts = new ByteBuffer[1 + request.limit() / 8];
      lengths.clear();
      for (int index = 1; index < parts.length; index++) {
        int length = request.getInt(8 * index - 4);
        parts[index] = content.slice(request.getInt(8 * index - 8), length);
        lengths.putInt(length);
      }
      parts[0] = lengths.flip();
      write(client, parts);
    }
  }

  private static void write(SocketChannel to, ByteBuffer... parts) throws IOException {
    while (parts[parts.length - 1].hasRemaining()) {
      to.write(parts);
    }
  }

  private static void read(SocketChannel from, ByteBuffer into, int bytes) throws IOException {
    into.clear().limit(bytes);
    while (into.hasRemaining()) {
      if (from.read(into) < 0) {
        throw new EOFException();
      }
    }
  }

  private static SocketChannel withoutDelay(SocketChannel channel) throws IOException {
    return channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
  }

  private static InetSocketAddress onLoopback(int port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }

  private interface Work {
    void run() throws IOException;
  }

  private static void daemon(Work work) {
    Thread thread =
        new Thread(
            () -> {
              try {
                work.run();
              } catch (IOException ended) {
                System.err.println("A connection has ended: " + ended);
              }
            });
    thread.setDaemon(true);
    thread.start();
  }
}
