package io.jfabric.testkit.internal;

import io.jfabric.spi.Events;
import io.jfabric.spi.Host;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** A port's native active messages, from their arrival until the engine has dealt with them. */
final class ActiveInbox {
  static final int MAX_HEADER = 1024;

  private static final byte SPOILT = (byte) 0xdd;

  /** Rendezvous messages that were reported, by handle. */
  final Map<Long, Operation> waiting = new LinkedHashMap<>();

  /** Connections whose later messages are dropped, as in UCX. */
  final Set<Long> disconnected = new HashSet<>();

  private final List<Operation> arrived = new ArrayList<>();
  private ByteBuffer landing = ByteBuffer.allocateDirect(0);
  private long lastHandle;

  /** The arguments of {@link Events#activeMessage}. */
  record Arrival(
      long peer, int id, long header, int headerLength, long data, long length, boolean large) {
    void report(Events events, boolean ended) {
      events.activeMessage(
          ended ? Events.ENDED_PEER : peer, id, header, headerLength, data, length, large);
    }
  }

  void arrive(Operation message) {
    if (disconnected.contains(
        Objects.requireNonNull(message.peer).handleAtTarget(message.origin))) {
      message.origin.end(message, Errors.PEER_LOST);
    } else {
      arrived.add(message);
    }
  }

  /** Lays out this poll's messages in native memory, unaligned, until {@link #spoil}. */
  List<Arrival> take(Host host) {
    if (arrived.isEmpty()) {
      return List.of();
    }
    int bytes = 1;
    for (Operation message : arrived) {
      bytes += message.headerCopy.length + (message.copy == null ? 0 : message.copy.length);
    }
    if (bytes > landing.capacity()) {
      landing = ByteBuffer.allocateDirect(2 * bytes);
    }
    long base = host.addressOf(landing);
    List<Arrival> arrivals = new ArrayList<>();
    for (Operation message : arrived) {
      long header = base + landing.position();
      landing.put(message.headerCopy);
      long data = base + landing.position();
      if (message.rendezvous) {
        data = ++lastHandle;
        waiting.put(data, message);
      } else {
        landing.put(message.payload());
      }
      arrivals.add(
          new Arrival(
              Objects.requireNonNull(message.peer).handleAtTarget(message.origin),
              (int) message.tag,
              header,
              message.headerCopy.length,
              data,
              message.memory.length(),
              message.rendezvous));
    }
    arrived.clear();
    return arrivals;
  }

  /** Overwrites what the last poll reported, so that a later read shows. */
  void spoil() {
    for (int i = 0; i < landing.position(); i++) {
      landing.put(i, SPOILT);
    }
    landing.clear();
  }
}
