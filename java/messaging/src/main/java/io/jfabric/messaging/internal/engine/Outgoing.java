package io.jfabric.messaging.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An operation that sends a record: it is queued, written, and perhaps waits for an answer. */
class Outgoing extends Op {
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

  /** The words that describe its ranges, and how many are in frames; -1 before the first record. */
  long @Nullable [] table;

  int tableWritten = -1;

  private long sent;
  private @Nullable Ranges source;
  private @Nullable Runnable afterwards;

  Outgoing(Session to, Kind kind, String name) {
    super(to.engine, to, name);
    this.to = to;
    this.kind = kind;
  }

  Outgoing from(Ranges bytes) {
    source = bytes;
    size = bytes.length();
    return this;
  }

  Outgoing from(Slice bytes) {
    return from(Ranges.of(bytes));
  }

  Outgoing from(byte[] bytes) {
    if (bytes.length > 0) {
      Region copy = own(engine.allocate(bytes.length));
      copy.putBytes(0, bytes);
      from(copy);
    }
    return this;
  }

  Outgoing describedBy(long[] words) {
    table = words;
    type = Wire.LISTED;
    return this;
  }

  Operation submit() {
    return to.submit(this);
  }

  /** Closes a region when it has finished. */
  Region own(Region region) {
    afterwards(region::close);
    return region;
  }

  /** Adds a step that runs the moment it has finished, however it ends. */
  void afterwards(Runnable step) {
    Runnable earlier = afterwards;
    afterwards =
        earlier == null
            ? step
            : () -> {
              earlier.run();
              step.run();
            };
  }

  /** Finds its reply a place. */
  void takeReply(Incoming reply) {
    to.inbox.match(reply, this);
  }

  Ranges source() {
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
    to.outbox.lender.recall(this);
    Runnable steps = afterwards;
    afterwards = null;
    table = null;
    if (steps != null) {
      steps.run();
    }
    source = null;
  }
}
