package io.jfabric.tests.properties;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Endpoint;
import io.jfabric.Fabric;
import io.jfabric.Listener;
import io.jfabric.Option;
import io.jfabric.WorkerStats;
import io.jfabric.testkit.MemoryNetwork;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Stopwatch;
import io.jfabric.tests.harness.Suite;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Three workers on an in-memory network, driven from one thread by one seed: random traffic and
 * trouble, also from inside callbacks; then either an abrupt close, or a calm in which everything
 * must come to its end.
 */
final class Simulation {
  /** What a run contains besides traffic, cancels, deadlines and delays. */
  enum Weather {
    /** Nothing else. */
    FAIR,
    /** Failures and closes. */
    STORMY,
    /** Failures and closes, between workers that met through a listener. */
    STORMY_WITH_LISTENERS
  }

  private static final int STEPS = 500;
  private static final int QUIET_ROUNDS = 20;

  private final long seed;
  private final Weather weather;
  private final Random random;
  private final MemoryNetwork network;
  private final Ledger ledger;
  private final Trouble trouble;
  private final List<Node> nodes = new ArrayList<>();
  private final List<Load> loads = new ArrayList<>();
  private final long tagBits;
  private final int largeActiveMessage;
  private final boolean batches;
  private boolean acting;

  Simulation(long seed, Weather weather, Map<String, Integer> outcomes) {
    this.seed = seed;
    this.weather = weather;
    random = new Random(new SplittableRandom(seed).nextLong());
    int bits = pick(16, 64);
    tagBits = -1L >>> (Long.SIZE - bits);
    int maxMessageBytes = pick(16 << 10, 1 << 30);
    batches = seed % 3 == 0;
    boolean nativeActiveMessages = seed % 2 == 0;
    largeActiveMessage = nativeActiveMessages ? Math.min(40_000, maxMessageBytes) : 40_000;
    network =
        MemoryNetwork.setup(seed)
            .nativeActiveMessages(nativeActiveMessages)
            .emulatedRma(seed % 5 < 3)
            .maxDelayPolls(pick(0, 2, 6))
            .retryPercent(pick(0, 10, 60))
            .maxMessageBytes(maxMessageBytes)
            .maxVectorParts(pick(1, 4))
            .tagBits(bits)
            .create();
    ledger = new Ledger(random, this::actInCallback, outcomes);
    trouble = new Trouble(network, ledger, random, nodes);
  }

  /** Throws with the seed and the last steps if a rule is broken. */
  void run() {
    try {
      start();
      acting = true;
      for (int step = 0; step < STEPS; step++) {
        step(nodes.get(random.nextInt(nodes.size())));
      }
      acting = false;
      boolean calm = weather == Weather.FAIR || random.nextInt(3) > 0;
      if (calm) {
        expireDeadlines();
        drain();
      }
      loads.forEach(load -> load.verify(calm));
      if (calm) {
        closeGracefully();
      }
      closeAll();
      network.close();
    } catch (RuntimeException | AssertionError failed) {
      String report = "%s with seed %d: %s%nBreaches: %s%nThe last steps:%n%s";
      throw new AssertionError(
          report.formatted(weather, seed, failed, network.violations(), ledger.lastSteps()),
          failed);
    }
  }

  private void start() {
    for (String name : List.of("a", "b", "c")) {
      Fabric fabric =
          network
              .builder()
              .set(Option.WORKER_MAX_OPERATIONS, pick(16, 4096, 4096))
              .set(Option.ENDPOINT_MAX_QUEUED, pick(2, 1024))
              .set(Option.AM_INLINE_LIMIT, (long) pick(0, 100, 8192))
              .set(Option.RMA_MAX_PIECE, (long) pick(3000, 1 << 30))
              .set(Option.STREAM_WINDOW, 64L << 10)
              .set(Option.POOL_SLAB_SIZE, 256L << 10)
              .set(Option.CLOSE_TIMEOUT, Duration.ZERO)
              .set(Option.LIVENESS_TIMEOUT, Duration.ofMinutes(10))
              .open();
      nodes.add(new Node(name, fabric));
    }
    Node first = nodes.get(0);
    new Link(first, first.worker.connect(first.worker.address()));
    connect(first, nodes.get(1));
    connect(nodes.get(2), nodes.get(1));
    if (weather == Weather.STORMY_WITH_LISTENERS) {
      connect(nodes.get(1), first);
    }
    List<Load> all =
        List.of(
            new TaggedLoad(ledger, random, tagBits),
            new OneSidedLoad(ledger, random),
            new StreamLoad(ledger, random),
            new ActiveLoad(ledger, random, nodes, largeActiveMessage));
    int only = random.nextInt(2 * all.size());
    loads.addAll(only < all.size() ? List.of(all.get(only)) : all);
  }

  private void connect(Node client, Node server) {
    if (weather != Weather.STORMY_WITH_LISTENERS) {
      Link.join(
          new Link(client, client.worker.connect(server.worker.address())),
          new Link(server, server.worker.connect(client.worker.address())));
      return;
    }
    try (Listener listener = server.worker.listen(Rig.ANY_PORT)) {
      List<Endpoint> accepted = new ArrayList<>();
      listener.onAccept(accepted::add);
      Endpoint endpoint = client.worker.startConnect(listener.address());
      Polling.until(
          () -> endpoint.connected().isFinished() && !accepted.isEmpty(),
          client.worker,
          server.worker);
      Link.join(new Link(client, endpoint), new Link(server, accepted.get(0)));
    }
  }

  private void step(Node node) {
    if (node.closed) {
      return;
    }
    if (random.nextInt(5) < 2) {
      poll(node);
    } else {
      actAloneOrInABatch(node);
    }
    ledger.throwIfFailed();
    assertThat(network.violations()).isEmpty();
  }

  private void actInCallback(Node node) {
    if (acting && !node.closed && random.nextInt(4) == 0) {
      actAloneOrInABatch(node);
    }
  }

  private void actAloneOrInABatch(Node node) {
    if (!batches || random.nextInt(8) > 0) {
      act(node);
      return;
    }
    int acts = 1 + random.nextInt(8);
    Runnable all =
        () -> {
          for (int done = 0; done < acts && !node.closed; done++) {
            act(node);
          }
        };
    ledger.note("batch of " + acts + " on " + node);
    // A close from inside runs its callbacks when the batch ends.
    ledger.within(
        node,
        () -> {
          node.worker.batch(all);
          return true;
        });
  }

  private void act(Node node) {
    int choice = random.nextInt(100);
    Link link = node.links.get(random.nextInt(node.links.size()));
    if (choice < 3 && weather != Weather.FAIR) {
      trouble.strike(node);
    } else if (choice < 15) {
      trouble.hinder(node);
    } else if (choice < 20) {
      node.retire(node.fabric.allocate(Buffer.randomSize(random)));
    } else if (!link.closedHere) {
      try {
        loads.get(random.nextInt(loads.size())).act(link);
      } catch (IllegalStateException closed) {
        // A stream's send that breaks off aborts its endpoint.
        if (link.endpoint.isOpen() || link.losses > 0) {
          throw closed;
        }
        link.closedHere = true;
      }
    }
  }

  private int poll(Node node) {
    int work = ledger.within(node, node.worker::poll);
    ledger.throwIfFailed();
    if (!node.closed) {
      checkCounters(node);
    }
    return work;
  }

  private int pollAll() {
    int work = 0;
    for (Node node : nodes) {
      work += node.closed ? 0 : poll(node);
    }
    return work;
  }

  private void checkCounters(Node node) {
    WorkerStats stats = node.worker.stats();
    assertThat(stats.done() + stats.failed() + stats.cancelled() + stats.pending())
        .as("the operations of %s", node)
        .isEqualTo(stats.submitted());
    assertThat(stats.callbackFailures()).isEqualTo(node.callbacksThrown);
    List<Op> open = ledger.pending.stream().filter(op -> op.node.equals(node)).toList();
    long exempt = Math.min(open.stream().filter(Op::mayBeExempt).count(), 3L * node.links.size());
    assertThat(stats.pending())
        .as("the pending operations of %s", node)
        .isLessThanOrEqualTo(open.size())
        .isLessThanOrEqualTo(node.fabric.option(Option.WORKER_MAX_OPERATIONS) + exempt);
  }

  /** A deadline holds while the network is still silent, congested or keeps completions back. */
  private void expireDeadlines() {
    settle(() -> {}, () -> List.copyOf(trouble.overdue()));
  }

  private void drain() {
    ledger.note("calm");
    nodes.stream().filter(node -> !node.closed).forEach(node -> network.resume(node.fabric));
    Runnable take =
        () -> {
          for (Node node : nodes) {
            if (!node.closed) {
              makeRoom(node);
              loads.forEach(load -> load.drain(node));
            }
          }
        };
    settle(take, () -> ledger.pending.stream().filter(Simulation::mustEnd).toList());
  }

  /** Reads that wait for bytes which will never come would keep a small worker at its bound. */
  private void makeRoom(Node node) {
    for (Op op : List.copyOf(ledger.pending)) {
      if (op.node.equals(node) && op.what.startsWith("stream-receive all") && !op.hasDeadline) {
        op.hasDeadline = true;
        op.request.deadline(Duration.ZERO);
      } else if (op.node.equals(node) && op.what.startsWith("stream-receive") && !op.cancelAsked) {
        op.cancelAsked = true;
        op.request.cancel();
      }
    }
  }

  /** Without a heartbeat, an end that is still open need not learn that the other is gone. */
  private static boolean mustEnd(Op op) {
    Link link = op.link;
    if (link == null) {
      return !op.what.startsWith("receive") && op.node.links.stream().allMatch(Link::isHealthy);
    }
    // A worker at its bound refuses the receive that a tagged send waits for.
    if (op.what.startsWith("send") && link.losses == 0 && link.back().node.isFull()) {
      return false;
    }
    boolean waitsForData = op.what.startsWith("receive") || op.what.startsWith("stream-receive");
    return link.losses > 0 || (link.isHealthy() && !waitsForData);
  }

  private void closeGracefully() {
    List<Op> closes = new ArrayList<>();
    for (Node node : nodes) {
      for (Link link : node.links) {
        if (link.isHealthy() && !link.closedHere) {
          closes.add(Objects.requireNonNull(trouble.startClose(link, Duration.ofHours(1))));
        }
      }
    }
    settle(() -> {}, () -> closes.stream().filter(close -> !close.hasEnded()).toList());
  }

  private void closeAll() {
    List<Node> order = new ArrayList<>(nodes);
    Collections.shuffle(order, random);
    for (Node node : order) {
      trouble.close(node, false);
      ledger.throwIfFailed();
      assertThat(ledger.pending).as("open after the close").noneMatch(op -> op.node.equals(node));
      assertThat(node.links).as("losses reported").allMatch(link -> link.losses <= 1);
      pollAll();
    }
    // Connections would linger for peers that are silent, or that aborted unnoticed.
    order.forEach(one -> order.forEach(other -> network.cut(one.fabric, other.fabric)));
    for (Node node : order) {
      if (!node.fabricClosed) {
        // A worker's connections linger on a thread of their own.
        Polling.until(() -> node.fabric.memoryStats().heldBytes() == 0, Suite.patience());
        assertThat(node.fabric.memoryStats().heldBytes()).as("held by %s", node).isZero();
      }
      trouble.close(node, true);
    }
    ledger.throwIfFailed();
  }

  /** Polls until nothing moves any more and no operation is left that must end. */
  private void settle(Runnable eachRound, Supplier<List<Op>> left) {
    Stopwatch waited = new Stopwatch();
    int quietRounds = 0;
    while (quietRounds < QUIET_ROUNDS || !left.get().isEmpty()) {
      int submitted = ledger.nextNumber();
      eachRound.run();
      boolean quiet = pollAll() == 0 && network.isIdle() && submitted == ledger.nextNumber();
      quietRounds = quiet ? quietRounds + 1 : 0;
      if (quietRounds > QUIET_ROUNDS) {
        LockSupport.parkNanos(1_000_000); // Only a timer or a control connection can help now.
      }
      if (waited.elapsed().compareTo(Suite.seconds(10)) > 0) {
        StringBuilder state = new StringBuilder("These never ended: " + left.get());
        nodes.stream()
            .filter(node -> !node.closed)
            .forEach(node -> state.append('\n').append(node.worker.describe()));
        throw new AssertionError(state.toString());
      }
    }
  }

  private int pick(int... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
