package io.jfabric.tests.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.AccessDeniedException;
import io.jfabric.ActiveMessage;
import io.jfabric.Atomic;
import io.jfabric.Capability;
import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.ProbedMessage;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.tests.harness.Pattern;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The connecting end: it keeps one exchange of each kind going, and checks every byte. */
final class Client extends Talk {
  private static final Duration HANG = Duration.ofSeconds(90);

  /** A connection whose exchange is older is not left, or no hang would ever be seen. */
  private static final Duration SLOW = Duration.ofSeconds(2);

  private static final List<Atomic> ATOMICS = List.of(Atomic.values());

  private final Random random;
  private final AtomicLong verified;
  private final Set<Capability> capabilities;
  private final List<Exchange> exchanges = new ArrayList<>();
  private @Nullable Exchange active;
  private @Nullable Exchange oneSided;
  private @Nullable RemoteRegion remote;

  /** What the server's counters of 8 and of 4 bytes must hold. */
  private final long[] counters = new long[2];

  Client(Endpoint peer, Random random, AtomicLong verified) {
    super(peer);
    this.random = random;
    this.verified = verified;
    capabilities = peer.worker().fabric().transport().capabilities();
    peer.connected()
        .onComplete(
            ended -> {
              if (ended.failure() != null) {
                end();
              }
            });
  }

  void granted(byte[] grant) {
    RemoteRegion earlier = remote;
    try {
      remote = peer.remoteRegion(grant);
    } catch (AccessDeniedException revokedAlready) {
      end();
      return;
    }
    if (earlier != null) {
      assertThat(earlier.isRevoked()).isTrue();
      earlier.close();
      oneSided.open--;
      return;
    }
    start(this::tagged);
    start(this::streamed);
    active = start(this::active);
    oneSided = start(this::oneSided);
    start(this::cancelled);
  }

  void echoed(ActiveMessage message) {
    assertThat(active).isNotNull();
    assertThat(message.length()).isEqualTo(active.in.length());
    try (ActiveMessage taken = random.nextBoolean() ? message.keep() : message) {
      active.arrives(taken.receive(active.in));
    }
  }

  /** Whether an exchange of each kind has begun after a time, and has ended. */
  boolean hasDoneAllSince(long time) {
    return !exchanges.isEmpty()
        && exchanges.stream().allMatch(exchange -> exchange.lastDoneBegan - time > 0);
  }

  boolean isBrisk() {
    return hasDoneAllSince(System.nanoTime() - SLOW.toNanos());
  }

  /** Starts the exchanges that are due, and fails on one that hangs. */
  void advance() {
    for (Exchange exchange : exchanges) {
      if (isOver() || !peer.isOpen()) {
        return;
      }
      if (exchange.open == 0 && random.nextInt(4) == 0) {
        peer.worker().batch(exchange::begin);
      } else if (exchange.open == 0) {
        exchange.begin();
      } else if (exchange.probing) {
        probe(exchange);
      }
      if (System.nanoTime() - exchange.began > HANG.toNanos()) {
        throw new AssertionError(
            "Exchange " + exchanges.indexOf(exchange) + " hangs. " + peer.worker().describe());
      }
    }
  }

  /** Ends the connection with its exchanges in flight, in one of the two ways. */
  void leave() {
    if (random.nextBoolean()) {
      end();
    } else {
      peer.startClose(Duration.ofMillis(500));
      forget();
    }
  }

  private Exchange start(Consumer<Exchange> body) {
    Exchange exchange = new Exchange(body);
    exchanges.add(exchange);
    return exchange;
  }

  private void tagged(Exchange exchange) {
    exchange.probing = capabilities.contains(Capability.PROBE) && random.nextInt(4) == 0;
    if (!exchange.probing) {
      awaitReply(exchange);
    }
    exchange.needs(peer.sendActiveMessage(EXPECT, header(exchange.seed), NOTHING));
    Slice out = exchange.out;
    long half = out.length() / 2;
    int form = random.nextInt(6);
    if (form == 0) {
      List<Slice> parts = List.of(out.slice(0, half), out.slice(half, out.length() - half));
      exchange.needs(peer.send(parts, exchange.seed));
    } else if (form == 1) {
      exchange.needs(peer.send(out.toByteArray(), exchange.seed));
    } else if (form == 2 && capabilities.contains(Capability.MATCHED_SEND)) {
      exchange.needs(peer.sendMatched(out, exchange.seed));
    } else {
      exchange.needs(peer.send(out, exchange.seed));
    }
  }

  private void awaitReply(Exchange exchange) {
    Match reply = Match.tag(exchange.seed + 1).unlessLost(peer);
    exchange.arrives(peer.worker().receive(exchange.in, reply));
  }

  private void probe(Exchange exchange) {
    ProbedMessage reply = peer.worker().probe(Match.tag(exchange.seed + 1));
    if (reply != null) {
      exchange.probing = false;
      exchange.arrives(reply.receive(exchange.in));
    }
  }

  private void streamed(Exchange exchange) {
    exchange.needs(peer.stream().send(exchange.out));
    exchange.arrives(peer.stream().receiveAll(exchange.in));
  }

  private void active(Exchange exchange) {
    exchange.needs(peer.sendActiveMessage(ECHO, header(exchange.seed), exchange.out));
  }

  private void oneSided(Exchange exchange) {
    if (remote.isRevoked()) {
      end();
      return;
    }
    long length = exchange.out.length();
    long offset = random.nextLong(LARGEST - length + 1);
    int form = random.nextInt(16);
    if (form == 0) {
      exchange.needs(peer.sendActiveMessage(RENEW, NOTHING, NOTHING));
    } else if (form < 6) {
      awaitReply(exchange);
      exchange.needs(peer.sendActiveMessage(WATCH, header(exchange.seed, offset, length), NOTHING));
      exchange.needs(peer.putAndNotify(exchange.out, remote, offset, exchange.seed));
    } else {
      exchange.needs(peer.put(exchange.out, remote, offset));
      exchange.needs(peer.fence());
      exchange.arrives(peer.get(exchange.in, remote, offset));
      if (capabilities.contains(Capability.ATOMIC)) {
        atomic(exchange);
      }
      exchange.needs(peer.flush());
    }
  }

  /** One of either width. What it leaves is checked by the next one that fetches. */
  private void atomic(Exchange exchange) {
    int which = random.nextInt(counters.length);
    boolean wide = which == 0;
    long at = LARGEST + (long) which * Long.BYTES;
    long old = counters[which];
    long operand = random.nextLong();
    int choice = random.nextInt(ATOMICS.size() + 1);
    Request request;
    long result = operand;
    boolean fetches = true;
    if (choice == ATOMICS.size()) {
      request =
          wide
              ? peer.compareAndSwapLong(remote, at, old, operand)
              : peer.compareAndSwapInt(remote, at, (int) old, (int) operand);
    } else {
      Atomic operation = ATOMICS.get(choice);
      request =
          wide
              ? peer.atomicLong(operation, remote, at, operand)
              : peer.atomicInt(operation, remote, at, (int) operand);
      fetches = operation == Atomic.SWAP || operation.name().startsWith("FETCH");
      result =
          switch (operation) {
            case ADD, FETCH_ADD -> old + operand;
            case AND, FETCH_AND -> old & operand;
            case OR, FETCH_OR -> old | operand;
            case XOR, FETCH_XOR -> old ^ operand;
            case SWAP -> operand;
          };
    }
    counters[which] = wide ? result : (int) result;
    exchange.needs(request, fetches ? done -> assertThat(done.value()).isEqualTo(old) : done -> {});
  }

  /** A receive that nothing matches must end as it is told to. */
  private void cancelled(Exchange exchange) {
    Request receive = peer.worker().receive(exchange.in, Match.tag(exchange.seed));
    boolean byDeadline = random.nextBoolean();
    receive.onComplete(
        ended -> {
          assertThat(ended.state())
              .isEqualTo(byDeadline ? Request.State.FAILED : Request.State.CANCELLED);
          exchange.open--;
        });
    if (byDeadline) {
      receive.deadline(Duration.ofMillis(random.nextInt(50)));
    } else {
      receive.cancel();
    }
  }

  /** A payload that goes out and comes back, again and again. */
  private final class Exchange {
    private final Consumer<Exchange> body;
    private final Region source = allocate();
    private final Region target = allocate();
    private Slice out = source;
    private Slice in = target;
    private long rounds;
    private long seed;
    private long began = System.nanoTime();
    private long lastDoneBegan = began - HANG.toNanos();
    private boolean probing;

    /** The requests that have yet to end; the arrival counts from the start. */
    private int open;

    Exchange(Consumer<Exchange> body) {
      this.body = body;
    }

    void begin() {
      long size = (long) Math.pow(LARGEST, random.nextDouble());
      seed = random.nextLong(1L << 46) * 2;
      out = Pattern.fill(source.slice(0, size), seed);
      in = target.slice(0, size);
      in.fill((byte) 0);
      lastDoneBegan = rounds++ == 0 ? lastDoneBegan : began;
      began = System.nanoTime();
      open = 1;
      body.accept(this);
    }

    void needs(Request request) {
      needs(request, done -> {});
    }

    void needs(Request request, Consumer<Request> check) {
      open++;
      after(request, check.andThen(done -> open--));
    }

    void arrives(Request request) {
      after(
          request,
          done -> {
            if (done.length() < in.length() && !peer.isOpen()) {
              return; // The stream ended with the connection.
            }
            assertThat(done.length()).isEqualTo(in.length());
            Pattern.assertHolds(in, seed);
            verified.incrementAndGet();
            open--;
          });
    }
  }
}
