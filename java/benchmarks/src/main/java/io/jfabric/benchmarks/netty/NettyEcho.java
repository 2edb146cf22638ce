package io.jfabric.benchmarks.netty;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * An echo server, or with a port its client: {@code TRANSPORT SIZE WINDOW [PORT]}. For each count
 * on its input, the client has so many messages echoed, and prints the mean time of one.
 */
public final class NettyEcho {
  private NettyEcho() {}

  /** Runs until its input ends. */
  public static void main(String[] arguments) throws Exception {
    Kit kit = Kit.of(arguments[0]);
    EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, kit.loops());
    try {
      if (arguments.length == 3) {
        Channel server =
            new ServerBootstrap()
                .group(loop)
                .channel(kit.server())
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.ALLOCATOR, kit.allocator())
                .childHandler(new Mirror())
                .bind("127.0.0.1", 0)
                .sync()
                .channel();
        System.out.println(
            "Listening on port " + ((InetSocketAddress) server.localAddress()).getPort());
        Counts.serve(count -> 0);
        return;
      }
      Driver driver =
          new Driver(
              kit.allocator(), Integer.parseInt(arguments[1]), Integer.parseInt(arguments[2]));
      Channel client =
          new Bootstrap()
              .group(loop)
              .channel(kit.client())
              .option(ChannelOption.TCP_NODELAY, true)
              .option(ChannelOption.ALLOCATOR, kit.allocator())
              .handler(driver)
              .connect("127.0.0.1", Integer.parseInt(arguments[3]))
              .sync()
              .channel();
      Counts.serve(
          count -> {
            CompletableFuture<Long> nanos = new CompletableFuture<>();
            loop.execute(() -> driver.start(client, count, nanos));
            return nanos.get();
          });
    } finally {
      loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).sync();
    }
  }

  private static final class Mirror extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
      var unused = context.write(bytes, context.voidPromise());
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
      context.flush();
    }
  }

  /** Keeps a window of messages on their way. */
  private static final class Driver extends ChannelInboundHandlerAdapter {
    private final ByteBuf message;
    private final int size;
    private final int window;
    private CompletableFuture<Long> result = new CompletableFuture<>();
    private long count;
    private long sent;
    private long echoedBytes;
    private long began;

    Driver(ByteBufAllocator allocator, int size, int window) {
      this.size = size;
      this.window = window;
      message = allocator.directBuffer(size).writeZero(size);
    }

    void start(Channel channel, long messages, CompletableFuture<Long> nanos) {
      count = messages;
      result = nanos;
      sent = 0;
      echoedBytes = 0;
      began = System.nanoTime();
      fillWindow(channel);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object echo) {
      ByteBuf bytes = (ByteBuf) echo;
      echoedBytes += bytes.readableBytes();
      bytes.release();
      if (echoedBytes == count * size) {
        result.complete(System.nanoTime() - began);
      }
      fillWindow(context.channel());
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      result.completeExceptionally(cause);
    }

    private void fillWindow(Channel channel) {
      for (; sent < count && sent - echoedBytes / size < window; sent++) {
        var unused = channel.writeAndFlush(message.retainedDuplicate(), channel.voidPromise());
      }
    }
  }
}
