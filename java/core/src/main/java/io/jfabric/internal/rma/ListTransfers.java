package io.jfabric.internal.rma;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.internal.connection.Connection;
import io.jfabric.internal.connection.IncomingMessage;
import io.jfabric.internal.connection.Link;
import io.jfabric.internal.memory.FixedBuffer;
import io.jfabric.internal.memory.MemorySlice;
import io.jfabric.internal.memory.NativeMemory;
import io.jfabric.internal.memory.RangeList;
import io.jfabric.internal.op.CompletionCallback;
import io.jfabric.internal.op.Driver;
import io.jfabric.internal.op.Failures;
import io.jfabric.internal.op.Kind;
import io.jfabric.internal.op.Operation;
import io.jfabric.internal.op.OperationQueue;
import io.jfabric.internal.op.Operations;
import io.jfabric.spi.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Moves the ranges of one connection's lists, the oldest list first. It cuts each into parts, of
 * which a bounded number is under way. A part is one range, or a pack of many (see {@link Packs}).
 * A pack that finds no buffer at the peer moves its ranges one after the other.
 *
 * <pre>
 * list &lt;-- context -- part &lt;-- context -- a pack's frame, and the fetch of its answer
 * </pre>
 *
 * Each counts those that point to it as its borrowers. A pack is tracked until it is answered.
 */
public final class ListTransfers extends Driver implements CompletionCallback {
  /** Enough ranges of 4 KiB to fill 400 Gbit/s for a round trip of 10 µs. */
  private static final int MOST_PARTS = 128;

  /** Fewer ranges take fewer trips one by one. */
  private static final int LEAST_PACKED = 8;

  private final RmaOperations rma;
  private final Packs packs;
  private final NativeMemory raw;
  private final Connection connection;
  private final OperationQueue waiting = new OperationQueue();
  private final List<Operation> parts = new ArrayList<>();

  /** The list of which a pack has found no buffer. Its other ranges go singly, many at a time. */
  private @Nullable Operation unpacked;

  private int packed;
  private long nextPack;
  private boolean pumping;

  ListTransfers(Operations operations, RmaOperations rma, Packs packs, Connection connection) {
    super(operations);
    this.rma = rma;
    this.packs = packs;
    raw = packs.raw;
    this.connection = connection;
  }

  /** Takes a list whose turn in the send queue has come. */
  void add(Operation whole) {
    unpacked = whole.equals(unpacked) ? null : unpacked; // Records are reused.
    whole.index = 0;
    waiting.add(whole);
    pump();
  }

  /** Gives up the parts of an abandoned list that the library has yet to take. */
  void dropQueued(Operation whole, FabricException cause) {
    for (Operation part : List.copyOf(parts)) {
      if (whole.equals(part.context) && part.queue != null) {
        operations.complete(part, cause);
      }
    }
  }

  /** The peer has served a pack, or declined it. An answer that nobody waits for is passed over. */
  public void answered(long number, boolean served, IncomingMessage frame) {
    for (int index = 0; index < parts.size(); index++) {
      Operation pack = parts.get(index);
      if (pack.tracked && pack.handle == number) {
        takeAnswer(pack, served, frame);
        return;
      }
    }
  }

  @Override
  public int start(Operation part, long token) {
    Operation whole = wholeOf(part);
    RangeList.Range range = listOf(whole).step(part.index);
    part.use(range.local());
    part.remote = whole.remote + range.remote();
    return rma.startPiece(part, whole.context(RemoteRegionImpl.class), token);
  }

  @Override
  public void succeeded(Operation part, long length, long tag) {
    part.done += part.piece;
    if (part.done == part.length) {
      part.done = 0;
      part.index++;
    }
    goOn(part);
  }

  /** A pack's frame has gone, or its answer has been fetched. */
  @Override
  public void completed(Operation op, @Nullable FabricException failure) {
    Operation pack = op.context(Operation.class);
    pack.borrowers--;
    if (failure != null) {
      operations.abandon(pack, failure);
      return;
    }
    if (op.kind != Kind.LINK_FRAME) {
      unpack(pack, op.address);
    }
    goOn(pack);
  }

  @Override
  public void completing(Operation part, @Nullable FabricException failure) {
    parts.remove(part);
    operations.parts--;
    releaseBuffer(part);
    Operation whole = wholeOf(part);
    whole.borrowers--;
    if (whole.abandoned) {
      operations.abandon(whole, Objects.requireNonNull(whole.cause));
    } else if (failure != null) {
      rma.interrupt(whole, failure);
    } else if (whole.borrowers == 0 && whole.queue == null) {
      rma.dataMoved(whole);
    }
    pump();
  }

  private void pump() {
    if (pumping) {
      return;
    }
    pumping = true;
    try {
      Operation whole = waiting.first();
      while (whole != null && !connection.hasFailed() && !connection.isDown() && advance(whole)) {
        whole = waiting.first();
      }
    } finally {
      pumping = false;
    }
  }

  /** Takes a list's next step, unless that must wait for a part to complete. */
  private boolean advance(Operation whole) {
    RangeList list = listOf(whole);
    RemoteRegionImpl region = whole.context(RemoteRegionImpl.class);
    if (whole.index == list.size()) {
      whole.dequeue();
      if (whole.borrowers == 0) {
        rma.dataMoved(whole);
      }
      return true;
    }
    RangeList.Range range = list.step(whole.index);
    MemorySlice local = range.local();
    if (region.mapped != null && RmaOperations.isShortCopy(local, local.length())) {
      boolean reads = whole.call == Call.GET;
      rma.copyMapped(region.mapped, reads, local.address(), local.length(), range.remote());
      whole.index++;
      return true;
    }
    // The first part has the slot that its list was admitted with, so no peer can starve another.
    if (!parts.isEmpty() && (parts.size() == MOST_PARTS || !operations.hasSlotForPart())) {
      return false;
    }
    int count =
        region.isPackable() && !whole.equals(unpacked) ? countPackable(list, whole.index) : 0;
    if (count < LEAST_PACKED) {
      connection.queue.submitUrgent(cut(whole, 1));
      return true;
    }
    if (packed > 0 && (packed == Packs.WINDOW || !packs.hasPlenty())) {
      return false;
    }
    FixedBuffer buffer = packs.tryTake();
    if (buffer == null) {
      unpacked = whole;
    } else {
      send(cut(whole, count), buffer, region.grantId);
    }
    return true;
  }

  /** How many ranges from this one on fit in a pack. */
  private int countPackable(RangeList list, int first) {
    int most = Math.min(list.shortSteps() - first, Packs.MOST_RANGES);
    long room = packs.capacity - Packs.ENTRY;
    int count = 0;
    while (count < most && (room -= Packs.ENTRY + list.step(first + count).local().length()) >= 0) {
      count++;
    }
    return count;
  }

  private Operation cut(Operation whole, int count) {
    Kind kind = whole.call == Call.GET ? Kind.GET : Kind.PUT;
    Operation part = operations.begin(operations.draft(kind, this, connection, whole.call), null);
    part.context = whole;
    part.index = whole.index;
    part.end = whole.index + count;
    whole.index = part.end;
    whole.borrowers++;
    parts.add(part);
    operations.parts++;
    return part;
  }

  private void send(Operation pack, FixedBuffer buffer, long grant) {
    RangeList list = listOf(wholeOf(pack));
    boolean reads = pack.call == Call.GET;
    long table = Packs.tableBytes(pack.end - pack.index);
    long entry = buffer.address();
    raw.putLong(entry, grant);
    raw.putLong(entry + Long.BYTES, pack.end - pack.index);
    for (int index = pack.index; index < pack.end; index++) {
      MemorySlice local = list.step(index).local();
      assert local.memoryType() == MemoryType.HOST;
      entry += Packs.ENTRY;
      raw.putLong(entry, list.step(index).remote());
      raw.putLong(entry + Long.BYTES, local.length());
      if (!reads) {
        raw.copy(local.address(), buffer.address() + table + pack.length, local.length());
      }
      pack.length += local.length();
    }
    pack.buffer = buffer;
    packed++;
    pack.tracked = true;
    pack.handle = nextPack++;
    pack.borrowers++;
    Operation frame =
        reads
            ? packs.frame(connection, Link.PACKED_GET, pack.handle, buffer, table)
            : packs.frame(connection, Link.PACKED_PUT, pack.handle, buffer, table + pack.length);
    frame.context = pack;
    frame.callback = this;
    connection.link.submit(frame);
  }

  private void takeAnswer(Operation pack, boolean served, IncomingMessage frame) {
    boolean reads = served && pack.call == Call.GET;
    if (frame.length != (reads ? pack.length : 0)) {
      connection.markFailed(
          Failures.misbehaved(connection, "it answered a list with the wrong number of bytes"), 0);
      return;
    }
    pack.tracked = false;
    if (reads && frame.rendezvous && !wholeOf(pack).abandoned) {
      pack.borrowers++;
      // At the buffer's end, since the library may still hold the table.
      long offset = packs.capacity - pack.length;
      packs.fetch(frame, Objects.requireNonNull(pack.buffer), offset, pack, this);
      return;
    }
    if (reads) {
      unpack(pack, frame.data);
    } else if (served) {
      pack.index = pack.end;
    } else {
      unpacked = wholeOf(pack);
    }
    goOn(pack);
  }

  private void unpack(Operation pack, long answer) {
    Operation whole = wholeOf(pack);
    for (long from = answer; pack.index < pack.end && !whole.abandoned; pack.index++) {
      MemorySlice local = listOf(whole).step(pack.index).local();
      raw.copy(from, local.address(), local.length());
      from += local.length();
    }
  }

  /** Completes a part or moves its next piece, unless it is a pack that is still under way. */
  private void goOn(Operation part) {
    if (part.borrowers > 0 || (part.tracked && !part.abandoned)) {
      return;
    }
    if (part.index == part.end || part.abandoned || wholeOf(part).abandoned) {
      operations.complete(part, part.cause);
    } else {
      releaseBuffer(part);
      connection.queue.submitUrgent(part);
    }
  }

  private void releaseBuffer(Operation part) {
    packed -= part.buffer == null ? 0 : 1;
    part.releaseBuffer();
  }

  private static Operation wholeOf(Operation part) {
    return part.context(Operation.class);
  }

  private static RangeList listOf(Operation whole) {
    return Objects.requireNonNull(whole.list);
  }
}
