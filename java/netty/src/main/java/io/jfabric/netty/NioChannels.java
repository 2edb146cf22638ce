package io.jfabric.netty;

import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.nio.channels.ClosedSelectorException;
import java.util.concurrent.locks.LockSupport;

/**
 * A loop's NIO channels, which Netty's own handler drives on the loop's thread. The loop sleeps in
 * its worker, and Java cannot wait for that and a selector at once. So the loop selects only while
 * that finds something. Then a watcher thread sleeps in the selector, and hands it back when a
 * channel is ready. The watcher takes no event: they are level-triggered, and the loop sees them
 * again.
 */
final class NioChannels {
  private static final IoHandlerContext WITHOUT_WAITING =
      new IoHandlerContext() {
        @Override
        public boolean canBlock() {
          return false;
        }

        @Override
        public long delayNanos(long now) {
          return 0;
        }

        @Override
        public long deadlineNanos() {
          return 0;
        }
      };

  private final KnownSelector provider = new KnownSelector();
  private final IoHandler handler;
  private final Runnable wakeLoop;
  private final Thread watcher;

  /** The watcher holds it while it selects. */
  private final Object selecting = new Object();

  /** Whether the selector is the watcher's. */
  private volatile boolean watched;

  private volatile boolean stopped;

  private NioChannels(ThreadAwareExecutor executor, Runnable wakeLoop) {
    this.wakeLoop = wakeLoop;
    watcher = new Thread(null, this::watch, Thread.currentThread().getName() + "-nio", 0, false);
    watcher.setDaemon(true);
    handler = NioIoHandler.newFactory(provider).newHandler(executor);
  }

  static NioChannels open(ThreadAwareExecutor executor, Runnable wakeLoop) {
    NioChannels channels = new NioChannels(executor, wakeLoop);
    try {
      channels.handler.initialize();
      channels.watcher.start();
    } catch (RuntimeException | Error failure) {
      channels.handler.destroy();
      throw new IllegalStateException("Cannot watch this loop's NIO channels: " + failure, failure);
    }
    return channels;
  }

  /** Whether {@link #run} will select, so that the loop must not sleep. */
  boolean isDue() {
    return !watched;
  }

  /** Serves the channels that are ready, and counts them. */
  int run() {
    if (watched) {
      return 0;
    }
    int ready = handler.run(WITHOUT_WAITING);
    if (ready == 0) {
      watched = true;
      LockSupport.unpark(watcher);
    }
    return ready;
  }

  IoRegistration register(IoHandle handle) throws Exception {
    takeSelector();
    return new Registration(handler.register(handle));
  }

  void closeAll() {
    takeSelector();
    handler.prepareToDestroy();
  }

  void destroy() {
    stopped = true;
    takeSelector();
    LockSupport.unpark(watcher);
    handler.destroy();
  }

  /** For the handler's calls that select, which would wait for the watcher's select to end. */
  private void takeSelector() {
    if (watched) {
      watched = false;
      provider.selector().wakeup();
    }
    synchronized (selecting) {
      assert !watched;
    }
  }

  /** A selector applies new interests, and closes sockets, only when a select begins or ends. */
  private void selectAfresh() {
    if (watched) {
      provider.selector().wakeup();
    }
  }

  private void watch() {
    while (!stopped) {
      Thread.interrupted();
      if (!watched) {
        LockSupport.park(this);
      } else if (awaitReadiness()) {
        wakeLoop.run();
      }
    }
  }

  private boolean awaitReadiness() {
    synchronized (selecting) {
      try {
        if (!watched || provider.selector().select(key -> {}) == 0) {
          return false;
        }
      } catch (IOException | ClosedSelectorException | OutOfMemoryError failure) {
        // If it lasts, the loop's select meets it too, and Netty makes a new selector.
      }
      watched = false;
      return true;
    }
  }

  private final class Registration implements IoRegistration {
    private final IoRegistration own;

    Registration(IoRegistration own) {
      this.own = own;
    }

    @Override
    @SuppressWarnings("TypeParameterUnusedInFormals") // Netty's signature.
    public <T> T attachment() {
      return own.attachment();
    }

    @Override
    public long submit(IoOps ops) {
      long result = own.submit(ops);
      selectAfresh();
      return result;
    }

    @Override
    public boolean isValid() {
      return own.isValid();
    }

    @Override
    public boolean cancel() {
      boolean cancelled = own.cancel();
      selectAfresh();
      return cancelled;
    }
  }
}
