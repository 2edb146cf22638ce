package io.jfabric.collectives.internal.engine;

import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.internal.data.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A broadcast down a tree. The opening carries the root's choice of algorithm, and the data of an
 * eager one. Each segment takes a fragment from the parent and passes it on, and the last collects
 * the acknowledgements. A failure below does not stop a rank from serving its other children.
 */
final class Broadcast extends Schedule {
  static final int ANY_ROOT = -1;

  private static final int MOST_FRAGMENT = 1 << 30;

  private Algorithm algorithm;
  private @Nullable Shape data;

  /** Where the data is, given the root's size; for a receiver that does not know it. */
  private @Nullable LongFunction<Shape> landing;

  private int fragment;
  private boolean acknowledged;
  private long nextSegment;

  /**
   * The algorithm counts on the root alone, and is not {@link Algorithm#AUTO} there.
   *
   * @param tree from {@link #hops}; with {@link #ANY_ROOT}, the hops of any tree
   */
  Broadcast(GroupImpl group, Hop[] tree, int root, Algorithm algorithm, @Nullable Shape data) {
    super(group, Call.BROADCAST, root == ANY_ROOT ? listeningTo(tree) : tree, root);
    this.algorithm = algorithm;
    this.data = data;
  }

  /** From the parent, if there is one, and to each other link. */
  static Hop[] hops(@Nullable Link parent, Stream<Link> links) {
    List<Hop> hops = new ArrayList<>();
    if (parent != null) {
      hops.add(new Hop(parent, Action.REPLACE));
    }
    links.filter(link -> !link.equals(parent)).forEach(to -> hops.add(new Hop(to, Action.SEND)));
    return hops.toArray(Hop[]::new);
  }

  /** One without data starts only after this call. */
  Broadcast into(LongFunction<Shape> place) {
    landing = place;
    return this;
  }

  @Override
  boolean isReady() {
    return data != null || landing != null;
  }

  @Override
  void begin(long sequence) {
    if (root == group.rank()) {
      acknowledged = algorithm != Algorithm.EAGER || TaskQueue.endsWindow(sequence);
      fragment = group.world.tuning.fragment(algorithm, data().length());
    }
  }

  @Override
  void write(Frame open) {
    open.key = root;
    open.size = data().length();
    open.number = fragment;
    open.detail = rounds + 1;
    open.flags = acknowledged ? Frame.WAITS : 0;
    if (algorithm == Algorithm.EAGER) {
      open.outgoing = data();
    } else {
      open.flags |= algorithm == Algorithm.ZERO_COPY ? Frame.ZERO_COPY : Frame.PIPELINED;
    }
  }

  @Override
  void check(Frame open, Link from) {
    if (root == ANY_ROOT && open.key >= 0 && open.key < group.size() && partners().contains(from)) {
      root = (int) open.key;
      opening = hops(from, Stream.of(opening).map(Hop::link));
    }
    boolean sound =
        open.has(Frame.PIPELINED | Frame.ZERO_COPY)
            ? open.has(Frame.WAITS) && open.number > 0 && open.number <= MOST_FRAGMENT
            : open.length == open.size;
    if (!sound || open.key != root || root == ANY_ROOT || position > 0 || !from.equals(parent())) {
      throw Fault.of(group.rankOf(from), Fault.DISAGREES).raise();
    }
  }

  @Override
  void read(Frame open, Hop hop) {
    data = landing == null ? data : landing.apply(open.size);
    if (data().length() != open.size) {
      throw Fault.of(
              group.rank(),
              "passed %s bytes to a broadcast of %s from rank %s."
                  .formatted(data().length(), open.size, root))
          .raise();
    }
    acknowledged = open.has(Frame.WAITS);
    rounds = open.detail;
    fragment = open.number;
    if (open.has(Frame.PIPELINED | Frame.ZERO_COPY)) {
      algorithm = open.has(Frame.ZERO_COPY) ? Algorithm.ZERO_COPY : Algorithm.PIPELINE;
    } else {
      algorithm = Algorithm.EAGER;
      open.copyTo(data());
      group.count(hop.link(), open.size, 0);
    }
  }

  @Override
  boolean hasBody() {
    return acknowledged;
  }

  @Override
  boolean plan(Segment segment) {
    segment.number = nextSegment++;
    segment.direct = algorithm == Algorithm.ZERO_COPY;
    if (segment.number < fragments()) {
      long offset = segment.number * fragment;
      pass(segment, data().range(offset, Math.min(fragment, data().length() - offset)));
      return true;
    }
    for (Hop hop : opening) {
      if (hop.action() == Action.SEND) {
        segment.receive(group.rankOf(hop.link()), Shape.EMPTY);
      }
    }
    return false;
  }

  /** The acknowledgement, which the parent's last segment receives. */
  @Override
  void end(Task task) {
    Link parent = parent();
    if (acknowledged && parent != null) {
      Frame done = task.frame(Frame.Kind.DATA);
      done.key = fragments() << Byte.SIZE;
      parent.send(done, task);
    }
  }

  @Override
  boolean tolerates(Link link) {
    return root != ANY_ROOT && !link.equals(parent());
  }

  /** Until the root is known, the data may come through any neighbour. */
  @Override
  @Nullable Link lostInOpening() {
    return root != ANY_ROOT
        ? super.lostInOpening()
        : partners().stream().filter(link -> link.loss() != null).findFirst().orElse(null);
  }

  @Override
  Algorithm algorithm() {
    return algorithm;
  }

  private static Hop[] listeningTo(Hop[] tree) {
    return Stream.of(tree).map(hop -> new Hop(hop.link(), Action.REPLACE)).toArray(Hop[]::new);
  }

  private void pass(Segment segment, Shape part) {
    Link parent = parent();
    // Scattered bytes are packed once, and not for each child on another host.
    boolean packs =
        part.view() == null
            && Stream.of(opening).anyMatch(hop -> hop.action() == Action.SEND && !hop.link().near);
    Shape passed = packs ? segment.buffer(part.length()) : part;
    if (parent != null) {
      segment.receive(group.rankOf(parent), passed);
    } else if (packs) {
      segment.copy(part, passed);
    }
    segment.then();
    for (Hop hop : opening) {
      if (hop.action() == Action.SEND) {
        segment.send(group.rankOf(hop.link()), passed);
      }
    }
    if (packs && parent != null) {
      segment.copy(passed, part);
    }
  }

  private long fragments() {
    return algorithm == Algorithm.EAGER ? 0 : (data().length() + fragment - 1) / fragment;
  }

  private @Nullable Link parent() {
    return opening.length > 0 && opening[0].action() != Action.SEND ? opening[0].link() : null;
  }

  private Shape data() {
    return Objects.requireNonNull(data);
  }
}
