package io.jfabric.collectives.internal.engine;

import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.ElementType;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.GroupStats;
import io.jfabric.collectives.Layout;
import io.jfabric.collectives.Member;
import io.jfabric.collectives.Reduction;
import io.jfabric.collectives.internal.data.Reducer;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.collectives.internal.engine.Schedule.Call;
import io.jfabric.collectives.internal.engine.Schedule.Hop;
import io.jfabric.collectives.internal.join.RankTable;
import io.jfabric.internal.support.HostId;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A group, as one of its ranks sees it. */
final class GroupImpl implements Group {
  final World world;
  final TaskQueue queue;
  final Hierarchy hierarchy;

  final Frame outgoing = new Frame();

  /** Each rank's number in the group that was joined. */
  private final int[] members;

  private final int rank;

  /** The ranks of the links that it has used. */
  private final Map<Link, Integer> ranks = new HashMap<>();

  private final Hop[] @Nullable [] broadcastHops;
  private Hop @Nullable [] agreementHops;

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
  GroupImpl(World world, TaskQueue queue, int[] members, int rank) {
    this.world = world;
    this.queue = queue;
    this.members = members;
    this.rank = rank;
    RankTable rankTable = world.rankTable;
    hierarchy =
        new Hierarchy(
            rank,
            members.length,
            each -> rankTable.host(members[each]),
            each -> rankTable.rack(members[each]));
    broadcastHops = new Hop[members.length][];
    queue.belongTo(this);
  }

  /** -1 if it is not in this group. */
  int rankOf(Link link) {
    Integer known = ranks.get(link);
    return known != null ? known : first(each -> members[each] == link.rank);
  }

  /** Connects to the rank, if this is the first use. */
  Link link(int other) {
    Link link = world.link(members[other]);
    ranks.putIfAbsent(link, other);
    return link;
  }

  Hop[] broadcastHops(int root) {
    checkOpen();
    Hop[] known = broadcastHops[checkRank(root)];
    if (known == null) {
      known = hopsDown(hierarchy.tree(root, true));
      broadcastHops[root] = known;
    }
    return known;
  }

  Hop[] hopsDown(Hierarchy.Tree tree) {
    Link parent = tree.parent() == Hierarchy.NOBODY ? null : link(tree.parent());
    return Broadcast.hops(parent, tree.children().stream().map(this::link));
  }

  Hop[] agreementHops() {
    checkOpen();
    agreementHops = agreementHops == null ? Agreement.hops(this) : agreementHops;
    return agreementHops;
  }

  void count(Link from, long bytes, long directly) {
    fromOtherHosts += from.sameHost ? 0 : bytes;
    fromThisHost += from.sameHost ? bytes : 0;
    copiedDirectly += directly;
  }

  Task submit(Task task) {
    queue.checkRoom();
    return queue.add(task);
  }

  /** A blocking call. */
  private void run(Schedule schedule) {
    Throwable thrown = null;
    if (queue.isClear()) {
      boolean done = false;
      try {
        done = InlineOpening.run(schedule, outgoing);
      } catch (RuntimeException | Error failed) {
        thrown = failed;
      }
      if (done) {
        outgoing.outgoing = Shape.EMPTY;
        queue.skip();
        // A loop of such calls must not starve the messenger.
        if (TaskQueue.endsWindow(queue.nextSequence())) {
          world.poll();
        }
        return;
      }
    }
    Task task = newTask(schedule);
    if (thrown != null) {
      task.failBy(thrown);
    }
    finish(submit(task));
  }

  /** The other ranks may be in this collective already, so it counts even without a task. */
  private Task newTask(Schedule schedule) {
    try {
      return new Task(schedule);
    } catch (OutOfMemoryError full) {
      throw forfeit(full, schedule).toException();
    }
  }

  /** Waits for a blocking call's task. One that is given up fails, so that its memory is free. */
  void finish(Task task) {
    try {
      task.await();
    } catch (RuntimeException | Error givenUp) {
      if (!task.isFinished()) {
        task.failBy(givenUp);
        queue.advance();
        world.settle(task);
      }
      throw givenUp;
    }
  }

  /**
   * Fails the collective that the other ranks call next, since this one has thrown on its way to
   * it. They would otherwise wait, and then take this rank's next call for that one.
   */
  Fault forfeit(Throwable thrown) {
    return forfeit(thrown, null);
  }

  /** A broadcast passes its schedule, since other ranks wait for this one than in a barrier. */
  Fault forfeit(Throwable thrown, @Nullable Schedule schedule) {
    try {
      Fault why =
          thrown instanceof GroupException known && !known.ranks().isEmpty()
              ? new Fault(
                  known.ranks().get(0), String.valueOf(known.getMessage()), known.getCause())
              : Fault.thrown(rank, thrown);
      Task turn = new Task(schedule == null ? newBarrier() : schedule);
      turn.fail(why);
      queue.add(turn);
      return why;
    } catch (RuntimeException | Error again) {
      world.breakDown(thrown);
      throw again;
    }
  }

  /**
   * A call that is several collectives takes all their numbers once it has taken the first, since
   * one of them may fail on some ranks only.
   */
  void forfeitRest(long first, int count, Throwable thrown) {
    while (!queue.isClosed()
        && queue.nextSequence() > first
        && queue.nextSequence() < first + count) {
      forfeit(thrown);
    }
  }

  /** A broadcast that has not been submitted. */
  Broadcast broadcast(Shape data, int root, Hop[] tree, Algorithm wanted) {
    Objects.requireNonNull(wanted, "algorithm");
    if (root != rank) {
      writable(data);
    }
    Algorithm chosen = wanted;
    if (root == rank) {
      boolean sharesStaging = hierarchy.isOneHost() && tree.length > 0 && tree[0].link().near;
      chosen = world.tuning.choose(wanted, data, sharesStaging ? members.length : 0);
    }
    return new Broadcast(this, tree, root, chosen, data);
  }

  void checkOpen() {
    world.reactor.owner().checkThread();
    Throwable breakdown = world.breakdown();
    if (breakdown != null && !world.isClosed()) {
      world.leaveIfBroken();
      throw Fault.thrown(rank, breakdown).toException();
    }
    if (queue.isClosed()) {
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
    run(broadcast(Shape.from(data), root, broadcastHops(root), world.tuning.algorithm));
  }

  @Override
  public Collective startBroadcast(Layout data, int root) {
    return startBroadcast(data, root, world.tuning.algorithm);
  }

  @Override
  public Collective startBroadcast(Layout data, int root, Algorithm algorithm) {
    return start(broadcast(Shape.from(data), root, broadcastHops(root), algorithm));
  }

  /** Every rank knows its links in rank 0's tree, and the data spreads over them from anywhere. */
  @Override
  public Collective startBroadcastFromAny(Layout data, boolean isRoot) {
    Hop[] links = Broadcast.hops(null, Stream.of(broadcastHops(0)).map(Hop::link));
    return start(
        broadcast(
            Shape.from(data),
            isRoot || links.length == 0 ? rank : Broadcast.ANY_ROOT,
            links,
            world.tuning.algorithm));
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
    run(newBarrier());
  }

  @Override
  public Collective startBarrier() {
    return start(newBarrier());
  }

  @Override
  public List<byte[]> allgather(byte[] mine) {
    int[] lengths = new int[size()];
    long first = queue.nextSequence();
    try {
      allgather(Layout.of(new int[] {mine.length}), Layout.of(lengths));
    } catch (RuntimeException | Error thrown) {
      // A rank that has made another call has no second half.
      if (!Fault.isDisagreement(thrown)) {
        forfeitRest(first, 2, thrown);
      }
      throw thrown;
    }
    List<byte[]> all;
    Schedule second;
    try {
      all = IntStream.of(lengths).mapToObj(byte[]::new).toList();
      Layout blocks = Layout.perRank(all.stream().map(Layout::of).toList());
      second = newAllgather(Call.ALLGATHER, Layout.of(mine), blocks);
    } catch (RuntimeException | OutOfMemoryError full) {
      throw forfeit(full).toException();
    }
    run(second);
    return all;
  }

  @Override
  public void allgather(Layout mine, Layout all) {
    run(newAllgather(Call.ALLGATHER, mine, all));
  }

  @Override
  public Collective startAllgather(Layout mine, Layout all) {
    return start(newAllgather(Call.ALLGATHER, mine, all));
  }

  @Override
  public void gather(Layout mine, @Nullable Layout all, int root) {
    run(newGather(mine, all, root));
  }

  @Override
  public Collective startGather(Layout mine, @Nullable Layout all, int root) {
    return start(newGather(mine, all, root));
  }

  @Override
  public void scatter(@Nullable Layout all, Layout mine, int root) {
    run(newScatter(all, mine, root));
  }

  @Override
  public Collective startScatter(@Nullable Layout all, Layout mine, int root) {
    return start(newScatter(all, mine, root));
  }

  @Override
  public void allToAll(Layout source, Layout result) {
    run(newAllToAll(source, result));
  }

  @Override
  public Collective startAllToAll(Layout source, Layout result) {
    return start(newAllToAll(source, result));
  }

  @Override
  public void allreduce(Layout source, Layout result, ElementType type, Reduction reduction) {
    run(newReduction(Call.ALLREDUCE, source, result, type, reduction));
  }

  @Override
  public Collective startAllreduce(
      Layout source, Layout result, ElementType type, Reduction reduction) {
    return start(newReduction(Call.ALLREDUCE, source, result, type, reduction));
  }

  @Override
  public void reduce(
      Layout source, @Nullable Layout result, ElementType type, Reduction reduction, int root) {
    run(newReduce(source, result, type, reduction, root));
  }

  @Override
  public Collective startReduce(
      Layout source, @Nullable Layout result, ElementType type, Reduction reduction, int root) {
    return start(newReduce(source, result, type, reduction, root));
  }

  @Override
  public void reduceScatter(Layout source, Layout result, ElementType type, Reduction reduction) {
    run(newReduction(Call.REDUCE_SCATTER, source, result, type, reduction));
  }

  @Override
  public Collective startReduceScatter(
      Layout source, Layout result, ElementType type, Reduction reduction) {
    return start(newReduction(Call.REDUCE_SCATTER, source, result, type, reduction));
  }

  @Override
  public Group split(int colour, int key) {
    ByteBuffer name = ByteBuffer.allocate(20);
    name.putLong(queue.id).putLong(queue.nextSequence()).putInt(colour);
    checkOpen();
    // Its frames may come before this rank has the allgather's result.
    TaskQueue part = world.newQueue(HostId.digest(name.array()) | 1);
    try {
      return split(part, colour, key);
    } catch (RuntimeException | Error failed) {
      world.retire(part);
      throw failed;
    }
  }

  private Group split(TaskQueue part, int colour, int key) {
    int[] wishes = new int[2 * size()];
    run(newAllgather(Call.SPLIT, Layout.of(new int[] {colour, key}), Layout.of(wishes)));
    List<Integer> chosen =
        IntStream.range(0, size())
            .filter(each -> wishes[2 * each] == colour)
            .boxed()
            .sorted(Comparator.comparingInt(each -> wishes[2 * each + 1]))
            .toList();
    return new GroupImpl(
        world,
        part,
        chosen.stream().mapToInt(each -> members[each]).toArray(),
        chosen.indexOf(rank));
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
    return new Stats(world.links.size(), fromOtherHosts, fromThisHost, copiedDirectly, queue.waits);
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

  private Task start(Schedule schedule) {
    return submit(newTask(schedule));
  }

  private Schedule newBarrier() {
    return new Agreement(this, Call.BARRIER, 0, null);
  }

  private Schedule newAllgather(Call call, Layout mine, Layout all) {
    return new Circulant(this, call, Shape.from(mine), writable(all), null);
  }

  private Schedule newGather(Layout mine, @Nullable Layout all, int root) {
    Shape result = checkRank(root) == rank ? writable(all) : null;
    return new Exchange(this, Call.GATHER, Shape.from(mine), result, root);
  }

  private Schedule newScatter(@Nullable Layout all, Layout mine, int root) {
    Shape source = checkRank(root) == rank ? Shape.from(all) : null;
    return new Exchange(this, Call.SCATTER, source, writable(mine), root);
  }

  private Schedule newAllToAll(Layout source, Layout result) {
    if (Shape.from(source).overlaps(Shape.from(result))) {
      throw new IllegalArgumentException(
          "An all-to-all is not in place. Pass two layouts that do not overlap.");
    }
    return new Exchange(this, Call.ALL_TO_ALL, Shape.from(source), writable(result), 0);
  }

  private Schedule newReduction(
      Call call, Layout source, Layout result, ElementType type, Reduction reduction) {
    Reducer reducer = reducer(type, reduction);
    return new Circulant(
        this, call, holding(type, Shape.from(source)), holding(type, writable(result)), reducer);
  }

  private Schedule newReduce(
      Layout source, @Nullable Layout result, ElementType type, Reduction reduction, int root) {
    Reducer reducer = reducer(type, reduction);
    Shape sum = checkRank(root) == rank ? holding(type, writable(result)) : null;
    return new TreeReduce(this, holding(type, Shape.from(source)), sum, reducer, root);
  }

  private Reducer reducer(ElementType type, Reduction reduction) {
    world.reactor.owner().checkThread();
    return world.reducers.get(
        Objects.requireNonNull(type, "type"), Objects.requireNonNull(reduction, "reduction"));
  }

  private static Shape writable(@Nullable Layout layout) {
    Shape shape = Shape.from(layout);
    if (shape.isReadOnly()) {
      throw new IllegalArgumentException("The memory is read-only, so nothing can land in it.");
    }
    return shape;
  }

  private static Shape holding(ElementType type, Shape shape) {
    if (!shape.mayHold(type)) {
      throw new IllegalArgumentException(
          "The array's elements are not of type " + type + ". Pass the type that they have.");
    }
    return shape;
  }

  private void close(boolean patiently) {
    world.reactor.owner().checkThread();
    if (queue.id == 0) {
      world.close(patiently);
    } else if (!queue.isClosed()) {
      world.retire(queue);
      failNextCollective();
    }
  }

  /** A rank that only listens in the collective that this one will never call must not wait. */
  private void failNextCollective() {
    Frame left = new Frame().reset(Frame.Kind.FAIL, queue.id, queue.nextSequence());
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
