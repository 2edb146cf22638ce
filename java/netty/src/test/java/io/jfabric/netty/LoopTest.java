package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.AccessDeniedException;
import io.jfabric.Endpoint;
import io.jfabric.Listener;
import io.jfabric.Option;
import io.jfabric.Worker;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoEventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.local.LocalIoHandle;
import io.netty.channel.nio.NioIoHandler;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.BindException;
import java.net.ConnectException;
import java.net.ServerSocket;
import java.net.SocketException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class LoopTest {
  private static final String ONE = Stack.tcp().get(0);
  private static final byte[] HELLO = Probe.pattern(5);

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void idleLoopSleepsEvenAfterAnInterruptAndWakesForData(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Ends ends = Ends.connect(stack);
      EventLoop loop = ends.server().channel().eventLoop();
      ends.client().channel().writeAndFlush(wrappedBuffer(HELLO));
      ends.server().await(HELLO.length);
      loop.submit(Thread::currentThread).get().interrupt();

      Duration before = cpuTimeOf(loop);
      Thread.sleep(500);

      assertThat(cpuTimeOf(loop).minus(before)).isLessThan(Duration.ofMillis(50));
      ends.client().channel().writeAndFlush(wrappedBuffer(HELLO));
      assertThat(ends.server().await(HELLO.length)).hasSize(2 * HELLO.length);
    }
  }

  @Test
  void childrenSpreadOverTheChildLoopsAndOutliveTheAcceptor() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends first = Ends.connect(stack);
      Ends second = Ends.connect(stack);
      Set<Object> loops = new HashSet<>();
      stack.children.forEach(loops::add);

      stack.acceptor.shutdownGracefully(0, 10, SECONDS).sync();

      assertThat(loops)
          .containsOnly(
              first.server().channel().eventLoop(), second.server().channel().eventLoop());
      second.client().channel().writeAndFlush(wrappedBuffer(HELLO));
      assertThat(second.server().await(HELLO.length)).isEqualTo(HELLO);
    }
  }

  @Test
  void clientThatWritesAndClosesBeforeItIsAcceptedIsHeard() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Probe child = new Probe();
      Channel server =
          stack
              .server()
              .option(ChannelOption.AUTO_READ, false)
              .childHandler(child)
              .bind(Stack.ANY_PORT)
              .sync()
              .channel();
      Channel client =
          stack.client().handler(new Probe()).connect(server.localAddress()).sync().channel();
      byte[] sent = Probe.pattern(100);
      for (int i = 0; i < sent.length; i++) {
        client.writeAndFlush(wrappedBuffer(sent, i, 1)).sync();
      }
      client.close().sync();

      server.read();

      assertThat(child.awaitEnd()).isEqualTo(sent);
      assertThat(child.failures).isEmpty();
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void thousandConnectsAtOnceAreAllServed(String transport) throws Exception {
    // A loop ends after this time even if it is still closing, which would look like a leak.
    Duration toClose = Duration.ofSeconds(30);
    try (Stack stack = new Stack(Stack.options(transport).set(Option.CLOSE_TIMEOUT, toClose))) {
      ChannelHandler greeter =
          new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel child) {
              child.writeAndFlush(wrappedBuffer(new byte[1]));
            }
          };
      Channel server = stack.server().childHandler(greeter).bind(Stack.ANY_PORT).sync().channel();
      List<Probe> clients = Stream.generate(Probe::new).limit(1000).toList();

      List<ChannelFuture> connects =
          clients.stream()
              .map(client -> stack.client().handler(client).connect(server.localAddress()))
              .toList();

      for (ChannelFuture connect : connects) {
        connect.sync();
      }
      for (Probe client : clients) {
        assertThat(client.await(1)).hasSize(1);
      }
    }
  }

  @Test
  void closingAServerResetsThoseThatItNeverAccepted() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Probe client = new Probe();
      Channel server =
          stack
              .server()
              .option(ChannelOption.AUTO_READ, false)
              .childHandler(new Probe())
              .bind(Stack.ANY_PORT)
              .sync()
              .channel();
      stack.client().handler(client).connect(server.localAddress()).sync();

      server.close();

      client.awaitEnd();
      assertThat(client.failures).singleElement().isInstanceOf(SocketException.class);
    }
  }

  @Test
  void connectAndBindFailAsOnNio() throws Exception {
    try (Stack stack = new Stack(ONE);
        Stack keyed = new Stack(Stack.options(ONE).key(Probe.pattern(32)));
        ServerSocket silent = new ServerSocket(0, 1, Stack.ANY_PORT.getAddress())) {
      Channel server =
          keyed.server().childHandler(new Probe()).bind(Stack.ANY_PORT).sync().channel();

      ChannelFuture slow =
          stack
              .client()
              .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 50)
              .handler(new Probe())
              .connect(silent.getLocalSocketAddress());
      ChannelFuture denied = stack.client().handler(new Probe()).connect(server.localAddress());
      ChannelFuture taken = stack.server().childHandler(new Probe()).bind(server.localAddress());

      assertThat(slow.await().cause())
          .isInstanceOf(ConnectTimeoutException.class)
          .hasMessageContaining("50 ms");
      assertThat(denied.await().cause())
          .isInstanceOf(ConnectException.class)
          .hasCauseInstanceOf(AccessDeniedException.class);
      assertThat(taken.await().cause()).isInstanceOf(BindException.class);
      slow.channel().closeFuture().sync();
      denied.channel().closeFuture().sync();
    }
  }

  @Test
  void channelReturnsToItsOwnLoopAndToNoOther() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Ends ends = Ends.connect(stack);
      Channel client = ends.client().channel();

      client.deregister().sync();
      ends.server().channel().writeAndFlush(wrappedBuffer(HELLO)).sync();
      stack.clients.register(client).sync();
      assertThat(ends.client().await(HELLO.length)).isEqualTo(HELLO);
      client.deregister().sync();

      assertThat(stack.children.register(client).await().cause())
          .hasMessageContaining("cannot move");
      assertThat(ends.server().awaitEnd()).isEmpty();
    }
  }

  @Test
  void loopsOfOtherTransportsAndHandlesOfOtherKindsAreRefused() throws Exception {
    EventLoopGroup nio = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    try (Stack stack = new Stack(ONE)) {
      assertThat(nio.register(new FabricSocketChannel()).await().cause())
          .hasMessageContaining("incompatible");
      assertThat(((IoEventLoop) stack.clients.next()).isCompatible(LocalIoHandle.class)).isFalse();
    } finally {
      nio.shutdownGracefully(0, 10, SECONDS);
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void closingTheFabricUnderItsLoopsClosesTheirChannels(String transport) throws Exception {
    try (Stack stack =
            new Stack(
                Stack.options(transport)
                    .set(Option.CLOSE_TIMEOUT, Duration.ofMillis(50))
                    .set(Option.LIVENESS_TIMEOUT, Duration.ofSeconds(1)));
        Stack deaf = new Stack(transport)) {
      Ends ends =
          Ends.connect(deaf.server().childOption(ChannelOption.AUTO_READ, false), stack.client());
      ChannelFuture write =
          ends.client()
              .channel()
              .writeAndFlush(stack.allocator.directBuffer(16 << 20).writerIndex(16 << 20));

      stack.fabric.close();

      assertThat(write.await().cause()).isInstanceOf(IOException.class);
      ends.client().awaitEnd();
      ends.server().channel().config().setAutoRead(true);
      assertThat(ends.server().awaitEnd()).hasSizeLessThan(16 << 20);
      assertThat(stack.clients.register(new FabricSocketChannel()).await().cause())
          .hasMessageContaining("closed");
    }
  }

  @Test
  void peerMayUseTheCoresStreamWithoutNetty() throws Exception {
    try (Stack stack = new Stack(ONE);
        Worker worker = stack.fabric.newWorker();
        Listener listener = worker.listen(Stack.ANY_PORT)) {
      Probe client = new Probe();
      stack.client().handler(client).connect(listener.address());
      Endpoint accepted = listener.accept();

      client.channel().writeAndFlush(wrappedBuffer(HELLO)).sync();
      client.channel().close();

      assertThat(accepted.stream().asInputStream().readAllBytes()).isEqualTo(HELLO);
    }
  }

  @Test
  void leakDetectorOfTheseTestsSeesALeak() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      stack.allocator.directBuffer(16).touch("forgotten");

      assertThat(Leaks.reports()).singleElement().asString().contains("forgotten");
    }
  }

  private static Duration cpuTimeOf(EventLoop loop) throws Exception {
    return Duration.ofNanos(
        loop.submit(ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime).get());
  }
}
