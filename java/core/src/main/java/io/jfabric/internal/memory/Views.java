package io.jfabric.internal.memory;

import io.jfabric.spi.Host;
import java.lang.ref.PhantomReference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The buffer views of one fabric's regions. A view is cut from a root buffer, which everything
 * derived from it keeps reachable; the root retains its lease until it is collected. Thread-safe.
 */
final class Views {
  private final Host host;

  /** The roots of closed regions: only the collector can release these. */
  private final Set<Root> orphans = ConcurrentHashMap.newKeySet();

  Views(Host host) {
    this.host = host;
  }

  /** A view of part of a lease, which the caller has retained. */
  ByteBuffer cut(Lease lease, long position, int length) {
    Storage storage = lease.backing.storage;
    if (!storage.heldByViews) {
      ByteBuffer window = storage.windows.at(position);
      int index = Windows.index(position);
      return length <= window.capacity() - index
          ? window.slice(index, length)
          : host.window(storage.windows.address + position, length);
    }
    synchronized (lease) {
      Root latest = lease.latestView;
      ByteBuffer view = latest == null ? null : latest.cut(position, length);
      if (view != null) {
        return view;
      }
      if (!storage.hold()) {
        throw Lease.closed();
      }
      lease.retainAgain();
      long start = rootStart(lease, position, length);
      int size = (int) Math.min(lease.position + lease.length - start, Integer.MAX_VALUE);
      ByteBuffer buffer = host.window(storage.windows.address + start, size);
      Root root = new Root(lease, buffer, start);
      lease.latestView = root;
      if (!lease.addCloseListener(root.onClose)) {
        root.orphan();
      }
      Garbage.whenUnreachable(buffer, root::release);
      return buffer.slice((int) (position - start), length);
    }
  }

  /** Runs the collector if views keep closed regions. Returns whether it freed any. */
  boolean collect() {
    if (orphans.isEmpty()) {
      return false;
    }
    Root[] candidates = orphans.toArray(Root[]::new);
    Garbage.collect();
    boolean freed = false;
    for (Root root : candidates) {
      if (root.tombstone.refersTo(null)) {
        root.release();
        freed = true;
      }
    }
    return freed;
  }

  /** Runs the collector if too much waits for it. */
  void collectIfDue() {
    if (Garbage.isCollectionDue() && !collect() && Garbage.isCollectionDue()) {
      Garbage.collect();
    }
  }

  /** A root covers all of its lease if a buffer can, so that it serves the next view too. */
  private static long rootStart(Lease lease, long position, int length) {
    if (lease.length <= Integer.MAX_VALUE) {
      return lease.position;
    }
    long earliest = Math.max(lease.position, position + length - Integer.MAX_VALUE);
    return Math.max(earliest, position & -Windows.STRIDE);
  }

  /** One root buffer's hold on its lease. */
  final class Root {
    private final Lease lease;
    private final long start;
    private final long cost;
    private final WeakReference<ByteBuffer> buffer;

    /** Unlike the weak reference, it is not cleared while a finalizer can still use the buffer. */
    private final PhantomReference<ByteBuffer> tombstone;

    private final Runnable onClose = this::orphan;
    private boolean released;

    private Root(Lease lease, ByteBuffer buffer, long start) {
      this.lease = lease;
      this.start = start;
      this.cost = lease.backing.storage.cost(buffer.capacity());
      this.buffer = new WeakReference<>(buffer);
      this.tombstone = new PhantomReference<>(buffer, null);
    }

    private @Nullable ByteBuffer cut(long position, int length) {
      ByteBuffer root = buffer.get();
      return root == null || position < start || position + length > start + root.capacity()
          ? null
          : root.slice((int) (position - start), length);
    }

    private synchronized void orphan() {
      if (!released) {
        orphans.add(this);
        Garbage.incur(cost);
      }
    }

    /** Whoever comes second waits, so that the memory is free when either returns. */
    private synchronized void release() {
      if (released) {
        return;
      }
      released = true;
      lease.removeCloseListener(onClose);
      lease.backing.storage.letGo();
      lease.release();
      if (orphans.remove(this)) {
        Garbage.repay(cost);
      }
    }
  }
}
