package io.jfabric.testkit.internal;

import io.jfabric.spi.Call;
import io.jfabric.spi.Status;
import io.jfabric.testkit.Traffic;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;

/** How one port's operations travel and end. {@link MemoryPort} has checked what comes here. */
final class Station {
  /** A longer tagged message waits at its sender for a receive, as in both real libraries. */
  static final int EAGER_BYTES = 8192;

  /** About what an operation takes on the heap. */
  static final int MESSAGE_OVERHEAD = 256;

  final MemoryDomain domain;
  final Wire wire;
  final Device device;
  final long number;
  final int slots;
  final Random random;
  final Matcher tagged = new Matcher();
  final Matcher untagged = new Matcher();
  final ActiveInbox active = new ActiveInbox();
  final Map<Long, Peer> peers = new LinkedHashMap<>();

  /** By slot, from the submit until the completion is reported. */
  final Map<Integer, Operation> pending = new LinkedHashMap<>();

  /** Peers whose loss the next poll reports. */
  final List<Peer> losses = new ArrayList<>();

  boolean closed;

  private final String name;
  private final List<Operation> inbox = new ArrayList<>();
  private final List<Operation> ended = new ArrayList<>();
  private long polls;

  Station(MemoryDomain domain, String name, int slots) {
    this.domain = domain;
    this.wire = domain.wire;
    this.device = domain.device;
    this.number = wire.nextPort();
    this.name = name;
    this.slots = slots;
    // Random's first values are alike for neighbouring seeds, so they are mixed first.
    this.random = new Random(new SplittableRandom(wire.shape().seed() * 8191 + number).nextLong());
  }

  boolean require(boolean holds, String otherwise) {
    if (!holds) {
      wire.violate(this + ": " + otherwise);
    }
    return holds;
  }

  /** Takes an operation, or asks for a retry. A receive is left for the caller to post. */
  int submit(Operation operation) {
    if ((device.congested && !operation.isReceive())
        || random.nextInt(100) < wire.shape().retryPercent()) {
      return Status.AGAIN;
    }
    Traffic traffic = operation.traffic();
    if (traffic != null) {
      wire.took(traffic);
    }
    Peer peer = operation.peer;
    int error = device.takeFailure(traffic) ? Errors.CUED : Status.DONE;
    if (peer != null && (!reaches(peer.target) || (peer.severed && !operation.isMessage()))) {
      error = Errors.PEER_LOST;
    }
    if (device.takeWithholding(traffic)) {
      operation.withheldIn = device.period;
    }
    boolean atOnce = !operation.isWithheld() && random.nextInt(3) == 0;
    if (error != Status.DONE && atOnce) {
      return error;
    }
    if (error == Status.DONE && peer != null) {
      dispatch(operation, peer);
      if (operation.copy != null && atOnce) {
        operation.ended = true;
        operation.reported = true;
        return Status.DONE;
      }
    }
    hold(operation);
    if (error != Status.DONE || operation.copy != null) {
      end(operation, error);
    }
    return Status.PENDING;
  }

  /** Settles an operation's result, unless that was done before. */
  void end(Operation operation, int status) {
    if (!operation.ended) {
      operation.ended = true;
      operation.status = status;
      operation.dueAt = polls + delay();
      ended.add(operation);
    }
  }

  /** One poll's worth of arrivals; returns their number. */
  int advance() {
    polls++;
    if (inbox.isEmpty()) {
      return 0;
    }
    Set<Station> blocked = new HashSet<>();
    int arrivals = 0;
    for (Operation operation : inbox) {
      if (operation.isMessage() && blocked.contains(operation.origin)) {
        continue;
      }
      if (operation.arrivesAt <= polls && canArrive(operation)) {
        arrive(operation);
        arrivals++;
      } else if (operation.isMessage()) {
        blocked.add(operation.origin);
      }
    }
    inbox.removeIf(operation -> operation.arrived);
    return arrivals;
  }

  /**
   * The completions of this poll, in a random order. Each is still pending until it is released.
   */
  List<Operation> takeDue() {
    List<Operation> due = new ArrayList<>();
    ended.removeIf(
        operation -> operation.dueAt <= polls && !operation.isWithheld() && due.add(operation));
    Collections.shuffle(due, random);
    return due;
  }

  /** Lets go of an operation's slot, memory and key. */
  void release(Operation operation) {
    require(
        !operation.readsMemory() || operation.checksum == operation.currentChecksum(),
        "the memory of a " + operation.call + " changed while it was in use");
    operation.reported = true;
    pending.remove(operation.slot());
    operation.addUsers(-1);
  }

  boolean hasWork() {
    return !losses.isEmpty()
        || ended.stream().anyMatch(operation -> !operation.isWithheld())
        || inbox.stream().anyMatch(this::canArrive);
  }

  boolean reaches(Station other) {
    return !other.closed && !device.isCutFrom(other.device);
  }

  /** Ends what still needs this side's memory towards a peer. Copies travel on. */
  void withdraw(Peer peer, int status) {
    for (Operation operation : pending.values()) {
      if (peer.equals(operation.peer) && !operation.ended) {
        drop(operation, status);
      }
    }
  }

  /** Cuts a connection: what the other end has started on it, or starts later, reaches nothing. */
  void sever(Peer peer) {
    withdraw(peer, Errors.CANCELLED);
    Peer otherEnd = peer.target.peers.get(peer.handleAtTarget(this));
    if (otherEnd != null) {
      otherEnd.severed = true;
    }
    for (Operation operation : List.copyOf(inbox)) {
      if (!operation.isMessage()
          && operation.origin.equals(peer.target)
          && Objects.requireNonNull(operation.peer).handleAtTarget(operation.origin)
              == peer.handle) {
        drop(operation, Errors.PEER_LOST);
      }
    }
  }

  void loseUnreachablePeers() {
    for (Operation operation : List.copyOf(inbox)) {
      if (device.isCutFrom(operation.origin.device)) {
        drop(operation, Errors.PEER_LOST);
      }
    }
    for (Peer peer : peers.values()) {
      if (device.isCutFrom(peer.target.device)) {
        withdraw(peer, Errors.PEER_LOST);
        if (!peer.lossReported) {
          peer.lossReported = true;
          losses.add(peer);
        }
      }
    }
  }

  void close() {
    closed = true;
    domain.openPorts--;
    wire.stations.remove(number);
    List<Operation> stranded = new ArrayList<>(inbox);
    stranded.addAll(tagged.unexpected);
    stranded.addAll(active.waiting.values());
    for (Operation operation : stranded) {
      drop(operation, Errors.PEER_LOST);
    }
    for (Operation operation : List.copyOf(pending.values())) {
      if (!operation.ended && !operation.isReceive()) {
        drop(operation, Errors.CANCELLED);
      }
      release(operation);
    }
    untagged.unexpected.clear();
  }

  @Override
  public String toString() {
    return device.name + "/" + name;
  }

  private void dispatch(Operation operation, Peer peer) {
    boolean copied =
        switch (operation.call) {
          case SEND_UNTAGGED -> true;
          case SEND_ACTIVE -> !operation.rendezvous;
          case SEND_TAGGED -> operation.memory.length() <= EAGER_BYTES;
          case PUT, ATOMIC -> !operation.fetch && random.nextBoolean();
          default -> false;
        };
    if (copied) {
      operation.copy = operation.memory.read();
    }
    if (operation.call == Call.FLUSH) {
      operation.awaited = peer.unseenWrites.stream().filter(write -> write.reported).toList();
    } else if (copied && !operation.isMessage()) {
      peer.unseenWrites.add(operation);
    }
    // A write that has completed lingers, so that a missing flush shows.
    operation.arrivesAt = peer.target.polls + delay() * (copied && !operation.isMessage() ? 3 : 1);
    peer.target.inbox.add(operation);
  }

  private void hold(Operation operation) {
    pending.put(operation.slot(), operation);
    operation.addUsers(1);
    if (operation.readsMemory()) {
      operation.checksum = operation.currentChecksum();
    }
  }

  private boolean canArrive(Operation operation) {
    return !device.silent
        && !operation.origin.device.silent
        && operation.awaited.stream().allMatch(write -> write.arrived);
  }

  private void arrive(Operation operation) {
    operation.arrived = true;
    Peer peer = Objects.requireNonNull(operation.peer);
    switch (operation.call) {
      case SEND_UNTAGGED -> untagged.arrive(operation);
      case SEND_ACTIVE -> active.arrive(operation);
      case SEND_TAGGED, SEND_MATCHED -> tagged.arrive(operation);
      case FLUSH -> {
        operation.origin.end(operation, peer.lateError);
        peer.lateError = Status.DONE;
      }
      default -> settle(operation, OneSided.apply(operation, this));
    }
  }

  /** Takes an operation off the network, wherever it waits. */
  private static void drop(Operation operation, int status) {
    Station target = Objects.requireNonNull(operation.peer).target;
    target.inbox.remove(operation);
    target.tagged.unexpected.remove(operation);
    operation.arrived = true;
    settle(operation, status);
  }

  private static void settle(Operation operation, int status) {
    Peer peer = Objects.requireNonNull(operation.peer);
    if (peer.unseenWrites.remove(operation) && status != Status.DONE) {
      peer.lateError = status;
    }
    operation.origin.end(operation, status);
  }

  private long delay() {
    return random.nextInt(wire.shape().maxDelayPolls() + 1);
  }
}
