package io.jfabric.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.netty.FabricIoHandler;
import io.jfabric.netty.FabricServerSocketChannel;
import io.jfabric.netty.FabricSocketChannel;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler.Sharable;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;

/**
 * An echo on Netty: {@code listen ADDRESS}, then {@code connect ADDRESS TEXT}. Only the three
 * classes whose names start with {@code Fabric} differ from the same program on NIO.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Netty closes a channel whose write fails.
public final class NettyEcho {
  public static void main(String[] args) throws InterruptedException {
    boolean serves = args.length == 2 && args[0].equals("listen");
    if (!serves && (args.length != 3 || !args[0].equals("connect"))) {
      System.err.println("Usage: NettyEcho listen ADDRESS | connect ADDRESS TEXT");
      System.exit(2);
    }
    int colon = args[1].lastIndexOf(':');
    String host = colon > 0 ? args[1].substring(0, colon) : "0.0.0.0";
    int port = Integer.parseInt(args[1].substring(colon + 1));
    EventLoopGroup loops = new MultiThreadIoEventLoopGroup(1, FabricIoHandler.newFactory());
    try {
      Channel channel = serves ? serve(loops, host, port) : ask(loops, host, port, args[2]);
      channel.closeFuture().sync();
    } finally {
      loops.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
    }
  }

  private static Channel serve(EventLoopGroup loops, String host, int port)
      throws InterruptedException {
    ServerBootstrap bootstrap =
        new ServerBootstrap().group(loops).channel(FabricServerSocketChannel.class);
    Channel server = bootstrap.childHandler(new Echoer()).bind(host, port).sync().channel();
    System.out.println(
        "Listening on port " + ((InetSocketAddress) server.localAddress()).getPort());
    return server;
  }

  private static Channel ask(EventLoopGroup loops, String host, int port, String text)
      throws InterruptedException {
    byte[] line = (text + "\n").getBytes(UTF_8);
    Bootstrap bootstrap = new Bootstrap().group(loops).channel(FabricSocketChannel.class);
    Channel client = bootstrap.handler(new Printer()).connect(host, port).sync().channel();
    client.writeAndFlush(Unpooled.wrappedBuffer(line)).sync();
    return client;
  }

  @Sharable
  private static final class Echoer extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
      context.writeAndFlush(bytes);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
      context.channel().parent().close(); // The server stops when its first client leaves.
    }
  }

  private static final class Printer extends SimpleChannelInboundHandler<ByteBuf> {
    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) throws IOException {
      boolean endOfLine = bytes.getByte(bytes.writerIndex() - 1) == '\n';
      bytes.readBytes(System.out, bytes.readableBytes());
      if (endOfLine) {
        context.close();
      }
    }
  }
}
