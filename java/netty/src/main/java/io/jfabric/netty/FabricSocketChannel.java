package io.jfabric.netty;

import io.jfabric.ConnectionRequest;
import io.jfabric.Endpoint;
import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.Worker;
import io.jfabric.netty.SharedWorker.Hold;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.FileRegion;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.netty.util.concurrent.PromiseCombiner;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.NotYetConnectedException;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A connection over a fabric's stream, in place of {@code NioSocketChannel}. It needs a loop from
 * {@link FabricIoHandler}, and stays on that loop once it is connected. Any thread may call it, as
 * any Netty channel. It releases what is written to it, and the pipeline owns what it reads.
 */
public final class FabricSocketChannel extends AbstractChannel implements SocketChannel {
  private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

  private final ChannelHandle handle = new ChannelHandle(this);
  private final DeferredWrites writes = new DeferredWrites(handle);
  private final Reader reader = new Reader(this);
  private final SocketConfig config = new SocketConfig(this, () -> reader.asked = false);

  /** The peer of an accepted channel, until a loop takes it. */
  private @Nullable ConnectionRequest request;

  /** Netty's constructor asks for it, so an initializer would come too late. */
  private @Nullable Unsafe intercepting;

  private @Nullable Dialer dialer;
  private @Nullable Connection connection;
  private @Nullable Writer writer;
  private volatile @Nullable InetSocketAddress local;
  private volatile @Nullable InetSocketAddress remote;
  private volatile boolean open = true;
  private volatile boolean connected;
  private volatile boolean outputShutDown;

  /** Makes a channel that is not connected. */
  public FabricSocketChannel() {
    super(null);
  }

  FabricSocketChannel(FabricServerSocketChannel parent, ConnectionRequest request) {
    super(parent);
    this.request = request;
    local = request.localAddress();
    remote = request.remoteAddress();
    connected = true;
  }

  @Override
  public SocketChannelConfig config() {
    return config;
  }

  @Override
  public ChannelMetadata metadata() {
    return METADATA;
  }

  @Override
  public @Nullable ServerSocketChannel parent() {
    return (ServerSocketChannel) super.parent();
  }

  @Override
  public @Nullable InetSocketAddress localAddress() {
    return local;
  }

  @Override
  public @Nullable InetSocketAddress remoteAddress() {
    return remote;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public boolean isActive() {
    return open && connected;
  }

  @Override
  public boolean isInputShutdown() {
    return reader.isShutDown() || !isActive();
  }

  @Override
  public boolean isOutputShutdown() {
    return outputShutDown || !isActive();
  }

  @Override
  public boolean isShutdown() {
    return isInputShutdown() && isOutputShutdown();
  }

  @Override
  public ChannelFuture shutdownInput() {
    return shutdownInput(newPromise());
  }

  @Override
  public ChannelFuture shutdownInput(ChannelPromise promise) {
    return inLoop(
        promise,
        () -> {
          try {
            reader.shutDown(established().inbound);
            promise.setSuccess();
          } catch (ClosedChannelException | NotYetConnectedException failure) {
            promise.setFailure(failure);
          }
        });
  }

  @Override
  public ChannelFuture shutdownOutput() {
    return shutdownOutput(newPromise());
  }

  @Override
  public ChannelFuture shutdownOutput(ChannelPromise promise) {
    return inLoop(promise, () -> operations().shutdownOutput(promise));
  }

  @Override
  public ChannelFuture shutdown() {
    return shutdown(newPromise());
  }

  @Override
  public ChannelFuture shutdown(ChannelPromise promise) {
    return inLoop(
        promise,
        () -> {
          PromiseCombiner both = new PromiseCombiner(eventLoop());
          both.addAll(shutdownOutput(), shutdownInput());
          both.finish(promise);
        });
  }

  @Override
  public Unsafe unsafe() {
    if (intercepting == null) {
      intercepting =
          new ForwardingUnsafe(operations()) {
            @Override
            public void write(Object message, ChannelPromise promise) {
              boolean queues = outboundBuffer() != null;
              super.write(message, queues ? writes.intercept(message, promise) : promise);
            }
          };
    }
    return intercepting;
  }

  @Override
  protected AbstractUnsafe newUnsafe() {
    return new Operations();
  }

  @Override
  protected boolean isCompatible(EventLoop loop) {
    return ChannelHandle.fits(loop);
  }

  @Override
  protected @Nullable SocketAddress localAddress0() {
    return local;
  }

  @Override
  protected @Nullable SocketAddress remoteAddress0() {
    return remote;
  }

  @Override
  protected void doRegister(ChannelPromise promise) {
    handle.register(
        promise,
        loop -> {
          ConnectionRequest peer = request;
          if (peer != null) {
            attach(worker -> worker.accept(peer));
            request = null;
          } else if (connection != null) {
            connection.schedule();
          }
        });
  }

  @Override
  protected void doDeregister() {
    handle.deregister();
  }

  @Override
  protected void doBind(SocketAddress address) {
    if (local != null || dialer != null) {
      throw new AlreadyBoundException();
    }
    local = Dialer.resolved(address);
  }

  @Override
  protected void doBeginRead() {
    reader.asked = true;
    if (connection != null && reader.isDue(connection.inbound)) {
      connection.schedule();
    }
  }

  @Override
  protected Object filterOutboundMessage(Object message) {
    if (message instanceof ByteBuf || message instanceof FileRegion) {
      return message;
    }
    throw new UnsupportedOperationException(
        "unsupported message type: %s (expected: ByteBuf, FileRegion)"
            .formatted(message.getClass().getSimpleName()));
  }

  @Override
  protected void doWrite(ChannelOutboundBuffer queue) throws Exception {
    Connection own = established();
    try {
      if (writer != null
          && writer.write(queue, config.getSendBufferSize(), config.getWriteSpinCount())) {
        own.schedule();
      }
    } catch (FabricException | IllegalStateException | Error failure) {
      // For an IOException Netty closes the channel, which still sends the earlier writes.
      throw new IOException("Cannot write: " + failure, failure);
    }
  }

  @Override
  protected void doShutdownOutput() throws ClosedChannelException {
    established().outbound.end();
    outputShutDown = true;
  }

  @Override
  protected void doDisconnect() {
    doClose();
  }

  @Override
  protected void doClose() {
    open = false;
    Dialer attempt = dialer;
    dialer = null;
    if (attempt != null) {
      attempt.stopClock();
      attempt.promise.tryFailure(new ClosedChannelException());
    }
    if (request != null) {
      request.reject();
    }
    Connection own = connection;
    if (own != null) {
      int seconds = connected ? config.getSoLinger() : 0;
      Duration linger =
          seconds < 0 ? own.outbound.fabric().option(Option.TIMEOUT) : Duration.ofSeconds(seconds);
      handle.atHome(() -> own.close(linger));
    }
  }

  private ChannelFuture inLoop(ChannelPromise promise, Runnable task) {
    if (eventLoop().inEventLoop()) {
      task.run();
    } else {
      eventLoop().execute(task);
    }
    return promise;
  }

  private Operations operations() {
    return (Operations) super.unsafe();
  }

  private Connection established() throws ClosedChannelException {
    if (!open) {
      throw new ClosedChannelException();
    }
    if (!connected || connection == null) {
      throw new NotYetConnectedException();
    }
    return connection;
  }

  private void attach(Function<Worker, Endpoint> start) {
    Loop loop = handle.settle();
    try (Hold held = loop.shared().hold()) {
      Endpoint endpoint = start.apply(loop.shared().worker);
      try {
        Connection made = new Connection(loop, endpoint, operations(), writes);
        connection = made;
        writes.attach(made);
        writer = new Writer(made, writes, this::validateFileRegion);
      } catch (RuntimeException | Error failure) {
        endpoint.abort();
        throw failure;
      }
    }
  }

  private void finishConnect(Dialer attempt, Connection own) {
    FabricException refusal = own.refusal();
    if (own.isAdmitted()) {
      local = own.localAddress();
      remote = own.endpoint.remoteAddress();
      dialer = null;
      attempt.stopClock();
      connected = true;
      boolean wanted = attempt.promise.trySuccess();
      pipeline().fireChannelActive();
      if (!wanted) {
        handle.close();
      }
    } else if (refusal != null) {
      attempt.fail(Dialer.translate(refusal));
    }
  }

  private final class Operations extends AbstractUnsafe implements Connection.Owner {
    @Override
    public void connect(SocketAddress to, @Nullable SocketAddress from, ChannelPromise promise) {
      if (promise.isDone() || !ensureOpen(promise)) {
        return;
      }
      if (connected || dialer != null) {
        promise.tryFailure(
            connected ? new AlreadyConnectedException() : new ConnectionPendingException());
        return;
      }
      try {
        if (from != null) {
          doBind(from);
        }
        InetSocketAddress target = Dialer.resolved(to);
        InetSocketAddress source = local;
        attach(
            worker ->
                source == null ? worker.startConnect(target) : worker.startConnect(target, source));
        dialer = new Dialer(FabricSocketChannel.this, target, promise);
      } catch (RuntimeException | Error failure) {
        promise.tryFailure(
            failure instanceof FabricException known ? Dialer.translate(known) : failure);
        close(voidPromise());
      }
    }

    /** Reads before it writes, so that a peer's last words come before the failure of a write. */
    @Override
    public void turn() {
      Connection own = connection;
      if (own == null || !handle.isServed()) {
        return;
      }
      if (dialer != null) {
        finishConnect(dialer, own);
      }
      if (isActive() && reader.isDue(own.inbound)) {
        reader.read(own.inbound);
        if (reader.isDue(own.inbound)) {
          own.schedule();
        }
      }
      if (isActive()) {
        flush0();
      }
    }

    @Override
    public @Nullable ByteBufAllocator bulkAllocator() {
      return config.limitsReads() ? null : alloc();
    }

    @Override
    public void crashed(IOException cause) {
      if (dialer != null) {
        dialer.fail(cause);
      } else if (handle.isServed()) {
        pipeline().fireExceptionCaught(cause);
        // The flushed writes fail with the cause.
        flush0();
        close(voidPromise());
      }
    }
  }
}
