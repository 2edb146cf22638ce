package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What a kernel does for a loop that the application keeps from polling. */
class BlockedLoopTest {
  private static final String ONE = Stack.tcp().get(0);

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void writesAndTheCloseReachThePeer(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Ends ends = Ends.connect(stack);
      Channel client = ends.client().channel();
      byte[] sent = Probe.pattern(100 * 20_000);

      Callable<byte[]> writeAndBlock =
          () -> {
            for (int at = 0; at < sent.length; at += 20_000) {
              client.writeAndFlush(wrappedBuffer(sent, at, 10));
              client.writeAndFlush(wrappedBuffer(sent, at + 10, 19_990));
            }
            client.close();
            return ends.server().awaitEnd();
          };

      assertThat(client.eventLoop().submit(writeAndBlock).get()).isEqualTo(sent);
      assertThat(ends.server().failures).isEmpty();
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void bytesStayInOrderWhileBothLoopsKeepPausing(String transport) throws Exception {
    try (Stack stack = new Stack(transport)) {
      Ends ends = Ends.connect(stack);
      byte[] sent = Probe.pattern(10 << 20);

      for (int at = 0; at < sent.length; at += 1 << 20) {
        for (Probe end : List.of(ends.client(), ends.server())) {
          end.channel().writeAndFlush(wrappedBuffer(sent, at, 1 << 20));
          pause(end.channel().eventLoop());
        }
        pause(ends.client().channel().eventLoop()).sync();
      }

      assertThat(ends.client().await(sent.length)).isEqualTo(sent);
      assertThat(ends.server().await(sent.length)).isEqualTo(sent);
    }
  }

  @Test
  void lingerOfAClosedChannelRunsOut() throws Exception {
    try (Stack stack = Stack.narrow(ONE)) {
      Ends ends = Ends.withDeafServer(stack);
      Channel client = ends.client().channel();
      Channel server = ends.server().channel();
      client.config().setOption(ChannelOption.SO_LINGER, 0);

      Callable<Throwable> closeAndBlock =
          () -> {
            client.writeAndFlush(wrappedBuffer(Probe.pattern(1 << 20)));
            client.close();
            return Stack.writeUntilItFails(server);
          };

      assertThat(client.eventLoop().submit(closeAndBlock).get(20, SECONDS))
          .isInstanceOf(IOException.class);
    }
  }

  @Test
  void clientThatCameMeanwhileIsAcceptedAfterwards() throws Exception {
    try (Stack stack = new Stack(ONE)) {
      Probe child = new Probe();
      Channel server = stack.server().childHandler(child).bind(Stack.ANY_PORT).sync().channel();

      Callable<String> connectAndBlock =
          () -> {
            stack.client().handler(new Probe()).connect(server.localAddress()).sync();
            return stack.fabric.describe();
          };

      assertThat(server.eventLoop().submit(connectAndBlock).get()).contains("Shared listener");
      assertThat(child.channel().isActive()).isTrue();
    }
  }

  @Test
  void standInsSleepWithIdleLoopsAndEndWithThem() throws Exception {
    Thread standIn;
    try (Stack stack = new Stack(ONE)) {
      EventLoop loop = Ends.connect(stack).client().channel().eventLoop();
      String name = loop.submit(Thread::currentThread).get().getName() + "-stand-in";
      standIn =
          Thread.getAllStackTraces().keySet().stream()
              .filter(thread -> thread.getName().equals(name))
              .findAny()
              .orElseThrow();

      while (standIn.getState() != Thread.State.WAITING) {
        Thread.sleep(5);
      }
    }
    standIn.join(10_000);
    assertThat(standIn.isAlive()).isFalse();
  }

  private static Future<?> pause(EventLoop loop) {
    return loop.submit(
        () -> {
          Thread.sleep(15);
          return true;
        });
  }
}
