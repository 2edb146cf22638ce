package io.jfabric.messaging.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.TruncatedException;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.Wire;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A request whose reply gets its memory when the lengths of its blocks are known. */
final class Call extends Outgoing {
  private static final long LEAST_OWN_REGION = 256 << 10;

  private final Reply.@Nullable Placer placer;
  private @Nullable Blocks reply;

  Call(Session to, int type, Reply.@Nullable Placer placer) {
    super(to, Kind.MESSAGE, "call");
    this.type = Checks.anyType(type);
    this.placer = placer;
    flags = Wire.WANTS_REPLY;
  }

  @Override
  void takeReply(Incoming answer) {
    if (placer != null) {
      place(answer, placer);
      return;
    }
    to.inbox.bind(answer, this);
    if (answer.size > engine.limits.handlerLimit) {
      giveUp(
          new TruncatedException(
              "The %s got a reply of %s bytes. Raise %s, or give the call a placer."
                  .formatted(this, answer.size, MessengerOptions.HANDLER_LIMIT)));
    } else if (answer.isAnnounced()) {
      // Memory is taken only when its first piece is due.
      to.inbox.rendezvous.add(answer);
    } else {
      allocate(answer);
    }
  }

  /**
   * Takes a region for each large block and for each run of small ones. The pool has those at hand
   * far more often than one of the whole reply's size, and no piece spans two.
   */
  void allocate(Incoming answer) {
    long[] starts = startsOf(answer);
    long large = Math.max(engine.limits.rendezvous, LEAST_OWN_REGION);
    Slice[] memory = new Slice[starts.length - 1];
    long[] offsets = new long[memory.length];
    List<Region> regions = new ArrayList<>();
    reply = new Blocks(new Ranges(memory, offsets, starts), regions);
    try {
      for (int first = 0, end; first < memory.length; first = end) {
        end = Ranges.endOfRun(starts, first, Long.MAX_VALUE, large);
        Region region = engine.allocate(starts[end] - starts[first]);
        regions.add(region);
        for (int index = first; index < end; index++) {
          memory[index] = region;
          offsets[index] = starts[index] - starts[first];
        }
      }
      answer.landIn(Ranges.of(regions, UnaryOperator.identity()));
    } catch (FabricException full) {
      giveUp(full);
    }
  }

  @Override
  public boolean cancel() {
    engine.checkThread();
    if (isCompleting()) {
      return false;
    }
    giveUp(new CancelledException("The " + this + " was cancelled."));
    return true;
  }

  @Override
  public Reply reply() {
    if (!isFinished()) {
      throw new IllegalStateException("The " + this + " has no reply yet. Await it first.");
    }
    if (failure != null) {
      throw failure;
    }
    return Objects.requireNonNull(reply);
  }

  @Override
  void onFinished() {
    if (failure != null && reply != null) {
      reply.close();
    }
    super.onFinished();
  }

  private void place(Incoming answer, Reply.Placer chooser) {
    long[] starts = startsOf(answer);
    long[] lengths = new long[starts.length - 1];
    Arrays.setAll(lengths, index -> starts[index + 1] - starts[index]);
    List<Slice> parts = List.of();
    Ranges blocks = null;
    try {
      parts = List.copyOf(Objects.requireNonNull(chooser.place(lengths), "its placer gave null."));
      blocks = blocksIn(parts, starts);
    } catch (RuntimeException | Error thrown) {
      if (!isCompleting()) {
        String why = "The " + this + " has no place for its reply: " + thrown.getMessage();
        giveUp(
            thrown instanceof FabricException own ? own : new FabricException(why, "", 0, thrown));
      }
    }
    // The placer may also have cancelled it, or closed the peer.
    if (blocks == null || isCompleting()) {
      to.inbox.discard(answer);
      return;
    }
    to.inbox.bind(answer, this);
    reply = new Blocks(blocks, List.of());
    answer.landIn(parts.size() == 1 ? Ranges.of(parts.get(0), 0, answer.size) : blocks);
  }

  /** Checks a placer's slices: one for each block, or one that takes them end to end. */
  private Ranges blocksIn(List<Slice> parts, long[] starts) {
    int count = starts.length - 1;
    if (parts.size() != 1 && parts.size() != count) {
      throw new IllegalArgumentException(
          "its placer gave %s slices for %s blocks. Give one for each, or one for all."
              .formatted(parts.size(), count));
    }
    for (int index = 0; index < parts.size(); index++) {
      long needed = parts.size() == 1 ? starts[count] : starts[index + 1] - starts[index];
      long room = Checks.writable(parts.get(index)).length();
      if (room < needed) {
        throw new TruncatedException(
            "The %s got %s bytes for slice %s of its placer, which has %s. Give a larger one."
                .formatted(this, needed, index, room));
      }
    }
    if (parts.size() == 1) {
      return Ranges.of(parts.get(0), Arrays.copyOf(starts, count), starts);
    }
    Ranges blocks = Ranges.of(parts, starts);
    if (blocks.overlap()) {
      throw new IllegalArgumentException("its placer gave slices that overlap.");
    }
    return blocks;
  }

  private static long[] startsOf(Incoming answer) {
    return answer.starts == null ? new long[] {0, answer.size} : answer.starts;
  }

  private static final class Blocks implements Reply {
    private final Ranges ranges;
    private final List<Region> pooled;

    Blocks(Ranges ranges, List<Region> pooled) {
      this.ranges = ranges;
      this.pooled = pooled;
    }

    @Override
    public List<Slice> blocks() {
      return new Slices(ranges);
    }

    @Override
    public long length() {
      return ranges.length();
    }

    @Override
    public void close() {
      pooled.forEach(Region::close);
    }
  }

  private static final class Slices extends AbstractList<Slice> implements RandomAccess {
    private final Ranges ranges;

    Slices(Ranges ranges) {
      this.ranges = ranges;
    }

    @Override
    public Slice get(int index) {
      return ranges.slice(Objects.checkIndex(index, size()));
    }

    @Override
    public int size() {
      return ranges.count();
    }
  }
}
