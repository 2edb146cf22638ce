package io.jfabric.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.netty.LastWrite.Ending;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Writes that have succeeded reach a peer that pauses, whatever then ends on the writer's side. */
class LingerTest {
  private static final byte[] SENT = Probe.pattern(LastWrite.SIZE);
  private static final Duration CLOSE_TIMEOUT = Duration.ofMillis(20);
  private static final long PAUSE_MILLIS = 300;

  /** Each ending on another transport. */
  static Stream<Arguments> endings() {
    List<String> transports = Stack.all();
    return Stream.of(Ending.values())
        .map(ending -> Arguments.of(transports.get(ending.ordinal() % transports.size()), ending));
  }

  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void loopsTerminateAndTheFabricClosesWhileThePeerPauses(String transport) throws Exception {
    try (Stack receiver = Stack.narrow(transport)) {
      Stack sender = hasty(transport, Duration.ofSeconds(10));
      Ends ends = write(sender, receiver);

      sender.shutDownLoops();
      sender.fabric.close();

      assertArrivesAfterAPause(ends.server());
      assertThat(ends.server().failures).isEmpty();
      awaitRelease(sender);
    }
  }

  @ParameterizedTest
  @MethodSource(Stack.TCP)
  void fabricClosesUnderItsLoopsWhileThePeerPauses(String transport) throws Exception {
    try (Stack receiver = Stack.narrow(transport);
        Stack sender = hasty(transport, Duration.ofSeconds(10))) {
      Ends ends = write(sender, receiver);

      sender.fabric.close();
      ends.client().awaitEnd();

      assertArrivesAfterAPause(ends.server());
      assertThat(ends.server().failures).isEmpty();
      awaitRelease(sender);
    }
  }

  @Test
  void fabricClosesJustAsAReadBufferGrows() throws Exception {
    String transport = Stack.tcp().get(0);
    try (Stack receiver = Stack.narrow(transport);
        Stack sender = hasty(transport, Duration.ofSeconds(10))) {
      Ends ends = write(sender, receiver);
      ends.client().channel().config().setAllocator(new Closing(sender.fabric));

      // It fills the two smaller buffers, and is sent whole before the reader asks for the third.
      ends.server().channel().writeAndFlush(wrappedBuffer(new byte[32 << 10])).sync();
      ends.client().awaitEnd();

      assertArrivesAfterAPause(ends.server());
      assertThat(ends.client().failures).singleElement().isInstanceOf(SocketException.class);
      awaitRelease(sender);
    }
  }

  @Test
  void peerThatNeverReadsIsResetAndTheWorkerCloses() throws Exception {
    String transport = Stack.tcp().get(0);
    try (Stack receiver = Stack.narrow(transport)) {
      Stack sender = hasty(transport, Duration.ofSeconds(1));
      Ends ends = write(sender, receiver);

      sender.shutDownLoops();
      sender.fabric.close();

      awaitRelease(sender);
      ends.server().channel().config().setAutoRead(true);
      assertThat(SENT).startsWith(ends.server().awaitEnd());
      assertThat(ends.server().failures).singleElement().isInstanceOf(SocketException.class);
    }
  }

  @ParameterizedTest
  @MethodSource("endings")
  void jvmExitsWhileThePeerPauses(String transport, Ending ending) throws Exception {
    try (Stack stack = Stack.narrow(transport)) {
      Probe receiver = new Probe();
      Channel server =
          stack
              .server()
              .childOption(ChannelOption.AUTO_READ, false)
              .childHandler(receiver)
              .bind(Stack.ANY_PORT)
              .sync()
              .channel();
      int port = ((InetSocketAddress) server.localAddress()).getPort();
      List<String> flags = List.of("-Djfabric.close.timeout=20ms");
      try (Subprocess sender = new Subprocess(transport, flags, LastWrite.class, port, ending)) {
        sender.await("ending");

        assertArrivesAfterAPause(receiver);
        assertThat(sender.awaitExit()).isZero();
        if (ending == Ending.CLOSE_AND_EXIT || ending == Ending.SHUT_DOWN_AND_RETURN) {
          assertThat(receiver.failures).isEmpty();
        }
      }
    }
  }

  private static Stack hasty(String transport, Duration liveness) {
    return new Stack(
        Stack.options(transport)
            .set(Option.CLOSE_TIMEOUT, CLOSE_TIMEOUT)
            .set(Option.LIVENESS_TIMEOUT, liveness));
  }

  private static Ends write(Stack sender, Stack receiver) throws Exception {
    Ends ends =
        Ends.connect(
            receiver.server().childOption(ChannelOption.AUTO_READ, false), sender.client());
    ends.client().channel().writeAndFlush(wrappedBuffer(SENT)).sync();
    return ends;
  }

  private static void assertArrivesAfterAPause(Probe receiver) throws Exception {
    Thread.sleep(PAUSE_MILLIS);
    receiver.channel().config().setAutoRead(true);
    assertThat(receiver.awaitEnd()).hasSameSizeAs(SENT).isEqualTo(SENT);
  }

  private static void awaitRelease(Stack stack) throws InterruptedException {
    while (stack.fabric.memoryStats().mappedBytes() > 0) {
      Thread.sleep(10);
    }
  }

  /** Closes a fabric when it is asked for a buffer that is larger than Netty's own reads. */
  private static final class Closing extends AbstractByteBufAllocator {
    private final Fabric fabric;

    Closing(Fabric fabric) {
      this.fabric = fabric;
    }

    @Override
    public boolean isDirectBufferPooled() {
      return true;
    }

    @Override
    protected ByteBuf newHeapBuffer(int capacity, int most) {
      return Unpooled.buffer(capacity, most);
    }

    @Override
    protected ByteBuf newDirectBuffer(int capacity, int most) {
      if (capacity > 64 << 10) {
        fabric.close();
      }
      return Unpooled.directBuffer(capacity, most);
    }
  }
}
