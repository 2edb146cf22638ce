package io.jfabric.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Fabric;
import io.jfabric.Option;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.util.IllegalReferenceCountException;
import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class AllocatorTest {
  private static final String ONE = Stack.tcp().get(0);
  private static final int SIZE = 1 << 20;

  /** A copy would have been taken at the flush, before the bytes change. */
  @ParameterizedTest
  @MethodSource(Stack.ALL)
  void retainedWriteIsSentFromWhereItIsAndCompletesOnlyThen(String transport) throws Exception {
    try (Stack stack = new Stack(Stack.options(transport).set(Option.STREAM_WINDOW, 128L << 10))) {
      Ends ends = Ends.withDeafServer(stack);
      Channel client = ends.client().channel();
      ByteBuf bytes = stack.allocator.directBuffer(SIZE).writeZero(SIZE);

      ChannelFuture write =
          client.writeAndFlush(
              stack
                  .allocator
                  .compositeBuffer()
                  .addComponent(true, bytes.retainedSlice(8, SIZE - 8)));
      client.eventLoop().submit(() -> bytes.setByte(SIZE - 1, 42)).sync();
      assertThat(write.isDone()).isFalse();
      ends.server().channel().config().setAutoRead(true);

      assertThat(ends.server().await(SIZE - 8)).endsWith(0, 42);
      write.sync();
      assertThat(bytes.release()).isTrue();
    }
  }

  @Test
  void releasedBuffersAreReusedUpToTheLimit() {
    try (Fabric fabric = Stack.options(ONE).open()) {
      FabricByteBufAllocator allocator = new FabricByteBufAllocator(fabric, 2 * SIZE);
      List<ByteBuf> buffers = Stream.generate(() -> allocator.directBuffer(SIZE)).limit(5).toList();
      long last = buffers.get(4).memoryAddress();

      buffers.forEach(ByteBuf::release);
      ByteBuf again = allocator.directBuffer(SIZE - 1);

      assertThat(again.memoryAddress()).isEqualTo(last);
      assertThat(fabric.memoryStats().openRegions()).isEqualTo(2);
      allocator.close();
      again.release();
      assertThat(fabric.memoryStats().openRegions()).isZero();
      assertThatIllegalArgumentException().isThrownBy(() -> new FabricByteBufAllocator(fabric, -1));
    }
  }

  @Test
  void bufferReadsAndWritesAsNettysOwnDoes() throws Exception {
    try (Fabric fabric = Stack.options(ONE).open()) {
      ByteBuf own = new FabricByteBufAllocator(fabric).directBuffer(20_000, 20_000);
      ByteBuf plain = Unpooled.buffer(20_000, 20_000);
      byte[] some = Probe.pattern(9);

      for (ByteBuf bytes : List.of(own, plain)) {
        bytes.writeByte(1).writeShort(2).writeShortLE(3).writeMedium(4).writeMediumLE(5);
        bytes.writeInt(6).writeIntLE(7).writeLong(8).writeLongLE(9).writeBytes(some);
        bytes.writeBytes(ByteBuffer.wrap(some)).writeBytes(Unpooled.wrappedBuffer(some));
        bytes.writeBytes(new ByteArrayInputStream(some), some.length);
      }

      assertThat(ByteBufUtil.getBytes(own)).isEqualTo(ByteBufUtil.getBytes(plain));
      assertThat(own.nioBuffer(3, 40)).isEqualTo(plain.nioBuffer(3, 40));
      for (int at = 0; at < 60; at++) {
        assertThat(numbersAt(own, at)).isEqualTo(numbersAt(plain, at));
      }
      // Its block is larger than its capacity.
      assertThatIndexOutOfBoundsException().isThrownBy(() -> own.setBytes(19_999, some));
      own.release();
      assertThatThrownBy(() -> own.getBytes(0, some))
          .isInstanceOf(IllegalReferenceCountException.class);
    }
  }

  @Test
  void bufferGrowsShrinksAndOutlivesItsFabric() {
    byte[] content = Probe.pattern(SIZE);
    ByteBuf bytes;
    try (Fabric fabric = Stack.options(ONE).open()) {
      bytes = new FabricByteBufAllocator(fabric, 0).directBuffer(20_000);
      assertThat(bytes.capacity()).isEqualTo(20_000);

      bytes.writeInt(0x01020304).writeBytes(content).capacity(104);

      assertThat(fabric.memoryStats().openRegions()).isOne();
    }
    assertThat(ByteBufUtil.getBytes(bytes))
        .startsWith(1, 2, 3, 4)
        .endsWith(Arrays.copyOf(content, 100));
    assertThat(bytes.release()).isTrue();
  }

  private static List<Number> numbersAt(ByteBuf bytes, int at) {
    return List.of(
        bytes.getByte(at),
        bytes.getShort(at),
        bytes.getShortLE(at),
        bytes.getMedium(at),
        bytes.getMediumLE(at),
        bytes.getInt(at),
        bytes.getIntLE(at),
        bytes.getLong(at),
        bytes.getLongLE(at));
  }
}
