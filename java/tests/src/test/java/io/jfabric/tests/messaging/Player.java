package io.jfabric.tests.messaging;

import io.jfabric.Endpoint;
import io.jfabric.Match;
import io.jfabric.Request;
import io.jfabric.Worker;
import io.jfabric.internal.format.Fields;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Rail;
import io.jfabric.messaging.internal.wire.Greeting;
import io.jfabric.messaging.internal.wire.MessengerAddress;
import io.jfabric.messaging.internal.wire.Wire;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A plain worker that plays the peer of a messenger. It calls its own lane 42. */
public final class Player {
  private static final HexFormat HEX = HexFormat.of();

  final Messenger messenger;
  private final Worker worker;
  private final List<Greeting> answers = new ArrayList<>();
  private final List<Peer> accepted = new ArrayList<>();
  private @Nullable Endpoint endpoint;
  private long sessions;

  public Player(Messenger messenger, Worker worker) {
    this.messenger = messenger;
    this.worker = worker;
    messenger.onPeer(accepted::add);
    worker.onActiveMessage(
        Wire.GREETING_ID, answer -> answers.add(Greeting.parse(answer.payload().toByteArray())));
  }

  public Peer connect() {
    if (endpoint != null) {
      endpoint.abort();
    }
    answers.clear();
    accepted.clear();
    greet();
    send(0, "");
    until(() -> !accepted.isEmpty());
    return accepted.get(0);
  }

  private void greet() {
    MessengerAddress theirs = MessengerAddress.parse(messenger.address());
    MessengerAddress.Entry rail = theirs.rails().get(0);
    MessengerAddress mine =
        new MessengerAddress(
            ++sessions, 1, theirs.frameBytes(), theirs.window(), 60_000, theirs.rails());
    Endpoint dialled =
        worker.startConnect(new InetSocketAddress(rail.addresses().get(0), rail.port()));
    endpoint = dialled;
    Greeting hello = new Greeting(Greeting.HELLO, 0, 42, 1, theirs.id(), 0, mine);
    dialled.sendActiveMessage(Wire.GREETING_ID, new byte[0], hello.toBytes());
    until(() -> !answers.isEmpty() || !dialled.isOpen());
  }

  /** The number that its frames must carry. */
  public int lane() {
    return answers.get(0).connection();
  }

  /** Sends any bytes as a frame, without polling. */
  public void sendFrame(byte[] frame) {
    Objects.requireNonNull(endpoint).send(frame, Wire.FRAME_TAG);
  }

  void send(int sequence, String records) {
    Fields header =
        new Fields().number(Wire.VERSION, 4).number(lane(), 4).number(sequence, 8).number(0, 8);
    Rail rail = messenger.rails().get(0);
    long frames = rail.stats().messagesReceived();
    Endpoint to = Objects.requireNonNull(endpoint);
    sendFrame(header.raw(HEX.parseHex(records)).toBytes());
    until(() -> rail.stats().messagesReceived() > frames || !to.isOpen());
  }

  /** The next frame that is more than a header. */
  String nextFrame() {
    byte[] frame = new byte[1024];
    Request receive;
    do {
      receive = worker.receive(frame, Match.tag(Wire.FRAME_TAG));
      until(receive::isFinished);
    } while (receive.await().length() == Wire.FRAME_HEADER);
    return HEX.formatHex(frame, 0, (int) receive.length());
  }

  private void until(BooleanSupplier condition) {
    Duo.pollUntil(() -> worker.poll() >= 0 && condition.getAsBoolean(), messenger);
  }
}
