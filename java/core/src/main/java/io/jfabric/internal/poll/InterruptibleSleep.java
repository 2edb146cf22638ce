package io.jfabric.internal.poll;

import io.jfabric.internal.support.VirtualThreads;
import io.jfabric.spi.Sleeper;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.spi.AbstractSelectableChannel;
import java.nio.channels.spi.AbstractSelector;
import java.nio.channels.spi.SelectorProvider;
import java.util.Set;

/**
 * A native sleep that an interrupt ends. It poses as a selector, because that is the JDK's one
 * public way to hear of an interrupt as it happens. Any thread may wake it.
 */
public final class InterruptibleSleep extends AbstractSelector {
  private final Sleeper sleeper;

  public InterruptibleSleep(Sleeper sleeper) {
    super(SelectorProvider.provider());
    this.sleeper = sleeper;
  }

  void sleep(int descriptor, long nanos) {
    begin();
    try {
      if (VirtualThreads.isCurrent()) {
        VirtualThreads.offload(() -> sleeper.sleep(descriptor, nanos));
      } else {
        sleeper.sleep(descriptor, nanos);
      }
    } finally {
      end();
    }
  }

  void sleep(int[] descriptors, int count, long nanos) {
    begin();
    try {
      if (VirtualThreads.isCurrent()) {
        VirtualThreads.offload(() -> sleeper.sleep(descriptors, count, nanos));
      } else {
        sleeper.sleep(descriptors, count, nanos);
      }
    } finally {
      end();
    }
  }

  public void free() {
    sleeper.close();
  }

  @Override
  public Selector wakeup() {
    sleeper.wake();
    return this;
  }

  @Override
  protected void implCloseSelector() {
    free();
  }

  @Override
  protected SelectionKey register(AbstractSelectableChannel channel, int ops, Object attachment) {
    throw new UnsupportedOperationException("A sleep has no channels.");
  }

  @Override
  public Set<SelectionKey> keys() {
    return Set.of();
  }

  @Override
  public Set<SelectionKey> selectedKeys() {
    return Set.of();
  }

  @Override
  public int selectNow() {
    return 0;
  }

  @Override
  public int select(long timeout) {
    return 0;
  }

  @Override
  public int select() {
    return 0;
  }
}
