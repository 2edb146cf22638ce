package io.jfabric.ucx;

import io.jfabric.MemoryType;
import io.jfabric.Option;
import io.jfabric.spi.Domain;
import io.jfabric.spi.Events;
import io.jfabric.spi.NativeListener;
import io.jfabric.spi.Offer;
import io.jfabric.spi.Port;
import io.jfabric.spi.Registration;
import io.jfabric.spi.Settings;
import io.jfabric.spi.Status;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongToIntFunction;

/** A domain, a port and registered memory, driven without the engine. */
final class RawPort implements Events, AutoCloseable {
  static final int SLOTS = 4096;
  static final int BYTES = 4 << 20;

  record Ending(int status, long length, long tag) {}

  record Message(long peer, int id, byte[] header, long data, long length, boolean rendezvous) {}

  final Domain domain;
  final Port port;
  final Registration memory;
  final long at;
  final Set<Long> pending = new HashSet<>();
  final Map<Long, Ending> ended = new HashMap<>();
  final List<Long> failedPeers = new ArrayList<>();
  final List<Message> messages = new ArrayList<>();
  final List<Long> clients = new ArrayList<>();
  private final List<NativeListener> listeners = new ArrayList<>();
  private final boolean mapped;
  private long nextToken = 1L << 32;
  private boolean open = true;

  RawPort(String kind, Map<Option<?>, Object> options, boolean sharedMemory) {
    UcxBackend backend = new UcxBackend();
    Settings settings = settings(options);
    Offer offer =
        backend.discover(kind, settings).stream()
            .filter(found -> kind.equals("shm") || found.device().equals("lo"))
            .findFirst()
            .orElseThrow();
    domain = backend.open(offer, settings);
    port = domain.openPort("raw", SLOTS);
    Registration shared = sharedMemory ? domain.allocateShared(BYTES) : null;
    mapped = shared == null;
    memory =
        shared != null
            ? shared
            : domain.register(domain.host().map(BYTES, false), BYTES, true, MemoryType.HOST);
    at = memory.address();
  }

  static Settings settings(Map<Option<?>, Object> options) {
    return new Settings() {
      @Override
      @SuppressWarnings("unchecked") // Tests pair each option with a value of its type.
      public <T> T get(Option<T> option) {
        return (T) options.getOrDefault(option, option.defaultValue());
      }
    };
  }

  static void pollUntil(BooleanSupplier condition, RawPort... ports) {
    long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - end > 0) {
        throw new AssertionError("Polled in vain. " + List.of(ports));
      }
      int work = 0;
      for (RawPort raw : ports) {
        work += raw.poll();
      }
      if (work == 0) {
        LockSupport.parkNanos(20_000);
      }
    }
  }

  /** Submits with a new token, and returns that. */
  long submit(LongToIntFunction call) {
    long token = nextToken++;
    int status = call.applyAsInt(token);
    if (status == Status.PENDING) {
      pending.add(token);
    } else if (status != Status.AGAIN) {
      ended.put(token, new Ending(status, 0, 0));
    }
    return token;
  }

  /** Submits, and polls both ports for as long as the answer is "again". */
  long insist(LongToIntFunction call, RawPort other) {
    long[] token = new long[1];
    pollUntil(
        () -> {
          token[0] = submit(call);
          return pending.contains(token[0]) || ended.containsKey(token[0]);
        },
        this,
        other);
    return token[0];
  }

  Ending await(long token, RawPort other) {
    pollUntil(() -> ended.containsKey(token), this, other);
    return ended.get(token);
  }

  InetSocketAddress listen() {
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    NativeListener listener = port.listen(anyPort, listeners.size());
    listeners.add(listener);
    return listener.address();
  }

  int poll() {
    return open ? port.poll(this) : 0;
  }

  @Override
  public void completed(long token, int status, long length, long tag) {
    if (!pending.remove(token)) {
      throw new AssertionError("Operation " + (int) token + " ended twice.");
    }
    ended.put(token, new Ending(status, length, tag));
  }

  @Override
  public void peerFailed(long peer, int status) {
    failedPeers.add(peer);
  }

  @Override
  public void activeMessage(
      long peer,
      int id,
      long header,
      int headerLength,
      long data,
      long length,
      boolean rendezvous) {
    byte[] copy = new byte[headerLength];
    domain.host().window(header, headerLength).get(copy);
    messages.add(new Message(peer, id, copy, data, length, rendezvous));
  }

  @Override
  public void connectionRequested(int listener, long request) {
    clients.add(listeners.get(listener).accept(request));
  }

  /** Closes the port alone, so that a peer may still write to the memory. */
  void closePort() {
    if (open) {
      open = false;
      port.close();
    }
  }

  @Override
  public void close() {
    closePort();
    memory.close();
    if (mapped) {
      domain.host().unmap(at, BYTES);
    }
    domain.close();
  }

  @Override
  public String toString() {
    return open
        ? "pending " + pending.stream().map(t -> t.intValue() + port.describeOperation(t)).toList()
        : "closed";
  }
}
