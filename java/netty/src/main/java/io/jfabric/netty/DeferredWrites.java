package io.jfabric.netty;

import io.jfabric.netty.SharedWorker.Hold;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelProgressivePromise;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelProgressivePromise;
import io.netty.channel.FileRegion;
import io.netty.util.ReferenceCountUtil;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * The writes that may be sent without a copy, and those behind them. Netty releases a buffer and
 * completes its promise as soon as the write leaves its queue, which a close empties. The library
 * may be reading the buffer then. So Netty gets a substitute for the promise, and the real one
 * completes here, in order, when the buffer is free.
 */
final class DeferredWrites {
  private final Queue<Write> writes = new ConcurrentLinkedQueue<>();
  private final ChannelHandle handle;
  private volatile @Nullable Connection connection;

  DeferredWrites(ChannelHandle handle) {
    this.handle = handle;
  }

  void attach(Connection made) {
    connection = made;
  }

  /** Whether a write has left Netty's queue, and waits for its buffer. */
  boolean isWaiting() {
    Write first = writes.peek();
    return first != null && first.end >= 0;
  }

  /** The promise that Netty's queue should get with a message. */
  ChannelPromise intercept(Object message, ChannelPromise promise) {
    ByteBuf lendable = message instanceof ByteBuf bytes && Writer.mayLend(bytes) ? bytes : null;
    boolean writable = message instanceof ByteBuf || message instanceof FileRegion;
    if (lendable == null && (writes.isEmpty() || !writable)) {
      return promise;
    }
    Write write = new Write(promise, lendable);
    writes.add(write);
    ReferenceCountUtil.retain(lendable);
    return write;
  }

  /** Whether a message's promise waits for its buffer, so that it may be lent. */
  @SuppressWarnings("ReferenceEquality") // Buffers are equal by their content.
  boolean retains(ByteBuf message) {
    for (Write write : writes) {
      if (write.retained == message && write.end < 0) {
        return true;
      }
    }
    return false;
  }

  /** Completes those whose buffers are free. Their listeners may write, or close the channel. */
  void complete() {
    for (Write write = writes.peek(); write != null && write.isFree(); write = writes.peek()) {
      writes.remove();
      ReferenceCountUtil.safeRelease(write.retained);
      if (write.failure == null) {
        write.promise.trySuccess();
      } else {
        write.promise.tryFailure(write.failure);
      }
    }
  }

  /** The substitute. It has the calls that Netty's queue makes, and never completes itself. */
  private final class Write extends DefaultChannelProgressivePromise {
    final ChannelPromise promise;
    final @Nullable ByteBuf retained;
    @Nullable Throwable failure;

    /** The place in the stream after its last byte; negative while Netty's queue has it. */
    private volatile long end = -1;

    Write(ChannelPromise promise, @Nullable ByteBuf retained) {
      super(promise.channel());
      this.promise = promise;
      this.retained = retained;
    }

    @Override
    public boolean setUncancellable() {
      boolean wanted = promise.setUncancellable();
      if (!wanted) {
        // Netty is flushing, and no listener may run now.
        end = 0;
        handle.later(DeferredWrites.this::complete);
      }
      return wanted;
    }

    @Override
    public boolean tryProgress(long progress, long total) {
      return promise instanceof ChannelProgressivePromise own && own.tryProgress(progress, total);
    }

    @Override
    public boolean trySuccess(@Nullable Void result) {
      Connection own = connection;
      return leave(own == null ? 0 : own.outbound.dequeued);
    }

    @Override
    public boolean tryFailure(Throwable cause) {
      failure = cause;
      return leave(Long.MAX_VALUE);
    }

    boolean isFree() {
      Connection own = connection;
      if (end < 0 || own == null) {
        return end >= 0;
      }
      try (Hold held = own.hold()) {
        if (own.outbound.hasSentLoansBefore(end)) {
          return true;
        }
        if (!own.outbound.hasFailed() || own.outbound.hasLoans()) {
          return false;
        }
        failure = failure == null ? own.outbound.failure() : failure;
        return true;
      }
    }

    private boolean leave(long place) {
      end = place;
      handle.atHome(DeferredWrites.this::complete);
      return true;
    }
  }
}
