package io.jfabric.messaging.internal.engine;

import io.jfabric.Access;
import io.jfabric.Slice;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Window;
import io.jfabric.messaging.internal.wire.Status;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A window, with a count of the transfers that use it. */
final class WindowImpl implements Window {
  final Slice memory;
  private final Engine engine;
  private final long key;
  private final Access access;
  private @Nullable Op revocation;
  private int uses;

  WindowImpl(Engine engine, long key, Slice memory, Access access) {
    this.engine = engine;
    this.key = key;
    this.memory = memory;
    this.access = access;
  }

  /** Checks a list's ranges, or else the one range of this length. */
  Status check(Incoming arrival, long length, Access needed) {
    if (access != Access.READ_WRITE && access != needed) {
      return Status.FORBIDDEN;
    }
    try {
      Checks.readable(memory);
    } catch (IllegalStateException closed) {
      return Status.MEMORY_GONE;
    }
    long[] offsets = arrival.offsets;
    long[] starts = arrival.starts;
    boolean inside =
        (offsets == null || starts == null)
            ? holds(arrival.second, length)
            : IntStream.range(0, offsets.length)
                .allMatch(index -> holds(offsets[index], starts[index + 1] - starts[index]));
    return inside ? Status.OK : Status.OUT_OF_BOUNDS;
  }

  private boolean holds(long offset, long length) {
    return offset >= 0 && length <= memory.length() - offset;
  }

  WindowImpl use() {
    uses++;
    return this;
  }

  void release() {
    assert uses > 0 : "released more often than used";
    if (--uses == 0 && revocation != null) {
      revocation.end(null);
    }
  }

  @Override
  public long key() {
    return key;
  }

  @Override
  public Operation revoke() {
    engine.checkThread();
    if (revocation == null) {
      engine.windows.remove(key);
      revocation = new Op(engine, null, "revocation of a window");
      if (uses == 0) {
        revocation.end(null);
      }
    }
    return revocation;
  }
}
