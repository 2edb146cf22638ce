package io.jfabric.netty;

import io.jfabric.Fabric;
import io.netty.channel.ChannelException;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandle;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Drives one event loop's channels with a worker of its own, which it makes for the first channel.
 * It also drives NIO's channels, with a selector that it opens for the first of those. Netty calls
 * it on that loop's thread, except {@link #wakeup}. It owns the worker, and the bytes that closed
 * channels have yet to send.
 */
public final class FabricIoHandler implements IoHandler {
  /** One for the process, so that a parent group and a child group meet on the same fabric. */
  private static final FabricSource SHARED = new FabricSource.Counted();

  private final Loop loop;
  private final ThreadAwareExecutor executor;
  private final Set<Registration> registrations = new LinkedHashSet<>();
  private @Nullable NioChannels nio;

  private FabricIoHandler(FabricSource source, ThreadAwareExecutor executor) {
    this.executor = executor;
    loop = new Loop(source, executor);
  }

  /**
   * Makes loops on a fabric that is opened as by {@link Fabric#open}. All such loops of a process
   * share it, and it is closed when the last has terminated. Any thread may call it.
   */
  public static IoHandlerFactory newFactory() {
    return executor -> new FabricIoHandler(SHARED, executor);
  }

  /**
   * Makes loops on the application's fabric. Closing that closes their channels. A server's parent
   * and child groups need the same fabric. Any thread may call it.
   */
  public static IoHandlerFactory newFactory(Fabric fabric) {
    Objects.requireNonNull(fabric, "fabric");
    return executor -> new FabricIoHandler(() -> fabric, executor);
  }

  @Override
  public int run(IoHandlerContext context) {
    boolean mayWait = context.canBlock() && (nio == null || !nio.isDue());
    loop.poll(mayWait ? context.delayNanos(System.nanoTime()) : 0);
    if (loop.mustClose()) {
      loop.runTurns();
      closeChannels();
      loop.startClosing();
    }
    if (!context.shouldReportActiveIoTime()) {
      return serveChannels();
    }
    long start = System.nanoTime();
    int served = serveChannels();
    context.reportActiveIoTime(System.nanoTime() - start);
    return served;
  }

  @Override
  public IoRegistration register(IoHandle handle) {
    if (handle instanceof NioIoHandle) {
      try {
        if (nio == null) {
          nio = NioChannels.open(executor, loop::wakeUp);
        }
        return nio.register(handle);
      } catch (Exception failure) {
        throw failure instanceof RuntimeException unchecked
            ? unchecked
            : new ChannelException("Cannot register " + handle + ".", failure);
      }
    }
    if (!(handle instanceof ChannelHandle own)) {
      throw new IllegalArgumentException(
          "This loop drives only jfabric's and NIO's channels, and cannot register "
              + handle
              + ".");
    }
    loop.open();
    Registration registration = new Registration(own);
    registrations.add(registration);
    own.registered();
    return registration;
  }

  @Override
  public void wakeup() {
    loop.wakeUp();
  }

  @Override
  public boolean isCompatible(Class<? extends IoHandle> handleType) {
    return ChannelHandle.class.isAssignableFrom(handleType)
        || NioIoHandle.class.isAssignableFrom(handleType);
  }

  @Override
  public void prepareToDestroy() {
    closeChannels();
    if (nio != null) {
      nio.closeAll();
    }
  }

  @Override
  public void destroy() {
    try {
      // First, so that closed sockets do not wait for connections that linger.
      if (nio != null) {
        nio.destroy();
      }
    } finally {
      loop.terminate();
    }
  }

  private int serveChannels() {
    int turns = loop.runTurns();
    return nio == null ? turns : turns + nio.run();
  }

  private void closeChannels() {
    List.copyOf(registrations).forEach(registration -> registration.handle.close());
  }

  private final class Registration implements IoRegistration {
    private final ChannelHandle handle;
    private final AtomicBoolean valid = new AtomicBoolean(true);

    Registration(ChannelHandle handle) {
      this.handle = handle;
    }

    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Netty's signature.
    public <T> T attachment() {
      return (T) loop;
    }

    @Override
    public long submit(IoOps ops) {
      throw new UnsupportedOperationException("jfabric's channels submit to their worker.");
    }

    @Override
    public boolean isValid() {
      return valid.get();
    }

    @Override
    public boolean cancel() {
      if (!valid.compareAndSet(true, false)) {
        return false;
      }
      loop.execute(
          () -> {
            registrations.remove(this);
            handle.unregistered();
          });
      return true;
    }
  }
}
