package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An operation that sends a record: it is queued, written, and perhaps waits for an answer. */
final class Outgoing extends Op {
  final Session to;
  final Kind kind;
  int flags;
  int type;
  long id;
  long first;
  long second;

  /** The bytes of the source. */
  long size;

  /** How many of them are in frames. */
  long written;

  boolean begun;

  /** Whether all its bytes are in frames, and the {@link ReliableChannel#end} of those. */
  boolean framed;

  int frameEnd;

  /** The window that it reads, if it answers a get. */
  @Nullable WindowImpl window;

  private long sent;
  private @Nullable Slice source;
  private @Nullable Region copy;

  Outgoing(Session to, Kind kind, String name) {
    super(to.engine, to, name);
    this.to = to;
    this.kind = kind;
  }

  Outgoing from(Slice bytes) {
    source = bytes;
    size = bytes.length();
    return this;
  }

  Outgoing from(byte[] bytes) {
    if (bytes.length > 0) {
      copy = engine.allocate(bytes.length);
      copy.putBytes(0, bytes);
      from(copy);
    }
    return this;
  }

  /**
   * Holds on to the bytes: by a copy if their memory is about to be reused, and not just closed.
   */
  void keepSource(boolean reused) {
    if (reused) {
      copy = engine.allocate(size);
      copy.putBytes(0, source(), 0, size);
    } else {
      copy = engine.home.register(source());
    }
    source = copy;
  }

  Slice source() {
    return Objects.requireNonNull(source);
  }

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  /** Some of its bytes have left. A piece that goes twice may count twice. */
  void served(long bytes) {
    sent += bytes;
    if (!has(Wire.WANTS_REPLY)) {
      moved = Math.min(size, moved + bytes);
    }
  }

  /** Whether the peer has yet to pull some of its bytes. */
  boolean isBeingPulled() {
    return sent < size && !isCompleting();
  }

  @Override
  boolean hasBegun() {
    return begun;
  }

  @Override
  boolean unqueue() {
    return to.outbox.unqueue(this);
  }

  @Override
  void giveUp(FabricException why) {
    super.giveUp(why);
    if (begun) {
      to.outbox.withdraw(this);
    }
  }

  @Override
  void onFinished() {
    if (copy != null) {
      copy.close();
    }
    if (window != null) {
      window.release();
    }
    source = null;
  }
}
