package io.jfabric.tests.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Endpoint;
import io.jfabric.PeerLostException;
import io.jfabric.RemoteRegion;
import io.jfabric.Worker;
import io.jfabric.internal.format.GrantTicket;
import io.jfabric.internal.format.WorkerAddress;
import io.jfabric.spi.RemoteKey;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.wire.BarePort.Message;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;

/** The far end of one connection by address, played on a {@link BarePort}. */
final class MockPeer implements AutoCloseable {
  static final byte[] NOTHING = {};

  private static final long ID = 0x0123_4567_89ab_cdefL;

  final Worker worker;
  final BarePort bare;
  final Endpoint endpoint;
  final List<PeerLostException> losses = new ArrayList<>();
  final byte[] address;

  /** The numbers by which the worker, and this mock, know the connection. */
  final long workersLink;

  final long ownLink;

  /** The ring's counts of frames. */
  int sent;

  int taken;

  MockPeer(Worker worker) {
    this.worker = worker;
    bare = new BarePort(worker.fabric());
    WorkerAddress real = WorkerAddress.parse(worker.address());
    address = new WorkerAddress(ID, real.dialect(), bare.port.address()).toBytes();
    workersLink = Bytes.linkNumber(real.workerId(), ID, 0);
    ownLink = Bytes.linkNumber(ID, real.workerId(), 0);
    bare.connect(real.nativeAddress());
    endpoint = worker.connect(address).onLost(losses::add);
  }

  /** Introduces itself, and takes the answer. */
  MockPeer greet() {
    send(Bytes.LINK_ID, Bytes.linkHeader(Bytes.INTRODUCE, workersLink, 0), address);
    assertThat(nextMessage().header()).isEqualTo(Bytes.linkHeader(Bytes.INTRODUCED, ownLink, 0));
    return this;
  }

  void sendLink(int type, long value, byte[] payload) {
    send(Bytes.LINK_ID, Bytes.linkHeader(type, workersLink, value), payload);
  }

  void send(int id, byte[] header, byte[] payload) {
    if (bare.hasRing()) {
      bare.sendUntagged(inlineFrame(id, header, payload));
    } else {
      bare.sendActive(id, header, payload);
    }
  }

  /** Offers a part of the bare port's pattern. */
  void offer(int id, byte[] header, long offset, long length) {
    if (bare.hasRing()) {
      bare.sendUntagged(offerFrame(id, header, bare.source(offset), length));
    } else {
      bare.offerActive(id, header, offset, length);
    }
  }

  /** The start of the bare port's pattern, granted to the worker under the number 5. */
  RemoteRegion grant(long length) {
    RemoteKey key = bare.source(0);
    return endpoint.remoteRegion(
        new GrantTicket(
                workersLink, 5, Access.READ_WRITE, false, 0, key.address(), length, key.key())
            .toBytes());
  }

  byte[] inlineFrame(int id, byte[] header, byte[] payload) {
    return head(Bytes.INLINE, id, header.length, 0).add(header).align().add(payload).toArray();
  }

  byte[] offerFrame(int id, byte[] header, RemoteKey where, long length) {
    Bytes frame = head(Bytes.OFFER, id, header.length, where.key().length);
    frame.add(sent, 8).add(length, 8).add(where.address(), 8);
    return frame.add(where.key()).add(header).toArray();
  }

  byte[] notice(int type, long cookie) {
    return head(type, 0, 0, 0).add(cookie, 8).toArray();
  }

  /** The next message as the library delivered it. */
  Message nextRaw() {
    pollUntil(() -> !bare.arrived.isEmpty());
    Message raw = bare.arrived.remove();
    taken += bare.hasRing() && raw.payload()[1] <= Bytes.OFFER ? 1 : 0;
    return raw;
  }

  /** The next active message, whatever carried it. A payload that is offered is declined. */
  Message nextMessage() {
    Message raw = nextRaw();
    if (!bare.hasRing()) {
      return raw;
    }
    byte[] frame = raw.payload();
    if (frame[1] > Bytes.OFFER) {
      return nextMessage();
    }
    ByteBuffer in = Bytes.reading(frame);
    int headerLength = in.getShort(4);
    if (frame[1] == Bytes.OFFER) {
      bare.sendUntagged(notice(Bytes.FETCHED, in.getLong(24)));
      byte[] header = Arrays.copyOfRange(frame, frame.length - headerLength, frame.length);
      return new Message(in.getShort(2), header, NOTHING, true, in.getLong(32));
    }
    byte[] header = Arrays.copyOfRange(frame, Bytes.RING_HEAD, Bytes.RING_HEAD + headerLength);
    byte[] payload =
        Arrays.copyOfRange(frame, (Bytes.RING_HEAD + headerLength + 7) & -8, frame.length);
    return new Message(in.getShort(2), header, payload, false, payload.length);
  }

  void pollUntil(BooleanSupplier condition, Worker... others) {
    Worker[] workers = Arrays.copyOf(others, others.length + 1);
    workers[others.length] = worker;
    Polling.until(
        () -> {
          bare.poll();
          return condition.getAsBoolean();
        },
        workers);
  }

  @Override
  public void close() {
    endpoint.abort();
    bare.close();
  }

  private Bytes head(int type, int id, int headerLength, int keyLength) {
    Bytes head = new Bytes().add(1, 1).add(type, 1).add(id, 2).add(headerLength, 2);
    int number = type <= Bytes.OFFER ? sent++ : sent;
    return head.add(keyLength, 2).add(workersLink, 8).add(number, 4).add(taken, 4);
  }
}
