package io.jfabric.testkit.internal;

import io.jfabric.Capability;
import io.jfabric.FabricException;
import io.jfabric.PeerLostException;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Buffers;
import io.jfabric.spi.Call;
import io.jfabric.spi.Events;
import io.jfabric.spi.Port;
import io.jfabric.spi.Probed;
import io.jfabric.spi.Registration;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Checks each call of the engine against the contract, then hands it to its {@link Station}. */
final class MemoryPort implements Port {
  private static final int ADDRESS_BYTES = 16;

  private final Station station;
  private final Wire wire;
  private final Checks check;
  private final Map<Long, Peer.Key> keys = new HashMap<>();
  private final Map<Long, Operation> probed = new HashMap<>();
  private final Map<Station, Integer> connects = new HashMap<>();

  /** Peers whose key was released while in use, which only a prompt disconnect excuses. */
  private final List<Peer> owedDisconnects = new ArrayList<>();

  /** Held by the calling thread, only to notice a second one. */
  private final ReentrantLock caller = new ReentrantLock();

  private long lastHandle;
  private boolean polling;

  MemoryPort(Station station) {
    this.station = station;
    this.wire = station.wire;
    this.check = new Checks(station);
  }

  @Override
  public byte[] address() {
    return littleEndian(new byte[ADDRESS_BYTES])
        .putLong(wire.number)
        .putLong(station.number)
        .array();
  }

  @Override
  public long connect(byte[] address) {
    return call(
        () -> {
          ByteBuffer fields = littleEndian(address);
          Station target =
              address.length == ADDRESS_BYTES && fields.getLong() == wire.number
                  ? wire.stations.get(fields.getLong())
                  : null;
          if (target == null || !station.reaches(target)) {
            throw new PeerLostException(
                "No worker can be reached at this address on " + wire.transport() + ".",
                nativeCall(Call.CONNECTION),
                Status.code(Errors.PEER_LOST),
                null);
          }
          int ordinal =
              wire.shape().nativeActiveMessages() ? connects.merge(target, 1, Integer::sum) : 0;
          Peer peer =
              station.peers.computeIfAbsent(
                  Peer.handle(target, ordinal), handle -> new Peer(handle, target));
          peer.connections++;
          peer.lossReported = false;
          peer.severed = false;
          return peer.handle;
        });
  }

  @Override
  public void disconnect(long handle) {
    run(() -> letGo(check.peer(handle)));
  }

  @Override
  public int sever(long token, long handle) {
    run(
        () -> {
          Peer peer = check.peer(handle);
          station.require(peer.connections == 1, "a connection was cut under another endpoint");
          letGo(peer);
          station.sever(peer);
        });
    return Status.DONE;
  }

  private void letGo(Peer peer) {
    owedDisconnects.removeIf(peer::equals);
    if (--peer.connections == 0) {
      station.require(peer.keys == 0, "a peer was disconnected before its keys were released");
      station.peers.remove(peer.handle);
      station.active.disconnected.add(peer.handle);
      station.losses.remove(peer);
    }
  }

  @Override
  public int poll(Events events) {
    boolean entered = enter();
    try {
      return progress(events);
    } catch (Checks.Breach recorded) {
      return 0;
    } finally {
      leave(entered);
    }
  }

  /** Events are reported outside the network's lock, since the engine takes locks of its own. */
  private int progress(Events events) {
    int work;
    List<Operation> due;
    List<Peer> losses;
    List<ActiveInbox.Arrival> messages;
    synchronized (wire) {
      check.that(!station.closed, "the port was polled after its close");
      check.that(!polling, "the port was polled from its own events");
      station.require(owedDisconnects.isEmpty(), "a key was released while an operation used it");
      owedDisconnects.clear();
      work = station.advance();
      due = station.takeDue();
      messages = station.active.take(station.domain.host());
      losses = List.copyOf(station.losses);
      station.losses.clear();
      polling = true;
    }
    try {
      for (Operation operation : due) {
        run(() -> station.release(operation));
        events.completed(operation.token, operation.status, operation.length, operation.tag);
      }
      for (ActiveInbox.Arrival message : messages) {
        message.report(events, call(() -> station.active.disconnected.contains(message.peer())));
      }
      for (Peer peer : losses) {
        if (peer.connections > 0) {
          events.peerFailed(peer.handle, Errors.PEER_LOST);
        }
      }
    } finally {
      station.active.spoil();
      polling = false;
    }
    return work + due.size() + losses.size();
  }

  @Override
  public int arm() {
    return call(() -> station.hasWork() ? BUSY : NO_DESCRIPTOR);
  }

  @Override
  public int sendTagged(
      long token, long peer, long address, long length, Registration memory, long tag) {
    return submit(
        () -> send(Call.SEND_TAGGED, token, peer, check.memory(address, length, memory), tag));
  }

  @Override
  public int sendTagged(long token, long peer, Buffers parts, long tag) {
    return submit(() -> send(Call.SEND_TAGGED, token, peer, check.memory(parts), tag));
  }

  @Override
  public int sendMatched(
      long token, long peer, long address, long length, Registration memory, long tag) {
    return submit(
        () -> {
          check.has(Capability.MATCHED_SEND);
          return send(Call.SEND_MATCHED, token, peer, check.memory(address, length, memory), tag);
        });
  }

  @Override
  public int sendUntagged(long token, long peer, long address, long length, Registration memory) {
    return submit(
        () -> {
          check.nativeActiveMessages(false);
          return send(Call.SEND_UNTAGGED, token, peer, check.memory(address, length, memory), 0);
        });
  }

  @Override
  public int sendActive(
      long token,
      long peer,
      int id,
      long header,
      int headerLength,
      long address,
      long length,
      Registration memory,
      boolean rendezvous) {
    return submit(
        () -> {
          check.nativeActiveMessages(true);
          check.that(id >= 0 && id <= MAX_ACTIVE_ID, "an active message's id is out of range");
          Operation message =
              check.outgoing(Call.SEND_ACTIVE, token, peer, check.memory(address, length, memory));
          message.tag = id;
          message.header = check.header(header, headerLength);
          message.headerCopy = message.header.read();
          message.rendezvous = rendezvous;
          return station.submit(message);
        });
  }

  @Override
  public int receiveActive(long token, long data, long address, long length, Registration memory) {
    return submit(
        () -> {
          Operation message =
              check.known(station.active.waiting.get(data), "a rendezvous was spent twice");
          check.that(length == message.memory.length(), "a rendezvous got memory of another size");
          Memory buffer = check.memory(address, length, memory);
          int status = fetch(message, check.receive(Call.RECEIVE_ACTIVE, token, buffer));
          if (status != Status.AGAIN) {
            station.active.waiting.remove(data);
          }
          return status;
        });
  }

  @Override
  public void declineActive(long data) {
    run(
        () -> {
          Operation message =
              check.known(station.active.waiting.remove(data), "a rendezvous was spent twice");
          message.origin.end(message, Status.DONE);
        });
  }

  @Override
  public int receiveTagged(
      long token, long address, long length, Registration memory, long tag, long mask) {
    return submit(() -> receive(token, check.memory(address, length, memory), tag, mask));
  }

  @Override
  public int receiveTagged(long token, Buffers parts, long tag, long mask) {
    return submit(() -> receive(token, check.memory(parts), tag, mask));
  }

  @Override
  public int receiveUntagged(long token, long address, long length, Registration memory) {
    return submit(
        () -> {
          check.nativeActiveMessages(false);
          check.that(
              station.untagged.posted.size() < UNTAGGED_RECEIVES,
              "too many untagged receives are pending");
          Memory buffer = check.memory(address, length, memory);
          return post(station.untagged, check.receive(Call.RECEIVE_UNTAGGED, token, buffer));
        });
  }

  @Override
  public @Nullable Probed probe(long tag, long mask) {
    return this.<@Nullable Probed>call(
        () -> {
          check.has(Capability.PROBE);
          check.match(tag, mask);
          Operation message = station.tagged.probe(tag, mask);
          if (message == null) {
            return null;
          }
          probed.put(++lastHandle, message);
          return new Probed(lastHandle, message.tag, message.memory.length());
        });
  }

  @Override
  public int receiveProbed(
      long token, long handle, long address, long length, Registration memory) {
    return submit(
        () -> {
          Operation message = check.known(probed.get(handle), "a probed message was spent twice");
          Operation receive =
              check.receive(Call.RECEIVE_PROBED, token, check.memory(address, length, memory));
          int status = fetch(message, receive);
          if (status != Status.AGAIN) {
            probed.remove(handle);
          }
          return status;
        });
  }

  @Override
  public void cancel(long token) {
    run(
        () -> {
          Operation receive = station.pending.get((int) token);
          if (receive == null || receive.token != token || receive.call != Call.RECEIVE_TAGGED) {
            throw check.breach("what was cancelled is no pending tagged receive");
          }
          if (station.tagged.posted.remove(receive)) {
            station.end(receive, Errors.CANCELLED);
          }
        });
  }

  /** Remote addresses are offsets, as without {@code FI_MR_VIRT_ADDR}. */
  @Override
  public RemoteKey exportKey(Registration memory, long address) {
    return call(
        () -> {
          long key = check.part(address, 0, memory).registration().key;
          return new RemoteKey(
              address - memory.address(), littleEndian(new byte[Long.BYTES]).putLong(key).array());
        });
  }

  @Override
  public long importKey(long handle, byte[] key) {
    return call(
        () -> {
          Peer peer = check.peer(handle);
          if (!station.require(key.length == Long.BYTES, "a malformed key was imported")) {
            throw new FabricException("A key has 8 bytes, not " + key.length + ".");
          }
          peer.keys++;
          keys.put(++lastHandle, new Peer.Key(peer, littleEndian(key).getLong()));
          return lastHandle;
        });
  }

  @Override
  public void releaseKey(long handle) {
    run(
        () -> {
          Peer.Key key = check.known(keys.remove(handle), "a key was released twice");
          key.peer.keys--;
          if (key.users > 0) {
            owedDisconnects.add(key.peer);
          }
        });
  }

  @Override
  public int put(
      long token,
      long peer,
      long address,
      long length,
      Registration memory,
      long remote,
      long key) {
    return submit(
        () -> {
          Memory source = check.memory(address, length, memory);
          return reach(check.outgoing(Call.PUT, token, peer, source), remote, key);
        });
  }

  @Override
  public int get(
      long token,
      long peer,
      long address,
      long length,
      Registration memory,
      long remote,
      long key) {
    return submit(
        () -> {
          Memory target = check.memory(address, length, memory);
          check.writable(target);
          return reach(check.outgoing(Call.GET, token, peer, target), remote, key);
        });
  }

  @Override
  public int atomic(
      long token,
      long peer,
      AtomicKind kind,
      int width,
      boolean fetch,
      long scratch,
      Registration memory,
      long remote,
      long key) {
    return submit(
        () -> {
          check.has(Capability.ATOMIC);
          check.that(width == Integer.BYTES || width == Long.BYTES, "an atomic has a bad width");
          Memory fields = check.memory(scratch, OneSided.SCRATCH_BYTES, memory);
          check.writable(fields);
          Operation operation = check.outgoing(Call.ATOMIC, token, peer, fields);
          operation.atomicKind = kind;
          operation.width = width;
          operation.fetch = fetch;
          return reach(operation, remote, key);
        });
  }

  @Override
  public int flush(long token, long peer) {
    return submit(() -> station.submit(check.outgoing(Call.FLUSH, token, peer, Memory.NONE)));
  }

  @Override
  public String nativeCall(Call call) {
    return "memory_" + call.name().toLowerCase(Locale.ROOT);
  }

  @Override
  public String errorText(int code) {
    return Errors.text(code);
  }

  @Override
  public String describeOperation(long token) {
    return call(
        () -> {
          Operation operation = station.pending.get((int) token);
          if (operation == null || operation.token != token) {
            throw check.breach("an operation that is not pending was queried");
          }
          return operation.ended ? "completion on its way" : "waiting for the peer";
        });
  }

  @Override
  public String describePeer(long peer) {
    return call(() -> wire.transport() + " to " + check.peer(peer).target);
  }

  @Override
  public void close() {
    run(
        () -> {
          station.require(!polling, "the port was closed from its own events");
          for (Operation message : probed.values()) {
            message.origin.end(message, Errors.PEER_LOST);
          }
          station.close();
        });
  }

  private int send(Call call, long token, long peer, Memory memory, long tag) {
    check.match(tag, -1L);
    Operation operation = check.outgoing(call, token, peer, memory);
    operation.tag = tag;
    return station.submit(operation);
  }

  private int receive(long token, Memory memory, long tag, long mask) {
    check.match(tag, mask);
    Operation operation = check.receive(Call.RECEIVE_TAGGED, token, memory);
    operation.tag = tag;
    operation.mask = mask;
    return post(station.tagged, operation);
  }

  private int post(Matcher matcher, Operation receive) {
    int status = station.submit(receive);
    if (status == Status.PENDING && !receive.ended) {
      matcher.post(receive);
    }
    return status;
  }

  /** Receives a message that is out of matching. A receive that fails still spends it. */
  private int fetch(Operation message, Operation receive) {
    int status = station.submit(receive);
    if (status != Status.AGAIN) {
      if (status == Status.PENDING && !receive.ended) {
        Matcher.transfer(message, receive);
      }
      message.origin.end(message, Status.DONE);
    }
    return status;
  }

  private int reach(Operation operation, long remote, long handle) {
    Peer.Key key = check.known(keys.get(handle), "a key was used after its release");
    check.that(key.peer.equals(operation.peer), "a key was used towards another peer");
    operation.key = key;
    operation.remoteOffset = remote;
    return station.submit(operation);
  }

  /** A submit does not throw. */
  private int submit(IntSupplier body) {
    try {
      return call(body::getAsInt);
    } catch (Checks.Breach recorded) {
      return Errors.BREACH;
    }
  }

  private void run(Runnable body) {
    submit(
        () -> {
          body.run();
          return Status.DONE;
        });
  }

  private <T extends @Nullable Object> T call(Supplier<T> body) {
    boolean entered = enter();
    try {
      synchronized (wire) {
        check.that(!station.closed, "the port was used after its close");
        return body.get();
      }
    } finally {
      leave(entered);
    }
  }

  private boolean enter() {
    if (caller.tryLock()) {
      return true;
    }
    synchronized (wire) {
      return station.require(false, "two threads were in the port at once");
    }
  }

  private void leave(boolean entered) {
    if (entered) {
      caller.unlock();
    }
  }

  private static ByteBuffer littleEndian(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
