package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.resolver.dns.DnsAddressResolverGroup;
import io.netty.resolver.dns.DnsNameResolverBuilder;
import io.netty.resolver.dns.SingletonDnsServerAddressStreamProvider;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** NIO's channels on the fabric's loops. */
class NioChannelsTest {
  private static final String ONE = Stack.tcp().get(0);
  private static final byte[] HELLO = Probe.pattern(5);

  @Test
  void nettysResolverFindsTheServerOnTheClientsOwnLoop() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      NameServer names = NameServer.on(stack.acceptor);
      Probe child = new Probe();
      int port = portOf(stack.server().childHandler(child).bind(Stack.ANY_PORT).sync().channel());
      DnsNameResolverBuilder resolver =
          new DnsNameResolverBuilder()
              .datagramChannelType(NioDatagramChannel.class)
              .queryTimeoutMillis(60_000)
              .searchDomains(List.of())
              .nameServerProvider(new SingletonDnsServerAddressStreamProvider(names.address()));
      Bootstrap clients = stack.client().resolver(new DnsAddressResolverGroup(resolver));

      Channel client = clients.handler(new Probe()).connect(NameServer.HOST, port).sync().channel();
      client.writeAndFlush(wrappedBuffer(HELLO));

      assertThat(child.await(HELLO.length)).isEqualTo(HELLO);
      assertThat(names.answers).hasPositiveValue();
      assertThat(clients.handler(new Probe()).connect("other.jfabric.test", port).await().cause())
          .isInstanceOf(UnknownHostException.class);
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void idleLoopSleepsAndEitherKindOfChannelWakesIt(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Ends fabric = Ends.connect(stack);
      Ends plain = Ends.connect(plainServer(stack.acceptor), plainClient(stack.clients));
      Thread loop = threadOf(stack.clients);
      Thread watcher = watcherOf(loop).orElseThrow();
      watcher.interrupt();

      Duration before = cpuTimeOf(loop).plus(cpuTimeOf(watcher));
      Thread.sleep(300);

      assertThat(cpuTimeOf(loop).plus(cpuTimeOf(watcher)).minus(before))
          .isLessThan(Duration.ofMillis(100));
      for (int round = 1; round <= 50; round++) {
        for (Ends ends : List.of(plain, fabric)) {
          ends.server().channel().writeAndFlush(wrappedBuffer(HELLO));
          assertThat(ends.client().await(HELLO.length)).hasSize(round * HELLO.length);
        }
      }
    }
  }

  @Test
  void busyFabricChannelStarvesNoSocketAndLeavesTheSelectorToTheWatcher() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      EventLoopGroup loop = stack.clients;
      Ends plain = Ends.connect(plainServer(stack.acceptor), plainClient(loop));
      Ends busy =
          Ends.connect(
              new ServerBootstrap().group(loop).channel(FabricServerSocketChannel.class),
              stack.client());
      AtomicLong echoes = new AtomicLong();
      busy.server().channel().pipeline().addFirst(new Echo(echoes));
      busy.client().channel().pipeline().addFirst(new Echo(echoes));
      busy.client().channel().writeAndFlush(wrappedBuffer(HELLO));
      Thread watcher = watcherOf(threadOf(loop)).orElseThrow();

      for (int round = 1; round <= 20; round++) {
        long seen = echoes.get();
        plain.server().channel().writeAndFlush(wrappedBuffer(HELLO));
        assertThat(plain.client().await(HELLO.length)).hasSize(round * HELLO.length);
        while (echoes.get() == seen || !isSelecting(watcher)) {
          Thread.sleep(1);
        }
      }
      busy.client().channel().close().sync();
    }
  }

  /** Both sides change their interests while their selectors are with the watchers. */
  @Test
  void socketThatWasFullOrUnreadGoesOn() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends ends =
          Ends.connect(
              plainServer(stack.acceptor).childOption(ChannelOption.AUTO_READ, false),
              plainClient(stack.clients).option(ChannelOption.SO_SNDBUF, 64 << 10));
      byte[] sent = Probe.pattern(8 << 20);
      awaitWatched(stack.clients);

      ends.client().channel().writeAndFlush(wrappedBuffer(sent));
      awaitWatched(stack.acceptor);
      ends.server().channel().config().setAutoRead(true);

      assertThat(Arrays.mismatch(ends.server().await(sent.length), sent)).isEqualTo(-1);
    }
  }

  @Test
  void socketMovesBetweenLoopsAndBackAtOnce() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends ends = Ends.connect(plainServer(stack.acceptor), plainClient(stack.clients));
      Channel client = ends.client().channel();

      for (EventLoopGroup next : List.of(stack.clients, stack.acceptor, stack.clients)) {
        client.deregister().sync();
        next.register(client).sync();
        ends.server().channel().writeAndFlush(wrappedBuffer(HELLO));
        assertThat(ends.client().await(HELLO.length)).endsWith(HELLO);
      }
    }
  }

  @Test
  void plainClientIsServedUntilItsChannelOrItsLoopEnds() throws Exception {
    try (Stack stack = new Stack(ONE);
        Socket first = new Socket();
        Socket second = new Socket()) {
      Thread loop = threadOf(stack.acceptor);
      assertThat(watcherOf(loop)).isEmpty();
      Channel child = accept(stack, first);
      accept(stack, second);
      Thread watcher = watcherOf(loop).orElseThrow();
      child.writeAndFlush(wrappedBuffer(HELLO)).sync();
      awaitWatched(stack.acceptor);

      child.close();
      assertThat(first.getInputStream().readAllBytes()).isEqualTo(HELLO);
      stack.acceptor.shutdownGracefully(0, 10, SECONDS).sync();

      assertThat(second.getInputStream().read()).isEqualTo(-1);
      watcher.join();
    }
  }

  @Test
  void socketsOutliveTheFabric() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends fabric = Ends.connect(stack);
      Ends plain = Ends.connect(plainServer(stack.acceptor), plainClient(stack.clients));

      stack.fabric.close();
      fabric.client().awaitEnd();
      plain.server().channel().writeAndFlush(wrappedBuffer(HELLO));

      assertThat(plain.client().await(HELLO.length)).isEqualTo(HELLO);
    }
  }

  private static Channel accept(Stack stack, Socket client) throws Exception {
    Probe child = new Probe();
    Channel server =
        plainServer(stack.acceptor).childHandler(child).bind(Stack.ANY_PORT).sync().channel();
    client.setSoTimeout(60_000);
    client.connect(server.localAddress());
    return child.channel();
  }

  private static ServerBootstrap plainServer(EventLoopGroup loops) {
    return new ServerBootstrap().group(loops).channel(NioServerSocketChannel.class);
  }

  private static Bootstrap plainClient(EventLoopGroup loops) {
    return new Bootstrap().group(loops).channel(NioSocketChannel.class);
  }

  private static int portOf(Channel server) {
    return ((InetSocketAddress) server.localAddress()).getPort();
  }

  private static Thread threadOf(EventLoopGroup loop) throws Exception {
    return loop.submit(Thread::currentThread).get();
  }

  private static Optional<Thread> watcherOf(Thread loop) {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().equals(loop.getName() + "-nio"))
        .findAny();
  }

  private static void awaitWatched(EventLoopGroup loop) throws Exception {
    Thread watcher = watcherOf(threadOf(loop)).orElseThrow();
    while (!isSelecting(watcher)) {
      Thread.sleep(1);
    }
  }

  private static boolean isSelecting(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> frame.getMethodName().equals("select"));
  }

  private static Duration cpuTimeOf(Thread thread) {
    return Duration.ofNanos(ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()));
  }

  private static final class Echo extends ChannelInboundHandlerAdapter {
    private final AtomicLong count;

    Echo(AtomicLong count) {
      this.count = count;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
      count.incrementAndGet();
      context.writeAndFlush(bytes);
    }
  }
}
