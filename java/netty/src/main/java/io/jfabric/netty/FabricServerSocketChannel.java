package io.jfabric.netty;

import io.jfabric.ConnectionRequest;
import io.jfabric.SharedListener;
import io.jfabric.UnavailableException;
import io.jfabric.netty.SharedWorker.Hold;
import io.netty.channel.AbstractServerChannel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.util.Queue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/**
 * Accepts {@link FabricSocketChannel}s, in place of {@code NioServerSocketChannel}. It needs a loop
 * from {@link FabricIoHandler}, and its children need loops on the same fabric. Any thread may call
 * it, as any Netty channel. It holds no memory of the application's.
 */
public final class FabricServerSocketChannel extends AbstractServerChannel
    implements ServerSocketChannel {
  private static final int FIRST_PURGE = 64;

  private final ChannelHandle handle = new ChannelHandle(this);
  private final ServerConfig config = new ServerConfig(this, () -> this.asked = false);
  private final Queue<ConnectionRequest> backlog = new LinkedBlockingQueue<>();
  private final Turn turn =
      new Turn() {
        @Override
        void run() {
          accept();
        }

        @Override
        void crashed(Throwable cause) {
          handle.schedule(this);
          pipeline().fireExceptionCaught(cause);
        }
      };

  private volatile @Nullable SharedWorker shared;
  private volatile @Nullable SharedListener listener;
  private volatile boolean open = true;
  private volatile boolean asked;
  private int purgeAt = FIRST_PURGE;

  /** Makes a channel that is not bound. */
  public FabricServerSocketChannel() {}

  @Override
  public ServerSocketChannelConfig config() {
    return config;
  }

  @Override
  public @Nullable InetSocketAddress localAddress() {
    SharedListener bound = listener;
    return bound == null ? null : bound.address();
  }

  @Override
  public @Nullable InetSocketAddress remoteAddress() {
    return null;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public boolean isActive() {
    return open && listener != null;
  }

  @Override
  protected boolean isCompatible(EventLoop loop) {
    return ChannelHandle.fits(loop);
  }

  @Override
  protected @Nullable SocketAddress localAddress0() {
    return localAddress();
  }

  @Override
  protected void doRegister(ChannelPromise promise) {
    handle.register(promise, loop -> loop.schedule(turn));
  }

  @Override
  protected void doDeregister() {
    handle.deregister();
  }

  @Override
  protected void doBind(SocketAddress address) throws BindException {
    if (listener != null) {
      throw new AlreadyBoundException();
    }
    SharedWorker own = handle.settle().shared();
    shared = own;
    try (Hold held = own.hold()) {
      listener = own.worker.listenShared(Dialer.resolved(address), this::arrived);
    } catch (UnavailableException cause) {
      BindException failure = new BindException(cause.getMessage());
      failure.initCause(cause);
      throw failure;
    }
  }

  @Override
  protected void doBeginRead() {
    asked = true;
    if (!backlog.isEmpty()) {
      handle.schedule(turn);
    }
  }

  @Override
  protected void doClose() {
    open = false;
    SharedListener bound = listener;
    SharedWorker own = shared;
    if (bound != null && own != null) {
      handle.atHome(
          () -> {
            try (Hold held = own.hold()) {
              bound.close();
            }
            backlog.forEach(ConnectionRequest::reject);
            backlog.clear();
          });
    }
  }

  /** The listener bounds the requests that are pending, but not those that were. */
  private void arrived(ConnectionRequest request) {
    if (backlog.size() >= purgeAt) {
      backlog.removeIf(earlier -> !earlier.isPending());
      purgeAt = Math.max(FIRST_PURGE, 2 * backlog.size());
    }
    backlog.add(request);
    handle.schedule(turn);
  }

  private FabricSocketChannel newChild(ConnectionRequest request) {
    try {
      return new FabricSocketChannel(this, request);
    } catch (RuntimeException | Error failure) {
      request.reject();
      throw failure;
    }
  }

  private boolean isDue() {
    return open && !backlog.isEmpty() && (asked || config.isAutoRead()) && handle.isServed();
  }

  @SuppressWarnings("deprecation") // Netty's own channels use this handle, and none other exists.
  private void accept() {
    if (!isDue()) {
      return;
    }
    RecvByteBufAllocator.Handle reads = unsafe().recvBufAllocHandle();
    reads.reset(config);
    do {
      ConnectionRequest request = backlog.poll();
      if (request != null && request.isPending()) {
        asked = false;
        reads.incMessagesRead(1);
        pipeline().fireChannelRead(newChild(request));
      }
    } while (reads.continueReading() && isDue());
    reads.readComplete();
    pipeline().fireChannelReadComplete();
    if (isDue()) {
      handle.schedule(turn);
    }
  }
}
