package io.jfabric.internal.rma;

import io.jfabric.Access;
import io.jfabric.FabricException;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import org.jspecify.annotations.Nullable;

/**
 * The granter's side of one connection's {@link Packs}. It touches granted memory only while it
 * copies, and looks the grant up each time, so no pack reaches memory whose grant has ended.
 */
public final class PackServer implements CompletionCallback {
  /** An answer may complete here after the holder has sent its next pack. */
  private static final int MOST_BUFFERS = 2 * Packs.WINDOW;

  private static final long REFUSED = -1;

  private final Packs packs;
  private final NativeMemory raw;
  private final Grants grants;
  private final Connection holder;
  private int buffers;

  public PackServer(Packs packs, Grants grants, Connection holder) {
    this.packs = packs;
    raw = packs.raw;
    this.grants = grants;
    this.holder = holder;
  }

  public void get(long number, IncomingMessage frame) {
    if (frame.rendezvous) {
      refuse("it sent a table of ranges that is not inline");
      return;
    }
    FixedBuffer buffer = takeOrDecline(number, 0);
    if (buffer == null) {
      return;
    }
    long bytes = copy(Access.READ, frame.data, frame.length, buffer.address());
    if (bytes == REFUSED) {
      release(buffer);
    } else {
      Operation answer = packs.frame(holder, Link.PACK_DONE, number, buffer, bytes);
      answer.context = buffer;
      answer.callback = this;
      holder.link.submit(answer);
    }
  }

  public void put(long number, IncomingMessage frame) {
    if (!frame.rendezvous) {
      scatter(number, frame.data, frame.length);
      return;
    }
    FixedBuffer buffer = takeOrDecline(number, frame.length);
    if (buffer != null) {
      packs.fetch(frame, buffer, 0, buffer, this);
    }
  }

  /** An answer has gone, or a put's pack has come. */
  @Override
  public void completed(Operation op, @Nullable FabricException failure) {
    if (op.kind != Kind.LINK_FRAME && !holder.isDown()) {
      if (failure == null) {
        scatter(op.tag, op.address, op.length);
      } else {
        holder.link.send(Link.PACK_DECLINED, op.tag);
      }
    }
    release(op.context(FixedBuffer.class));
  }

  private void scatter(long number, long pack, long length) {
    if (copy(Access.WRITE, pack, length, 0) != REFUSED) {
      holder.link.send(Link.PACK_DONE, number);
    }
  }

  /**
   * Copies a pack's ranges: out of the pack for a write, and into {@code answer} for a read.
   *
   * @return their bytes, or {@link #REFUSED}
   */
  private long copy(Access access, long pack, long length, long answer) {
    long count = length < Packs.ENTRY ? -1 : raw.getLong(pack + Long.BYTES);
    if (count < 0 || count > Packs.MOST_RANGES || Packs.tableBytes(count) > length) {
      return refuse("it sent a damaged table of ranges");
    }
    MemorySlice memory = grants.hostMemory(raw.getLong(pack), access);
    if (memory == null) {
      return refuse("it sent ranges for which it has no grant");
    }
    boolean reads = access == Access.READ;
    long tableEnd = pack + Packs.tableBytes(count);
    long room = reads ? packs.capacity : pack + length - tableEnd;
    long done = 0;
    for (long entry = pack + Packs.ENTRY; entry < tableEnd; entry += Packs.ENTRY) {
      long offset = raw.getLong(entry);
      long size = raw.getLong(entry + Long.BYTES);
      if ((offset | size) < 0 || size > memory.length() - offset || size > room - done) {
        return refuse("it sent a range outside of its grant or its pack");
      }
      if (reads) {
        raw.copy(memory.address() + offset, answer + done, size);
      } else {
        raw.copy(tableEnd + done, memory.address() + offset, size);
      }
      done += size;
    }
    return done;
  }

  private @Nullable FixedBuffer takeOrDecline(long number, long length) {
    boolean fits = packs.capacity > 0 && length >= 0 && length <= packs.capacity;
    FixedBuffer buffer = fits && buffers < MOST_BUFFERS ? packs.tryTake() : null;
    if (buffer == null) {
      holder.link.send(Link.PACK_DECLINED, number);
    } else {
      buffers++;
    }
    return buffer;
  }

  private void release(FixedBuffer buffer) {
    buffers--;
    buffer.release();
  }

  private long refuse(String why) {
    holder.markFailed(Failures.misbehaved(holder, why), 0);
    return REFUSED;
  }
}
