package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.SocketException;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An error inside the transport fails its channel, and leaves nobody waiting. */
class ErrorTest {
  private static final String ONE = Stack.tcp().get(0);

  private final Error error = new OutOfMemoryError("on purpose");

  /** The name of the core's method whose next call throws. */
  private volatile String failing = "";

  @ParameterizedTest
  @ValueSource(strings = {"trySend", "tryReceive", "waitForEvent"})
  void errorFailsTheChannelAndItsWritesAndSparesTheLoop(String method) throws Exception {
    try (Stack stack = Stack.narrow(ONE)) {
      Bootstrap clients = faultyClient(stack);
      Ends ends = Ends.connect(stack.server().childOption(ChannelOption.AUTO_READ, false), clients);
      Channel client = ends.client().channel();
      Channel server = ends.server().channel();
      client.config().setOption(ChannelOption.SO_SNDBUF, 16 << 20);
      ChannelFuture write = client.writeAndFlush(wrappedBuffer(new byte[32 << 20]));
      client.eventLoop().submit(() -> {}).sync();

      failing = method;
      server.writeAndFlush(wrappedBuffer(new byte[1]));
      server.config().setAutoRead(method.equals("trySend"));

      assertThat(write.await().cause()).isInstanceOf(IOException.class);
      ends.client().awaitEnd();
      // Whichever of a read and a write meets it first reports it, as on a socket.
      assertThat(Stream.concat(ends.client().failures.stream(), Stream.of(write.cause())))
          .anySatisfy(failure -> assertThat(failure).hasRootCause(error));
      server.config().setAutoRead(true);
      ends.server().awaitEnd();
      assertThat(ends.server().failures).singleElement().isInstanceOf(SocketException.class);
      Ends next = Ends.connect(stack.server(), clients);
      next.client().channel().writeAndFlush(wrappedBuffer(Probe.pattern(5)));
      assertThat(next.server().await(5)).isEqualTo(Probe.pattern(5));
    }
  }

  @Test
  void errorInAFlushClosesTheChannelAfterTheEarlierWrites() throws Exception {
    try (Stack stack = Stack.narrow(ONE)) {
      Ends ends =
          Ends.connect(
              stack.server().childOption(ChannelOption.AUTO_READ, false), faultyClient(stack));
      Channel client = ends.client().channel();
      byte[] sent = Probe.pattern(1 << 20);
      client.writeAndFlush(wrappedBuffer(sent)).sync();

      failing = "trySend";
      ChannelFuture write = client.writeAndFlush(wrappedBuffer(new byte[5]));

      assertThat(write.await().cause()).hasRootCause(error);
      ends.client().awaitEnd();
      ends.server().channel().config().setAutoRead(true);
      assertThat(ends.server().awaitEnd()).startsWith(sent);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"startConnect", "stream", "localAddress"})
  void errorFailsAConnect(String method) throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Channel server =
          stack.server().childHandler(new Probe()).bind(Stack.ANY_PORT).sync().channel();
      failing = method;

      ChannelFuture connect =
          faultyClient(stack).handler(new Probe()).connect(server.localAddress());

      assertThat(connect.await().cause()).hasStackTraceContaining("on purpose");
      connect.channel().closeFuture().sync();
    }
  }

  private Bootstrap faultyClient(Stack stack) {
    return new Bootstrap()
        .group(stack.newGroup(1, faulty(Fabric.class, stack.fabric)))
        .channel(FabricSocketChannel.class);
  }

  /** The real object, and the same for the workers, endpoints and streams that it makes. */
  private <T> T faulty(Class<T> type, Object real) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (method.getName().equals(failing)) {
            failing = "";
            throw error;
          }
          try {
            Object result = method.invoke(real, arguments);
            return Set.of("newWorker", "startConnect", "stream").contains(method.getName())
                ? faulty(method.getReturnType(), result)
                : result;
          } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
          }
        };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
