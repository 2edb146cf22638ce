package io.jfabric.messaging.internal.engine;

import io.jfabric.Access;
import io.jfabric.Slice;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Window;
import io.jfabric.messaging.internal.wire.Status;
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

  Status check(long offset, long length, Access needed) {
    if (access != Access.READ_WRITE && access != needed) {
      return Status.FORBIDDEN;
    }
    return offset < 0 || length > memory.length() - offset ? Status.OUT_OF_BOUNDS : Status.OK;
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
