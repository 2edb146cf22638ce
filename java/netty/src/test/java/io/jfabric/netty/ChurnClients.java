package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.SocketChannel;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/**
 * A batch of clients, each of which leaves in the middle of traffic both ways. The last ones stay,
 * so that the test can end them with their process.
 */
final class ChurnClients {
  private static final int WAVE = 40;

  /** Each may take several MiB of the server's pool, whose peak would then hide a leak. */
  private static final int BUSY = 4;

  private static final byte[] REQUEST = new byte[300_000];

  private static final List<Consumer<SocketChannel>> EXITS =
      List.of(
          SocketChannel::close,
          channel -> channel.shutdownOutput().addListener(ended -> channel.close()),
          channel -> {
            channel.config().setSoLinger(0);
            channel.close();
          });

  private final Fabric fabric = Fabric.open();
  private final Worker worker = fabric.newWorker();
  private final InetSocketAddress server;
  private final Bootstrap bootstrap;

  private ChurnClients(int port) {
    server = new InetSocketAddress(Stack.ANY_PORT.getAddress(), port);
    bootstrap =
        new Bootstrap()
            .group(new MultiThreadIoEventLoopGroup(1, FabricIoHandler.newFactory(fabric)))
            .channel(FabricSocketChannel.class)
            .option(ChannelOption.AUTO_READ, false);
  }

  /** Takes the server's port, and the number of clients. */
  public static void main(String[] arguments) throws IOException {
    try {
      ChurnClients clients = new ChurnClients(Integer.parseInt(arguments[0]));
      int count = Integer.parseInt(arguments[1]);
      int staying = Math.min(count / 2, 2 * WAVE);
      for (int left = count - staying; left > 0; left -= WAVE) {
        clients.comeAndGo(Math.min(left, WAVE));
      }
      clients.comeAndStay(staying);
      System.out.println("staying");
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      while ("park".equals(input.readLine())) {
        clients.bootstrap.config().group().execute(ChurnClients::park);
      }
    } catch (RuntimeException failure) {
      failure.printStackTrace();
    }
    System.exit(0);
  }

  private static void park() {
    System.out.println("parked");
    new Semaphore(0).acquireUninterruptibly();
  }

  private void comeAndGo(int count) throws IOException {
    int aborting = count / 4;
    List<CompletableFuture<?>> visits = new ArrayList<>();
    for (int i = aborting; i < count; i++) {
      visits.add(visit(EXITS.get(i % EXITS.size())));
    }
    abort(aborting);
    try (Socket handshake = new Socket(server.getAddress(), server.getPort())) {
      handshake.setSoLinger(true, 0);
      handshake.getOutputStream().write('J');
    }
    visits.forEach(CompletableFuture::join);
  }

  /** A few keep the echo busy, and the others never read again. */
  private void comeAndStay(int count) {
    List<CompletableFuture<?>> visits = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      visits.add(visit(i < BUSY ? ChurnClients::keepBusy : channel -> {}));
    }
    visits.forEach(CompletableFuture::join);
  }

  private static void keepBusy(SocketChannel channel) {
    channel.config().setAutoRead(true);
    channel
        .writeAndFlush(wrappedBuffer(REQUEST))
        .addListener(
            write -> {
              if (write.isSuccess()) {
                channel.eventLoop().execute(() -> keepBusy(channel));
              }
            });
  }

  private void abort(int count) {
    try (Region memory = fabric.allocate(REQUEST.length + count)) {
      List<Endpoint> endpoints = new ArrayList<>();
      List<Request> greetings = new ArrayList<>();
      for (int i = 0; i < count; i++) {
        Endpoint endpoint = worker.startConnect(server);
        endpoints.add(endpoint);
        endpoint.stream().send(memory.slice(count, REQUEST.length));
        greetings.add(endpoint.stream().receive(memory.slice(i, 1)));
      }
      for (int i = 0; i < count; i++) {
        greetings.get(i).await();
        endpoints.get(i).abort();
      }
    }
  }

  /** Connects and writes; the rest follows the first bytes of the greeting. */
  private CompletableFuture<?> visit(Consumer<SocketChannel> rest) {
    CompletableFuture<Void> greeted = new CompletableFuture<>();
    bootstrap
        .clone()
        .handler(
            new SimpleChannelInboundHandler<ByteBuf>() {
              @Override
              public void channelActive(ChannelHandlerContext context) {
                context.writeAndFlush(wrappedBuffer(REQUEST));
                context.read();
              }

              @Override
              protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
                if (greeted.complete(null)) {
                  rest.accept((SocketChannel) context.channel());
                }
              }

              @Override
              public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                greeted.completeExceptionally(cause);
              }
            })
        .connect(server)
        .addListener(
            connect -> {
              if (!connect.isSuccess()) {
                greeted.completeExceptionally(connect.cause());
              }
            });
    return greeted;
  }
}
