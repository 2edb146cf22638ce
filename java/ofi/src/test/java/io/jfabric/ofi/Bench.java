package io.jfabric.ofi;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Events;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Port;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Settings;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.LongToIntFunction;

/** One domain with ports that the test's thread drives, in place of the engine. */
final class Bench implements AutoCloseable {
  static final int SLOTS = 4096;
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  final Offer offer;
  final Domain domain;
  private final List<Side> sides = new ArrayList<>();
  private final List<Buffer> buffers = new ArrayList<>();

  Bench(String provider) {
    this(provider, System.getProperty("jfabric.test.device", "lo"));
  }

  Bench(String provider, String device) {
    Settings settings = settings(device);
    List<Offer> offers = new OfiBackend().discover(provider, settings);
    offer =
        offers.stream()
            .filter(
                found ->
                    found.medium() == Offer.Medium.SHARED_MEMORY
                        || found.device().equals(device)
                        || found.addresses().stream()
                            .anyMatch(a -> a.equals(Entry.parseIp(device))))
            .findFirst()
            .orElseThrow(() -> new AssertionError("No " + device + " in " + offers));
    domain = new OfiBackend().open(offer, settings);
  }

  /** The libfabric transports of {@code jfabric.test.transports}. */
  static List<String> providers() {
    String names = System.getProperty("jfabric.test.transports", "");
    List<String> named =
        Arrays.stream(names.split(",", -1))
            .filter(name -> name.startsWith("ofi:"))
            .map(name -> name.substring("ofi:".length()))
            .toList();
    return named.isEmpty() ? List.of("tcp", "sockets", "shm") : named;
  }

  static Settings settings(String device) {
    return new Settings() {
      @Override
      public <T> T get(Option<T> option) {
        return option.equals(Option.DEVICE) ? option.parse(device) : option.defaultValue();
      }
    };
  }

  Side newSide() {
    Side side = new Side(domain.openPort("test", SLOTS));
    sides.add(side);
    return side;
  }

  /** Registered memory, all zero. */
  Buffer zeros(int length) {
    int mapped = Math.max(1, length);
    long address = domain.host().map(mapped, false);
    Registration memory = domain.register(address, mapped, true, MemoryType.HOST);
    Buffer buffer = new Buffer(address, length, memory, domain.host().window(address, length));
    buffers.add(buffer);
    return buffer;
  }

  /** Registered memory with bytes that depend on the length. */
  Buffer noise(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    Buffer buffer = zeros(length);
    buffer.bytes.put(0, bytes);
    return buffer;
  }

  /** Polls every open port until the condition holds. */
  void until(BooleanSupplier condition) {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).as("time left").isPositive();
      sides.stream().filter(side -> !side.paused).forEach(side -> side.port.poll(side));
    }
  }

  /** Polls every open port for a while. */
  void settle() {
    long end = System.nanoTime() + Duration.ofMillis(50).toNanos();
    until(() -> end - System.nanoTime() < 0);
  }

  @Override
  public void close() {
    List.copyOf(sides).forEach(Side::close);
    for (Buffer buffer : buffers) {
      buffer.memory.close();
      domain.host().unmap(buffer.address, buffer.memory.length());
    }
    domain.close();
  }

  record Buffer(long address, int length, Registration memory, ByteBuffer bytes) {}

  record Result(int status, long length, long tag) {
    int errorKind() {
      return status < 0 ? Status.kind(status) : 0;
    }
  }

  /** A port, with what it has reported. */
  final class Side implements Events {
    final Port port;
    final List<Long> failedPeers = new ArrayList<>();
    private final Map<Long, Result> results = new HashMap<>();
    private final BitSet busy = new BitSet();
    private long generation;

    /** Whether the bench leaves it unpolled, as if its process were stopped. */
    boolean paused;

    private Side(Port port) {
      this.port = port;
    }

    long connect(Side other) {
      return port.connect(other.port.address());
    }

    long newToken() {
      int slot = busy.nextClearBit(0);
      busy.set(slot);
      return ++generation << Integer.SIZE | slot;
    }

    /** Submits, as often as the port asks for; gives the token. */
    long submit(LongToIntFunction call) {
      long token = newToken();
      int[] status = new int[1];
      until(
          () -> {
            status[0] = call.applyAsInt(token);
            return status[0] != Status.AGAIN;
          });
      if (status[0] != Status.PENDING) {
        completed(token, status[0], 0, 0);
      }
      return token;
    }

    long send(long peer, Buffer from, long tag) {
      return submit(t -> port.sendTagged(t, peer, from.address, from.length, from.memory, tag));
    }

    long receive(Buffer into, long tag) {
      return receive(into, into.length, tag, -1);
    }

    long receive(Buffer into, int length, long tag, long mask) {
      return submit(t -> port.receiveTagged(t, into.address, length, into.memory, tag, mask));
    }

    boolean hasCompleted(long token) {
      return results.containsKey(token);
    }

    void forgetResults() {
      results.clear();
      failedPeers.clear();
    }

    Result await(long token) {
      until(() -> hasCompleted(token));
      return results.get(token);
    }

    /** Waits for an operation that must succeed. */
    Result done(long token) {
      Result result = await(token);
      assertThat(result.status).as(port.errorText(Status.code(result.status))).isZero();
      return result;
    }

    void close() {
      sides.remove(this);
      port.close();
    }

    @Override
    public void completed(long token, int status, long length, long tag) {
      assertThat(results.put(token, new Result(status, length, tag))).as("earlier end").isNull();
      busy.clear((int) token);
    }

    @Override
    public void peerFailed(long peer, int status) {
      failedPeers.add(peer);
    }

    @Override
    public void activeMessage(
        long peer, int id, long header, int headerLength, long data, long length, boolean large) {
      throw new AssertionError("libfabric has no active messages");
    }

    @Override
    public void connectionRequested(int listener, long request) {
      throw new AssertionError("libfabric has no listeners");
    }
  }
}
