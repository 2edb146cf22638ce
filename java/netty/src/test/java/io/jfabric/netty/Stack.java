package io.jfabric.netty;

import io.jfabric.Fabric;
import io.jfabric.LeakDetection;
import io.jfabric.Option;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A fabric with its allocator, and event loops for an acceptor, its children and clients. */
public final class Stack implements AutoCloseable {
  public static final InetSocketAddress ANY_PORT = new InetSocketAddress("127.0.0.1", 0);

  /** For {@code @MethodSource}. */
  static final String ALL = "io.jfabric.netty.Stack#all";

  static final String TCP = "io.jfabric.netty.Stack#tcp";

  static final String DEVICE = System.getProperty("jfabric.test.device", "lo");

  public final Fabric fabric;
  public final FabricByteBufAllocator allocator;
  public final EventLoopGroup acceptor;
  public final EventLoopGroup children;
  public final EventLoopGroup clients;

  private final List<EventLoopGroup> groups = new ArrayList<>();

  public Stack(String transport) {
    this(options(transport));
  }

  Stack(Fabric.Builder options) {
    Leaks.watch();
    fabric = options.open();
    allocator = new FabricByteBufAllocator(fabric);
    acceptor = newGroup(1);
    children = newGroup(2);
    clients = newGroup(1);
  }

  /** The transports under test, which {@code -Djfabric.test.transports} replaces. */
  static List<String> all() {
    return transports("ofi:tcp,ucx:tcp,ofi:shm,ucx:shm");
  }

  /** Those for tests that take long. */
  public static List<String> tcp() {
    return transports("ofi:tcp,ucx:tcp");
  }

  static Fabric.Builder options(String transport) {
    Fabric.Builder builder =
        Fabric.builder().transport(transport).set(Option.LEAK_DETECTION, LeakDetection.OFF);
    return transport.endsWith(":shm") ? builder : builder.device(DEVICE);
  }

  /** With a small window, and so much time to close that only a channel's linger cuts it short. */
  static Stack narrow(String transport) {
    return new Stack(
        options(transport)
            .set(Option.STREAM_WINDOW, 256L << 10)
            .set(Option.CLOSE_TIMEOUT, Duration.ofSeconds(30)));
  }

  /** It sleeps, since Netty forbids an event loop to await. */
  static Throwable writeUntilItFails(Channel channel) throws InterruptedException {
    while (true) {
      ChannelFuture write = channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[1]));
      do {
        Thread.sleep(10);
      } while (!write.isDone());
      if (write.cause() != null) {
        return write.cause();
      }
    }
  }

  public ServerBootstrap server() {
    return new ServerBootstrap().group(acceptor, children).channel(FabricServerSocketChannel.class);
  }

  public Bootstrap client() {
    return new Bootstrap().group(clients).channel(FabricSocketChannel.class);
  }

  public EventLoopGroup newGroup(int threads) {
    return newGroup(threads, fabric);
  }

  EventLoopGroup newGroup(int threads, Fabric on) {
    EventLoopGroup group =
        new MultiThreadIoEventLoopGroup(
            threads, new DefaultThreadFactory("loop", true), FabricIoHandler.newFactory(on));
    groups.add(group);
    return group;
  }

  void shutDownLoops() {
    groups.forEach(group -> group.shutdownGracefully(0, 10, TimeUnit.SECONDS));
    groups.forEach(group -> group.terminationFuture().syncUninterruptibly());
  }

  /** Fails if a buffer or a region was never released. */
  @Override
  public void close() {
    try (fabric) {
      shutDownLoops();
      allocator.close();
      Leaks.assertNone(fabric);
    }
  }

  private static List<String> transports(String otherwise) {
    String names = System.getProperty("jfabric.test.transports", "");
    return List.of((names.isBlank() ? otherwise : names).split(","));
  }
}
