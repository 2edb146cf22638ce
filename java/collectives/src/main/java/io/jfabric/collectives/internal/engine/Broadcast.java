package io.jfabric.collectives.internal.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.zerocopy.internal.local.RemoteAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a broadcast. The root chooses the algorithm, and the first frame carries its
 * choice down the tree. A failure below does not stop a rank from serving its other children.
 */
final class Broadcast extends Task {
  static final int ANY_ROOT = -1;

  private final boolean isRoot;
  private int root;
  private Algorithm algorithm;

  /** Where the data is, given the root's size; null while that is not known. */
  private @Nullable LongFunction<Shape> landing;

  private Child[] children = {};
  private @Nullable Pipeline pipeline;
  private @Nullable Fault below;

  /** Offers that overtook the first frame. */
  private @Nullable Map<Integer, RemoteAddress> earlyOffers;

  private boolean begun;
  private boolean acked;
  private int rounds;

  /** A rank that this one passes the data to. */
  static final class Child {
    final Link link;
    int stream;
    boolean direct;
    @Nullable SharedStagingBuffer sharedStaging;
    boolean ready;

    /** Whether it has answered, failed or is lost. */
    boolean gone;

    boolean failed;

    Child(Link link) {
      this.link = link;
    }
  }

  /** The algorithm counts on the root alone, and is not {@link Algorithm#AUTO} there. */
  Broadcast(GroupImpl group, Neighbours neighbours, int root, Algorithm algorithm) {
    super(group, neighbours);
    this.root = root;
    this.algorithm = algorithm;
    isRoot = root == group.rank();
  }

  /** It starts only after this call. */
  Broadcast into(LongFunction<Shape> data) {
    landing = data;
    return this;
  }

  @Override
  boolean isReady() {
    return landing != null || isCompleting();
  }

  @Override
  void begin() {
    if (root != ANY_ROOT) {
      adoptChildren();
    }
    if (isRoot) {
      Shape data = Objects.requireNonNull(landing).apply(0);
      Tuning tuning = group.world.tuning;
      acked = algorithm != Algorithm.EAGER || Schedule.endsWindow(sequence);
      passOn(data, tuning.fragment(algorithm, data.length()), tuning.depth);
    }
  }

  @Override
  boolean onFrame(Frame frame, Link from) {
    if (frame.kind == Frame.Kind.START) {
      return onStart(frame, from);
    }
    boolean upstream = root == ANY_ROOT || from.equals(neighbours.parent);
    if (upstream && frame.kind == Frame.Kind.FAIL) {
      fail(Fault.read(frame), from);
      return true;
    }
    if (upstream && frame.kind == Frame.Kind.OFFER && frame.length == 0) {
      onOffer(frame.number, RemoteAddress.NONE);
      return true;
    }
    if (upstream && frame.kind == Frame.Kind.OFFER && frame.length == RemoteAddress.BYTES) {
      onOffer(
          frame.number, RemoteAddress.read(ByteBuffer.wrap(frame.payload()).order(LITTLE_ENDIAN)));
      return true;
    }
    for (int index = 0; index < children.length; index++) {
      if (children[index].link.equals(from)) {
        return onAnswer(frame, index);
      }
    }
    return frame.kind == Frame.Kind.FAIL;
  }

  @Override
  void progress() {
    boolean answered = true;
    for (Child child : children) {
      if (!child.gone && acked) {
        drop(child, lossOf(child.link));
        answered &= child.gone;
      }
    }
    if (pipeline != null) {
      pipeline.progress();
    }
    Link parent = neighbours.parent;
    if (!begun || (pipeline != null && !pipeline.hasAll())) {
      watchUpstream();
    } else if (answered && !isCompleting() && (pipeline == null || pipeline.isDone())) {
      if (acked && below != null) {
        neighbours = new Neighbours(parent, List.of());
        fail(below);
        return;
      }
      if (acked && parent != null) {
        parent.send(frame(Frame.Kind.ACK), this);
      }
      succeed();
    }
  }

  @Override
  void withdraw() {
    if (pipeline != null) {
      pipeline.withdraw();
    }
  }

  @Override
  void release() {
    if (pipeline != null) {
      pipeline.release();
      pipeline = null;
    }
    for (Child child : children) {
      if (child.sharedStaging != null) {
        child.sharedStaging.giveBack();
      }
    }
    landing = null;
  }

  @Override
  public int root() {
    return root;
  }

  @Override
  public Algorithm algorithm() {
    return algorithm;
  }

  @Override
  public int rounds() {
    return rounds;
  }

  /** Stops serving a child, if there is a fault. */
  void drop(Child child, @Nullable Fault why) {
    if (why != null && !child.gone) {
      child.gone = true;
      child.failed = true;
      below = below == null ? why : below;
    }
  }

  private void adoptChildren() {
    children = new Child[neighbours.children.size()];
    for (int index = 0; index < children.length; index++) {
      children[index] = new Child(neighbours.children.get(index));
    }
  }

  /** Until the root is known, the data may come through any neighbour. */
  private void watchUpstream() {
    for (Link link : neighbours.all) {
      Fault loss = root == ANY_ROOT || link.equals(neighbours.parent) ? lossOf(link) : null;
      if (loss != null) {
        fail(loss);
      }
    }
  }

  private boolean onStart(Frame start, Link from) {
    if (root == ANY_ROOT && neighbours.all.contains(from)) {
      root = Objects.checkIndex(start.root, group.size());
      neighbours = neighbours.enteredBy(from);
      adoptChildren();
    }
    if (begun || start.root != root || !from.equals(neighbours.parent)) {
      return false;
    }
    Shape data = Objects.requireNonNull(landing).apply(start.size);
    if (data.length() != start.size) {
      fail(
          Fault.of(
              group.rank(),
              "passed %s bytes to a broadcast of %s from rank %s."
                  .formatted(data.length(), start.size, root)));
      return true;
    }
    acked = start.has(Frame.ACKED);
    rounds = start.rounds;
    if (!start.has(Frame.PIPELINED | Frame.ZERO_COPY)) {
      if (start.length != start.size) {
        return false;
      }
      algorithm = Algorithm.EAGER;
      start.copyTo(data);
      group.count(from, start.size, false);
      passOn(data, 0, 0);
      return true;
    }
    if (!acked || !Pipeline.isPossible(start.size, start.fragment, start.depth)) {
      return false;
    }
    algorithm = start.has(Frame.ZERO_COPY) ? Algorithm.ZERO_COPY : Algorithm.PIPELINE;
    passOn(data, start.fragment, start.depth);
    Objects.requireNonNull(pipeline).listenTo(from, start);
    if (earlyOffers != null) {
      earlyOffers.forEach(this::onOffer);
    }
    return true;
  }

  private void passOn(Shape data, int fragment, int depth) {
    begun = true;
    boolean eager = algorithm == Algorithm.EAGER;
    // Fragments of a later broadcast must not fill the link while the child is at an earlier one.
    boolean asks = !eager && !group.schedule.isOldest(this);
    for (Child child : children) {
      Frame start = frame(Frame.Kind.START);
      start.root = root;
      start.size = data.length();
      start.rounds = rounds + 1;
      start.flags = acked ? Frame.ACKED : 0;
      if (eager) {
        start.outgoing = data;
      } else {
        child.stream = child.link.nextStream();
        if (algorithm == Algorithm.PIPELINE) {
          child.sharedStaging =
              child.link.takeSharedStaging(
                  child.stream, Pipeline.stagingBytes(data, fragment, depth));
        }
        child.direct = child.sharedStaging != null || child.link.direct;
        child.ready = !asks;
        start.number = child.stream;
        start.fragment = fragment;
        start.depth = depth;
        start.flags |= algorithm == Algorithm.ZERO_COPY ? Frame.ZERO_COPY : Frame.PIPELINED;
        start.flags |= (child.direct ? Frame.DIRECT : 0) | (asks ? Frame.ASKS : 0);
      }
      if (!child.gone) {
        child.link.send(start, this);
      }
    }
    if (!eager) {
      pipeline = new Pipeline(this, data, children, fragment, depth);
    }
  }

  private void onOffer(int fragment, RemoteAddress address) {
    if (pipeline != null) {
      pipeline.onOffer(fragment, address);
    } else {
      earlyOffers = earlyOffers == null ? new HashMap<>() : earlyOffers;
      earlyOffers.put(fragment, address);
    }
  }

  private boolean onAnswer(Frame frame, int index) {
    Child child = children[index];
    switch (frame.kind) {
      case FAIL -> drop(child, Fault.read(frame));
      case ACK -> child.gone = true;
      case READY -> child.ready = true;
      case TAKEN, WANT -> {
        if (pipeline != null) {
          pipeline.onAnswer(index, frame.number, frame.kind == Frame.Kind.TAKEN);
        }
      }
      default -> {
        return false;
      }
    }
    return true;
  }
}
