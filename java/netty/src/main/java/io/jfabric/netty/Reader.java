package io.jfabric.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import java.io.IOException;

/** Passes what a connection has received to its channel's pipeline, as far as that asks for it. */
final class Reader {
  private final SocketChannel channel;
  private final ChannelPipeline pipeline;

  /** Whether {@code read} was called, and has not been answered. */
  volatile boolean asked;

  private volatile boolean shutDown;
  private boolean finished;

  Reader(SocketChannel channel) {
    this.channel = channel;
    pipeline = channel.pipeline();
  }

  boolean isShutDown() {
    return shutDown;
  }

  void shutDown(Inbound inbound) {
    shutDown = true;
    inbound.discardFromNowOn();
  }

  /** Whether {@link #read} has something to tell. */
  boolean isDue(Inbound inbound) {
    if (finished || !channel.isOpen() || !(shutDown || inbound.isReadable())) {
      return false;
    }
    SocketChannelConfig config = channel.config();
    // A half-close takes no buffer and closes nothing, so it need not wait to be asked for.
    return asked
        || config.isAutoRead()
        || (config.isAllowHalfClosure() && !shutDown && !inbound.hasBytes());
  }

  @SuppressWarnings("deprecation") // Netty's own channels use this handle, and none other exists.
  void read(Inbound inbound) {
    if (shutDown) {
      finish();
      return;
    }
    RecvByteBufAllocator.Handle handle = channel.unsafe().recvBufAllocHandle();
    handle.reset(channel.config());
    Throwable failure = null;
    int length = 0;
    try {
      do {
        length = readOnce(inbound, handle);
      } while (length > 0 && handle.continueReading() && inbound.hasBytes());
    } catch (IOException | RuntimeException | OutOfMemoryError thrown) {
      failure = thrown;
    }
    handle.readComplete();
    pipeline.fireChannelReadComplete();
    if (failure != null) {
      pipeline.fireExceptionCaught(failure);
    }
    if (length < 0 || (failure != null && !(failure instanceof RuntimeException))) {
      endOfInput(inbound);
    }
  }

  @SuppressWarnings("deprecation")
  private int readOnce(Inbound inbound, RecvByteBufAllocator.Handle handle) throws IOException {
    ByteBuf whole = inbound.takeWhole();
    ByteBuf bytes = whole == null ? handle.allocate(channel.alloc()) : whole;
    int length = 0;
    try {
      handle.attemptedBytesRead(whole == null ? bytes.writableBytes() : whole.readableBytes());
      length = whole == null ? inbound.read(bytes) : whole.readableBytes();
    } finally {
      if (length <= 0) {
        bytes.release();
      }
    }
    handle.lastBytesRead(length);
    if (length > 0) {
      handle.incMessagesRead(1);
      asked = false;
      pipeline.fireChannelRead(bytes);
    }
    return length;
  }

  private void endOfInput(Inbound inbound) {
    if (!channel.config().isAllowHalfClosure()) {
      channel.unsafe().close(channel.unsafe().voidPromise());
    } else if (channel.isOpen() && !shutDown) {
      shutDown(inbound);
      pipeline.fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
      finish();
    }
  }

  private void finish() {
    finished = true;
    if (channel.isOpen() && channel.config().isAllowHalfClosure()) {
      pipeline.fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
    }
  }
}
