package io.jfabric.collectives.internal.engine;

import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.WaitStrategy;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.collectives.internal.data.Reducer;
import io.jfabric.collectives.internal.join.JoinSpec;
import io.jfabric.collectives.internal.join.Launcher;
import io.jfabric.collectives.internal.join.RankTable;
import io.jfabric.collectives.internal.join.Rendezvous;
import io.jfabric.internal.support.Reactor;
import io.jfabric.internal.support.WaitLoop;
import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.messaging.internal.local.ProcessLocation;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What all groups on one messenger share: the links to the ranks, and the polling. Only the thread
 * that owns the messenger may call it.
 */
public final class World {
  static final System.Logger LOG = System.getLogger("io.jfabric.collectives");

  private static final Set<Messenger> JOINED =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  /** A look at the rings costs a small part of a poll of the messenger. */
  private static final int LOOKS_PER_POLL = 64;

  /** So many closed sub-groups still answer the frames that come for them. */
  private static final int RETIRED_KEPT = 64;

  final Messenger messenger;
  final Reactor reactor;
  final Fabric home;
  final RankTable rankTable;
  final int rank;
  final Tuning tuning;
  final Reducer.Cache reducers = new Reducer.Cache();
  final Region scratch;
  final Map<Integer, Link> links = new LinkedHashMap<>();

  private final boolean ownsMessenger;
  private final Map<Long, TaskQueue> queues = new HashMap<>();
  private final ArrayDeque<TaskQueue> retired = new ArrayDeque<>();
  private final TaskQueue joined;
  private final Frame fromRing = new Frame();
  private final Frame fromMessenger = new Frame();

  private final Waiting withRings;

  /** The messenger spins by itself, and at less cost. */
  private final Waiting withoutRings = new Waiting(WaitStrategy.SLEEP, 0);

  /** The links that have a ring to read. */
  private Link[] watched = {};

  private int looks;
  private @Nullable Throwable breakdown;

  /** Whether its collectives have failed and its goodbyes are sent, by a close or a breakdown. */
  private boolean left;

  private boolean closed;

  @SuppressWarnings("NullAway") // The queue keeps this object, and uses it only later.
  private World(Messenger messenger, boolean ownsMessenger, RankTable rankTable, int rank) {
    this.messenger = messenger;
    this.ownsMessenger = ownsMessenger;
    this.rankTable = rankTable;
    this.rank = rank;
    home = messenger.rails().get(0).fabric();
    tuning = new Tuning(home);

    scratch = messenger.allocate(tuning.shortFrame);
    reactor = Layers.reactorOf(messenger);
    withRings = new Waiting(tuning.waitStrategy, tuning.spinNanos);
    joined = new TaskQueue(this, 0);
    queues.put(0L, joined);
    Layers.onMessage(messenger, Frame.TYPE, this::onMessage);
  }

  /** See {@link Group#join(Fabric.Builder)}; without a specification, it asks the launcher. */
  public static Group join(Fabric.Builder options, @Nullable JoinSpec given) {
    JoinSpec spec =
        given != null
            ? given
            : Launcher.spec(
                options.option(GroupOptions.RANK),
                options.option(GroupOptions.SIZE),
                options.option(GroupOptions.RENDEZVOUS),
                System.getenv());
    Messenger messenger = Messenger.open(options);
    try {
      return join(messenger, true, spec);
    } catch (RuntimeException | Error failed) {
      messenger.close();
      throw failed;
    }
  }

  /** See {@link Group#join(Messenger, int, int, String)}. */
  public static Group join(Messenger messenger, JoinSpec spec) {
    return join(messenger, false, spec);
  }

  private static Group join(Messenger messenger, boolean owned, JoinSpec spec) {
    if (JOINED.contains(messenger)) {
      throw new IllegalStateException(
          "The messenger has joined a group before. Split that one, or open another messenger.");
    }
    Fabric home = messenger.rails().get(0).fabric();
    String host = home.option(GroupOptions.HOST);
    String scope = host.isEmpty() ? SharedFile.scope() : host;
    // Both ends of a link must know whether it is in shared memory.
    boolean shares = home.option(MessengerOptions.SHARED_MEMORY);
    byte[] entry =
        RankTable.entry(
            shares ? ProcessLocation.HERE : ProcessLocation.HERE.isolated(),
            scope.isEmpty() ? "host " + ProcessLocation.HERE.host() : scope,
            home.option(GroupOptions.RACK),
            messenger.address());
    PortRange ports = PortRange.parse(home.option(Option.PORTS));
    RankTable rankTable =
        Rendezvous.meet(spec, entry, home.option(GroupOptions.JOIN_TIMEOUT), ports);
    JOINED.add(messenger);
    SharedFile.removeOrphans();
    World world = new World(messenger, owned, rankTable, spec.rank());
    return new GroupImpl(
        world, world.joined, IntStream.range(0, spec.size()).toArray(), spec.rank());
  }

  /** Runs a step of jfabric's own, where the messenger would only log what it throws. */
  void guard(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | Error thrown) {
      breakDown(thrown);
    }
  }

  /**
   * Records a failure that no one collective can take, so that a frame or an event may be lost. The
   * rank leaves in its next call. This allocates nothing, since the heap may be full.
   */
  void breakDown(Throwable thrown) {
    breakdown = breakdown == null ? thrown : breakdown;
  }

  @Nullable Throwable breakdown() {
    return breakdown;
  }

  /** True if it had to. What this throws reaches the application, and the next call tries again. */
  boolean leaveIfBroken() {
    if (breakdown == null || (left && !isBusy())) {
      return false;
    }
    boolean first = !left;
    leave();
    return first;
  }

  boolean isClosed() {
    return closed;
  }

  TaskQueue newQueue(long group) {
    TaskQueue queue = new TaskQueue(this, group);
    queues.put(group, queue);
    return queue;
  }

  /** Closes a sub-group, and forgets those that closed long before it. */
  void retire(TaskQueue queue) {
    queue.close();
    retired.add(queue);
    while (retired.size() > RETIRED_KEPT && !retired.element().isBusy()) {
      TaskQueue oldest = retired.remove();
      queues.remove(oldest.id, oldest);
    }
  }

  Link link(int other) {
    Link link = links.get(other);
    if (link == null) {
      link = new Link(this, other, messenger.peer(rankTable.address(other)));
      links.put(other, link);
      link.open();
    }
    return link;
  }

  void watch(Link link) {
    watched = Stream.concat(Stream.of(watched), Stream.of(link)).toArray(Link[]::new);
  }

  void onLoss(Link link) {
    watched = Stream.of(watched).filter(other -> !other.equals(link)).toArray(Link[]::new);
    List.copyOf(queues.values()).forEach(TaskQueue::checkLinks);
  }

  void deliver(Frame frame, Link from) {
    try {
      if (frame.kind == Frame.Kind.FREE) {
        from.onFree(frame.slot);
      } else if (!frame.isInSlot() || from.findSlot(frame)) {
        TaskQueue queue = frame.group == 0 ? joined : queues.get(frame.group);
        if (queue != null) {
          queue.deliver(frame, from);
        }
        from.freeSlot(frame);
      }
    } catch (RuntimeException | Error thrown) {
      breakDown(thrown);
    }
  }

  /** Whether a group has a collective under way. */
  boolean isBusy() {
    return queues.values().stream().anyMatch(TaskQueue::isBusy);
  }

  int poll() {
    int work = messenger.poll();
    return pollRings() || leaveIfBroken() ? work + 1 + messenger.poll() : work;
  }

  /** Waits as the messenger does, and for the rings too; false if the time was up. */
  boolean waitForEvent(long nanos) {
    Waiting waiting = waiting();
    return waiting.pollUntil(waiting, nanos);
  }

  /** False if the time was up first. */
  boolean pollUntil(BooleanSupplier condition, Duration timeout) {
    return condition.getAsBoolean() || waiting().pollUntil(condition, Units.nanos(timeout));
  }

  /** Gives the messenger a moment to end a failed task's operations, even on an interrupt. */
  void settle(Task task) {
    boolean interrupted = Thread.interrupted();
    try {
      pollUntil(task::isFinished, home.option(Option.CLOSE_TIMEOUT));
    } catch (CancelledException | IllegalStateException cannotWait) {
      LOG.log(Level.DEBUG, "A collective completes in a later poll.", cannotWait);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** A rank answers a goodbye with one, which shows that all before it has arrived. */
  void close(boolean patiently) {
    if (closed) {
      return;
    }
    closed = true;
    try {
      leave();
      if (patiently) {
        pollUntil(
            () -> !isBusy() && links.values().stream().allMatch(link -> link.loss() != null),
            reactor.timeout());
      }
    } catch (CancelledException | IllegalStateException cannotWait) {
      LOG.log(Level.DEBUG, "The group closes without waiting.", cannotWait);
    } finally {
      watched = new Link[0];
      links.values().forEach(Link::release);
      SharedFile.removeOrphans();

      scratch.close();
      if (ownsMessenger) {
        if (!patiently) {
          messenger.peers().forEach(Peer::abort);
        }
        messenger.close();
      }
    }
  }

  private void leave() {
    try {
      List.copyOf(queues.values()).forEach(TaskQueue::close);
    } finally {
      if (!left) {
        List.copyOf(links.values()).forEach(Link::sayGoodbye);
        left = true;
      }
    }
  }

  private boolean watchRings(int times) {
    for (int look = 0; look < times && watched.length > 0; look++) {
      if (pollRings()) {
        // Busy rings must not starve the messenger.
        if (++looks % LOOKS_PER_POLL == 0) {
          messenger.poll();
        }
        return true;
      }
    }
    return false;
  }

  private boolean pollRings() {
    boolean work = false;
    for (Link link : watched) {
      work |= link.pollRing(fromRing);
    }
    return work;
  }

  private Waiting waiting() {
    return watched.length == 0 ? withoutRings : withRings;
  }

  private void onMessage(Message message) {
    try {
      handle(message);
    } catch (RuntimeException | Error thrown) {
      breakDown(thrown);
    }
  }

  private void handle(Message message) {
    Frame frame = fromMessenger;
    if (!frame.read(message.payload(), 0, message.length())
        || frame.from < 0
        || frame.from >= rankTable.size()
        || frame.from == rank) {
      LOG.log(Level.WARNING, "Dropping a message from " + message.sender() + ": it is no frame.");
      return;
    }
    if (left && !links.containsKey(frame.from)) {
      sayGoodbye(message.sender());
      return;
    }
    Link link = link(frame.from);
    if (link.loss() != null || !link.peer.equals(message.sender())) {
      return;
    }
    switch (frame.kind) {
      case HELLO -> link.onHello(left ? 0 : frame.size);
      case BYE -> {
        if (!left) {
          link.sayGoodbye();
        }
        link.lose("has left the group.");
      }
      case DOORBELL -> {}
      default -> {
        if (!left) {
          deliver(frame, link);
        }
      }
    }
  }

  private void sayGoodbye(Peer latecomer) {
    Frame bye = new Frame().reset(Frame.Kind.BYE, 0, 0);
    bye.from = rank;
    try (Region buffer = messenger.allocate(Frame.HEADER)) {
      bye.write(buffer, 0);
      latecomer.sendMessage(Frame.TYPE, buffer.toByteArray());
    }
  }

  /** Waits for the rings and the messenger. As a condition, it says whether there was an event. */
  private final class Waiting extends WaitLoop implements BooleanSupplier {
    private boolean eventInRest;
    private boolean event;

    Waiting(WaitStrategy strategy, long spinNanos) {
      super(strategy, spinNanos);
    }

    @Override
    public int poll() {
      if (eventInRest) {
        eventInRest = false;
        event = true;
      } else if (leaveIfBroken()) {
        messenger.poll();
        event = true;
      } else {
        event =
            watchRings(strategy == WaitStrategy.YIELD ? 1 : LOOKS_PER_POLL)
                || messenger.waitForEvent(Duration.ZERO);
      }
      return event ? 1 : 0;
    }

    @Override
    public boolean getAsBoolean() {
      return event;
    }

    @Override
    public void rest(BooleanSupplier condition, long now, long idle, long atMost) {
      Link[] sleeping = watched;
      try {
        for (Link link : sleeping) {
          link.setSleeping(true);
        }
        eventInRest = pollRings() || messenger.waitForEvent(Duration.ofNanos(atMost));
      } finally {
        for (Link link : sleeping) {
          link.setSleeping(false);
        }
      }
    }
  }
}
