package io.jfabric.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEvent;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A channel's place on an event loop. */
final class ChannelHandle implements IoHandle {
  private final Channel channel;
  private @Nullable IoRegistration registration;
  private @Nullable Loop loop;

  /** The loop whose worker has this channel's listener or endpoint. */
  private volatile @Nullable Loop home;

  ChannelHandle(Channel channel) {
    this.channel = channel;
  }

  static boolean fits(EventLoop loop) {
    return loop instanceof IoEventLoop io && io.isCompatible(ChannelHandle.class);
  }

  /** Registers the channel; what {@code prepare} throws fails the promise. */
  void register(ChannelPromise promise, Consumer<Loop> prepare) {
    ((IoEventLoop) channel.eventLoop())
        .register(this)
        .addListener(
            future -> {
              if (future.isSuccess()) {
                registered((IoRegistration) future.getNow(), promise, prepare);
              } else {
                promise.setFailure(future.cause());
              }
            });
  }

  void deregister() {
    if (registration != null) {
      registration.cancel();
      registration = null;
    }
  }

  /** Ties the channel to its present loop, for good. */
  Loop settle() {
    home = loop;
    return Objects.requireNonNull(loop, "The channel is not registered.");
  }

  /** Runs a task where the channel's listener or endpoint may be touched. */
  void atHome(Runnable task) {
    Loop owner = home;
    if (owner == null) {
      task.run();
    } else {
      owner.execute(task);
    }
  }

  /** As {@link #atHome}, but never inside this call. */
  void later(Runnable task) {
    channel.eventLoop().execute(() -> atHome(task));
  }

  /** Whether the channel is registered with the calling thread's loop. */
  boolean isServed() {
    return home != null && home.isCurrent() && registration != null;
  }

  /** Asks for a turn, from any thread. */
  void schedule(Turn turn) {
    Loop owner = home;
    if (owner != null) {
      owner.schedule(turn);
    }
  }

  @Override
  public void handle(IoRegistration ignored, IoEvent event) {
    throw new UnsupportedOperationException("jfabric's channels hear from their worker.");
  }

  @Override
  public void close() {
    channel.unsafe().close(channel.unsafe().voidPromise());
  }

  private void registered(IoRegistration made, ChannelPromise promise, Consumer<Loop> prepare) {
    try {
      Loop given = made.attachment();
      if (home != null && !home.equals(given)) {
        throw new IllegalStateException(
            "A bound or connected channel cannot move to another event loop, since it belongs to its loop's worker. Register it with the loop that it had.");
      }
      loop = given;
      prepare.accept(given);
    } catch (RuntimeException | Error failure) {
      made.cancel();
      promise.setFailure(failure);
      return;
    }
    registration = made;
    promise.setSuccess();
  }
}
