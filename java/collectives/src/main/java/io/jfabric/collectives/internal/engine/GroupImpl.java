package io.jfabric.collectives.internal.engine;

import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.GroupStats;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Member;
import io.jfabric.collectives.Reduction;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.collectives.internal.engine.Combinations.Element;
import io.jfabric.collectives.internal.join.RankTable;
import io.jfabric.internal.support.HostId;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A group, as one of its ranks sees it. */
final class GroupImpl implements Group {
  final World world;
  final Schedule schedule;
  final Hierarchy hierarchy;
  final StagingBuffers stagingBuffers;
  final Frame outgoing = new Frame();

  /** Each rank's number in the group that was joined. */
  private final int[] members;

  private final int rank;
  private final @Nullable Neighbours[] byRoot;
  private final Combinations combinations;
  private long fromOtherHosts;
  private long fromThisHost;
  private long copiedDirectly;

  private record Stats(
      int connections,
      long bytesFromOtherHosts,
      long bytesFromThisHost,
      long bytesCopiedDirectly,
      long bankWaits)
      implements GroupStats {}

  @SuppressWarnings("NullAway") // The parts keep this object, and use it only later.
  GroupImpl(World world, Schedule schedule, int[] members, int rank) {
    this.world = world;
    this.schedule = schedule;
    this.members = members;
    this.rank = rank;
    RankTable rankTable = world.rankTable;
    hierarchy =
        new Hierarchy(
            rank,
            members.length,
            each -> rankTable.host(members[each]),
            each -> rankTable.rack(members[each]));
    stagingBuffers = new StagingBuffers(schedule, world.messenger, world.tuning.stagingBuffers);
    byRoot = new Neighbours[members.length];
    combinations = new Combinations(this);
    schedule.belongTo(this);
  }

  /** -1 if it is not in this group. */
  int rankOf(Link link) {
    return first(each -> members[each] == link.rank);
  }

  /** Connects to them, if this is the first collective from that root. */
  Neighbours neighbours(int root) {
    checkOpen();
    Neighbours known = byRoot[checkRank(root)];
    if (known == null) {
      known = connect(hierarchy.tree(root, true));
      byRoot[root] = known;
    }
    return known;
  }

  Neighbours connect(Hierarchy.Tree tree) {
    return new Neighbours(
        tree.parent() == Hierarchy.NOBODY ? null : world.link(members[tree.parent()]),
        tree.children().stream().map(child -> world.link(members[child])).toList());
  }

  void count(Link from, long bytes, boolean directly) {
    fromOtherHosts += from.sameHost ? 0 : bytes;
    fromThisHost += from.sameHost ? bytes : 0;
    copiedDirectly += directly ? bytes : 0;
  }

  <T extends Task> T submit(T task) {
    schedule.checkRoom();
    return schedule.add(task);
  }

  /** Waits for a blocking call's task. One that is given up fails, so that its memory is free. */
  void finish(Task task) {
    try {
      task.await();
    } catch (RuntimeException | Error givenUp) {
      if (!task.isFinished()) {
        task.failBy(givenUp);
        schedule.advance();
        world.settle(task);
      }
      throw givenUp;
    }
  }

  /**
   * Fails the combination that the other ranks call next, since this one has thrown on its way to
   * it. They would otherwise wait, and then take this rank's next call for that one.
   */
  Fault forfeit(Throwable thrown) {
    try {
      Fault why =
          thrown instanceof GroupException known && !known.ranks().isEmpty()
              ? new Fault(
                  known.ranks().get(0), String.valueOf(known.getMessage()), known.getCause())
              : Fault.thrown(rank, thrown);
      Combination turn = combinations.barrier();
      turn.fail(why);
      schedule.add(turn);
      return why;
    } catch (RuntimeException | Error again) {
      world.breakDown(thrown);
      throw again;
    }
  }

  /** A broadcast that has not been submitted. */
  Broadcast broadcast(Shape data, int root, Neighbours neighbours, Algorithm wanted) {
    Objects.requireNonNull(wanted, "algorithm");
    if (root != rank && data.isReadOnly()) {
      throw new IllegalArgumentException("The memory is read-only, so nothing can land in it.");
    }
    Algorithm chosen = wanted;
    if (root == rank) {
      List<Link> children = neighbours.children;
      boolean sharesStaging =
          hierarchy.isOneHost() && !children.isEmpty() && children.get(0).sharesStaging;
      chosen = world.tuning.choose(wanted, data, sharesStaging ? members.length : 0);
    }
    return new Broadcast(this, neighbours, root, chosen).into(size -> data);
  }

  void checkOpen() {
    world.reactor.owner().checkThread();
    Throwable breakdown = world.breakdown();
    if (breakdown != null && !world.isClosed()) {
      world.leaveIfBroken();
      throw Fault.thrown(rank, breakdown).toException();
    }
    if (schedule.isClosed()) {
      throw new IllegalStateException("The group is closed.");
    }
  }

  int checkRank(int other) {
    if (other < 0 || other >= members.length) {
      throw new IllegalArgumentException(
          "There is no rank " + other + " in a group of " + members.length + ".");
    }
    return other;
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return members.length;
  }

  private record MemberImpl(int rank, int process, int host, String rack) implements Member {}

  @Override
  public Member member(int other) {
    RankTable rankTable = world.rankTable;
    long process = rankTable.location(members[checkRank(other)]).process();
    return new MemberImpl(
        other,
        first(each -> rankTable.location(members[each]).process() == process),
        hierarchy.firstOnHostOf(other),
        rankTable.rack(members[other]));
  }

  @Override
  public Messenger messenger() {
    return world.messenger;
  }

  @Override
  public Peer peer(int other) {
    checkOpen();
    return checkRank(other) == rank
        ? world.messenger.peer(world.messenger.address())
        : world.link(members[other]).peer;
  }

  @Override
  public void broadcast(Layout data, int root) {
    if (!InlineBroadcast.broadcast(this, Shape.from(data), root, neighbours(root))) {
      finish(startBroadcast(data, root, world.tuning.algorithm));
    }
  }

  @Override
  public Collective startBroadcast(Layout data, int root) {
    return startBroadcast(data, root, world.tuning.algorithm);
  }

  @Override
  public Broadcast startBroadcast(Layout data, int root, Algorithm algorithm) {
    return submit(broadcast(Shape.from(data), root, neighbours(root), algorithm));
  }

  /** Every rank knows its links in rank 0's tree, and the data spreads over them from anywhere. */
  @Override
  public Collective startBroadcastFromAny(Layout data, boolean isRoot) {
    Neighbours links = isRoot ? neighbours(0).enteredBy(null) : neighbours(0);
    return submit(
        broadcast(
            Shape.from(data), isRoot ? rank : Broadcast.ANY_ROOT, links, world.tuning.algorithm));
  }

  @Override
  public Collective startBroadcastParcel(byte[] body, List<? extends Slice> attachments) {
    return ParcelBroadcast.send(this, body, List.copyOf(attachments));
  }

  @Override
  public Collective startReceiveParcel(
      int root, BiFunction<byte[], long[], ? extends List<? extends Slice>> placer) {
    if (root == rank) {
      throw new IllegalArgumentException("The root calls startBroadcastParcel.");
    }
    return ParcelBroadcast.receive(this, root, Objects.requireNonNull(placer, "placer"));
  }

  @Override
  public Region publish(@Nullable Slice data, int root) {
    return new Publication(this, checkRank(root)).run(data);
  }

  @Override
  public void barrier() {
    finish(startBarrier());
  }

  @Override
  public Combination startBarrier() {
    return submit(combinations.barrier());
  }

  @Override
  public List<byte[]> allgather(byte[] mine) {
    return combinations.allgather(mine);
  }

  @Override
  public void allreduce(int[] values, Reduction reduction) {
    combinations
        .reduce(Element.INT, values.length, reduction, out -> out.asIntBuffer().put(values))
        .asIntBuffer()
        .get(values);
  }

  @Override
  public void allreduce(long[] values, Reduction reduction) {
    combinations
        .reduce(Element.LONG, values.length, reduction, out -> out.asLongBuffer().put(values))
        .asLongBuffer()
        .get(values);
  }

  @Override
  public void allreduce(float[] values, Reduction reduction) {
    combinations
        .reduce(Element.FLOAT, values.length, reduction, out -> out.asFloatBuffer().put(values))
        .asFloatBuffer()
        .get(values);
  }

  @Override
  public void allreduce(double[] values, Reduction reduction) {
    combinations
        .reduce(Element.DOUBLE, values.length, reduction, out -> out.asDoubleBuffer().put(values))
        .asDoubleBuffer()
        .get(values);
  }

  @Override
  public Group split(int colour, int key) {
    ByteBuffer name = ByteBuffer.allocate(20);
    name.putLong(schedule.id).putLong(schedule.nextSequence()).putInt(colour);
    checkOpen();
    // Its frames may come before this rank has the allgather's result.
    Schedule part = world.newSchedule(HostId.digest(name.array()) | 1);
    try {
      return split(part, colour, key);
    } catch (RuntimeException | Error failed) {
      world.retire(part);
      throw failed;
    }
  }

  private Group split(Schedule part, int colour, int key) {
    List<ByteBuffer> wishes =
        allgather(ByteBuffer.allocate(8).putInt(colour).putInt(key).array()).stream()
            .map(ByteBuffer::wrap)
            .toList();
    int stray = first(each -> wishes.get(each).remaining() != 2 * Integer.BYTES);
    if (stray >= 0) {
      throw Fault.of(stray, Fault.DISAGREES).toException();
    }
    List<Integer> ranks =
        IntStream.range(0, size())
            .filter(each -> wishes.get(each).getInt(0) == colour)
            .boxed()
            .sorted(Comparator.comparingInt(each -> wishes.get(each).getInt(4)))
            .toList();
    return new GroupImpl(
        world, part, ranks.stream().mapToInt(each -> members[each]).toArray(), ranks.indexOf(rank));
  }

  @Override
  public void awaitQuiescence() {
    checkOpen();
    new Quiescence(this).await();
  }

  @Override
  public int poll() {
    checkOpen();
    return world.poll();
  }

  @Override
  public boolean waitForEvent(Duration timeout) {
    checkOpen();
    return world.waitForEvent(Units.nanos(timeout));
  }

  @Override
  public GroupStats stats() {
    world.reactor.owner().checkThread();
    return new Stats(
        world.links.size(), fromOtherHosts, fromThisHost, copiedDirectly, stagingBuffers.waits());
  }

  @Override
  public void abort() {
    close(false);
  }

  @Override
  public void close() {
    close(true);
  }

  @Override
  public String toString() {
    return "rank " + rank + " of " + members.length;
  }

  private void close(boolean patiently) {
    world.reactor.owner().checkThread();
    if (schedule.id == 0) {
      world.close(patiently);
    } else if (!schedule.isClosed()) {
      world.retire(schedule);
      failNextCollective();
    }
  }

  /** A rank that only listens in the collective that this one will never call must not wait. */
  private void failNextCollective() {
    Frame left = new Frame().reset(Frame.Kind.FAIL, schedule.id, schedule.nextSequence());
    Fault.of(rank, "has left the group.").describe(left);
    for (int member : members) {
      Link link = world.links.get(member);
      if (link != null) {
        link.tellOrAbort(left);
      }
    }
  }

  private int first(IntPredicate test) {
    return IntStream.range(0, members.length).filter(test).findFirst().orElse(-1);
  }
}
