package io.jfabric.collectives.internal.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.jfabric.CancelledException;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.collectives.internal.engine.Broadcast.Child;
import io.jfabric.messaging.Operation;
import io.jfabric.zerocopy.internal.local.LocalCopier;
import io.jfabric.zerocopy.internal.local.RemoteAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Moves the fragments of a broadcast through one rank. Fragment {@code i} takes slot {@code i %
 * depth}, and the slots do not wait for each other. A slot takes its next fragment when every child
 * has the last one, which is what pushes back.
 */
final class Pipeline {
  private static final long TAG = Long.MIN_VALUE;
  private static final int MOST_FRAGMENT = 1 << 30;

  private final Broadcast task;
  private final World world;
  private final Shape data;
  private final Child[] children;
  private final int fragment;
  private final int fragments;
  private final boolean inPlace;
  private final PipelineSlot[] slots;
  private final boolean needsStaging;
  private @Nullable Region staging;
  private boolean stagingAsked;

  private @Nullable Link parent;
  private int parentStream;
  private boolean parentOffers;
  private boolean parentAsks;
  private int filled;
  private int passed;

  private enum State {
    EMPTY,
    FILLING,
    FULL
  }

  /** Where a child is with a slot's fragment. */
  private enum Turn {
    DUE,
    OFFERED,
    WANTED,
    SENT,
    DONE
  }

  Pipeline(Broadcast task, Shape data, Child[] children, int fragment, int depth) {
    this.task = task;
    this.data = data;
    this.children = children;
    this.fragment = fragment;
    world = task.group.world;
    fragments = (int) ((data.length() + fragment - 1) / fragment);
    inPlace = task.algorithm() == Algorithm.ZERO_COPY;
    needsStaging = fragments > 0 && (!inPlace || data.grain() < data.length());
    slots = new PipelineSlot[Math.min(depth, fragments)];
    Arrays.setAll(slots, PipelineSlot::new);
  }

  static boolean isPossible(long size, int fragment, int depth) {
    return depth > 0
        && fragment > 0
        && fragment <= MOST_FRAGMENT
        && fragment % Long.BYTES == 0
        && size / fragment < Integer.MAX_VALUE - depth;
  }

  static long stagingBytes(Shape data, int fragment, int depth) {
    return Math.min(data.length(), (long) fragment * depth);
  }

  void listenTo(Link source, Frame start) {
    parent = source;
    parentStream = start.number;
    parentOffers = start.has(Frame.DIRECT);
    parentAsks = start.has(Frame.ASKS);
  }

  /** Whether it needs nothing more from the parent. */
  boolean hasAll() {
    return parent == null || filled == fragments;
  }

  boolean isDone() {
    return passed == fragments;
  }

  void onOffer(int index, RemoteAddress address) {
    slotOf(index).offer = address;
  }

  void onAnswer(int child, int index, boolean taken) {
    PipelineSlot slot = slotOf(index);
    if (slot.index == index && slot.turns[child] == Turn.OFFERED) {
      slot.turns[child] = taken ? Turn.DONE : Turn.WANTED;
    }
    if (!taken && children[child].sharedStaging != null) {
      children[child].link.sharesStaging = false;
    } else if (!taken) {
      children[child].link.direct = false;
    }
  }

  void progress() {
    if (needsStaging && staging == null) {
      if (!stagingAsked) {
        stagingAsked = true;
        long bytes = stagingBytes(data, fragment, slots.length);
        staging = task.group.stagingBuffers.take(task, bytes, granted -> staging = granted);
      }
      if (staging == null) {
        return;
      }
    }
    if (parentAsks && parent != null) {
      parentAsks = false;
      parent.send(task.frame(Frame.Kind.READY), task);
    }
    for (boolean moved = true; moved && !task.isCompleting(); ) {
      moved = false;
      for (PipelineSlot slot : slots) {
        moved |= !task.isCompleting() && slot.step();
      }
    }
  }

  void withdraw() {
    for (PipelineSlot slot : slots) {
      slot.endLoan();
      Stream.concat(Stream.of(slot.receive), Stream.of(slot.sends)).forEach(Pipeline::stop);
    }
  }

  void release() {
    if (stagingAsked) {
      task.group.stagingBuffers.giveBack(task, staging);
    }
  }

  private PipelineSlot slotOf(int index) {
    return slots[Objects.checkIndex(index, fragments) % slots.length];
  }

  private static long tag(int stream, int index) {
    return TAG | (long) stream << 32 | index;
  }

  private static void stop(@Nullable Operation operation) {
    if (operation != null && !operation.isFinished() && !operation.cancel()) {
      operation.deadline(Duration.ZERO);
    }
  }

  /** One fragment at a time, from the parent to every child. */
  private final class PipelineSlot {
    private final long stagingOffset;
    private final Turn[] turns = new Turn[children.length];
    private final @Nullable Operation[] sends = new Operation[children.length];
    private int index;
    private State state = State.EMPTY;
    private @Nullable Slice buffer;
    private boolean staged;

    /**
     * Whether the buffer holds the fragment. One that came from a shared staging buffer has passed
     * it by.
     */
    private boolean buffered;

    private @Nullable Operation receive;
    private @Nullable RemoteAddress offer;
    private LocalCopier.@Nullable Loan loan;

    PipelineSlot(int first) {
      index = first;
      stagingOffset = (long) first * fragment;
    }

    /** False if it has to wait. */
    boolean step() {
      return switch (state) {
        case EMPTY -> index < fragments && place();
        case FILLING -> fill();
        case FULL -> drain();
      };
    }

    void endLoan() {
      if (loan != null) {
        loan.end();
        loan = null;
      }
    }

    private long offset() {
      return (long) index * fragment;
    }

    private Slice buffer() {
      return Objects.requireNonNull(buffer);
    }

    private boolean place() {
      long length = Math.min(fragment, data.length() - offset());
      Slice own = inPlace ? data.view(offset(), length) : null;
      staged = own == null;
      buffer = own != null ? own : Objects.requireNonNull(staging).slice(stagingOffset, length);
      buffered = !staged;
      state = State.FILLING;
      return true;
    }

    private boolean fill() {
      Link source = parent;
      if (source != null && !fillFrom(source)) {
        return false;
      }
      boolean unpack = staged && buffered;
      filled++;
      state = State.FULL;
      Arrays.fill(turns, Turn.DUE);
      serveChildren();
      if (unpack) {
        data.copy(offset(), buffer().length(), buffer(), 0, false);
      }
      return true;
    }

    private Slice packed() {
      if (!buffered) {
        data.copy(offset(), buffer().length(), buffer(), 0, true);
        buffered = true;
      }
      return buffer();
    }

    private boolean takeFromTheirStaging(Link source) {
      SharedStagingBuffer sharedStaging = source.theirStaging();
      long length = buffer().length();
      if (sharedStaging == null || !sharedStaging.fits(stagingOffset + length)) {
        return false;
      }
      data.copy(
          offset(), length, sharedStaging.memory, SharedStagingBuffer.START + stagingOffset, false);
      return sharedStaging.stillHolds(parentStream);
    }

    private void putOn(SharedStagingBuffer sharedStaging) {
      if (buffered) {
        sharedStaging.memory.putBytes(
            SharedStagingBuffer.START + stagingOffset, buffer(), 0, buffer().length());
      } else {
        data.copy(
            offset(),
            buffer().length(),
            sharedStaging.memory,
            SharedStagingBuffer.START + stagingOffset,
            true);
      }
    }

    private boolean fillFrom(Link source) {
      if (receive == null && parentOffers) {
        if (offer == null) {
          return false;
        }
        boolean shared = offer.token() == 0;
        boolean copied =
            shared
                ? takeFromTheirStaging(source)
                : world.copier.read(source.location, offer, 0, buffer());
        offer = null;
        Frame answer = task.frame(copied ? Frame.Kind.TAKEN : Frame.Kind.WANT);
        answer.number = index;
        source.send(answer, task);
        if (copied) {
          buffered |= !shared;
          task.group.count(source, buffer().length(), true);
          return true;
        }
      }
      if (receive == null) {
        receive = source.peer.receive(buffer(), tag(parentStream, index));
        task.hold(receive, () -> {});
      }
      if (!receive.isFinished()) {
        return false;
      }
      FabricException failure = receive.failure();
      if (failure != null || receive.length() != buffer().length()) {
        // A parent that is lost, or gives up, says why by itself.
        if (!(failure instanceof PeerLostException || failure instanceof CancelledException)) {
          throw failure != null ? failure : new FabricException("A fragment was cut short.");
        }
        return false;
      }
      receive = null;
      buffered = true;
      task.group.count(source, buffer().length(), false);
      return true;
    }

    private boolean drain() {
      if (!serveChildren()) {
        return false;
      }
      endLoan();
      passed++;
      index += slots.length;
      state = State.EMPTY;
      return true;
    }

    /** True if no child needs the buffer any more. */
    private boolean serveChildren() {
      boolean free = true;
      for (int number = 0; number < children.length; number++) {
        turns[number] = serve(number, children[number]);
        free &= turns[number] == Turn.DONE;
      }
      return free;
    }

    private Turn serve(int number, Child child) {
      Turn turn = turns[number];
      Operation send = sends[number];
      if (send != null) {
        if (!send.isFinished()) {
          stop(child.failed ? send : null);
          return Turn.SENT;
        }
        sends[number] = null;
        // A child that is lost is dropped when its link says so, after its last frames.
        FabricException failure = send.failure();
        if (failure != null && !child.gone && child.link.peer.isOpen()) {
          throw failure;
        }
        return Turn.DONE;
      }
      if (child.gone || turn == Turn.DONE) {
        return Turn.DONE;
      }
      if (!child.ready || turn == Turn.OFFERED) {
        return turn;
      }
      if (child.direct && turn == Turn.DUE) {
        offerTo(child);
        return Turn.OFFERED;
      }
      Operation started = child.link.peer.sendMatched(packed(), tag(child.stream, index));
      sends[number] = started;
      task.hold(started, () -> {});
      return Turn.SENT;
    }

    private void offerTo(Child child) {
      Shape where = Shape.EMPTY;
      if (child.sharedStaging != null) {
        putOn(child.sharedStaging);
      } else {
        if (loan == null) {
          loan = world.copier.lend(packed());
        }
        ByteBuffer address = ByteBuffer.allocate(RemoteAddress.BYTES).order(LITTLE_ENDIAN);
        loan.remoteAddress().write(address);
        where = Shape.bytes(address.array());
      }
      Frame frame = task.frame(Frame.Kind.OFFER);
      frame.number = index;
      frame.outgoing = where;
      child.link.send(frame, task);
    }
  }
}
