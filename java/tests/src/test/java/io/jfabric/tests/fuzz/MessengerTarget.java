package io.jfabric.tests.fuzz;

import io.jfabric.Access;
import io.jfabric.Atomic;
import io.jfabric.Region;
import io.jfabric.Worker;
import io.jfabric.internal.format.Fields;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Window;
import io.jfabric.messaging.internal.wire.Wire;
import io.jfabric.tests.harness.Suite;
import io.jfabric.tests.messaging.Duo;
import io.jfabric.tests.messaging.Player;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Frames of docs/contributing/messenger-formats.md, to a messenger that has one of each operation
 * pending.
 */
final class MessengerTarget extends NetworkTarget {
  private static final String LANE = "LANE";
  private static final String WINDOW = "A WINDOW";
  private static final byte[] NONE = {};
  private static final byte[] THREE = {1, 2, 3};

  @Override
  public List<byte[]> samples() {
    long window = Inputs.word(WINDOW);
    long lane = Inputs.word(LANE) | 1L << 32;
    return List.of(
        frames(
            brief(1, 7),
            record(2, 0, 7, THREE, 1, 3, 0, 0),
            record(2, Wire.WANTS_REPLY, 7, THREE, 2, 6, 0, 0),
            brief(12, 0),
            record(2, Wire.ANNOUNCED, 7, NONE, 3, 5000, 0, 0),
            brief(1, 7),
            record(15, 0, 0, NONE, 3, 0, 0, 0)),
        frames(
            record(3, Wire.WANTS_DONE, 0, THREE, 1, 3, 9, 0),
            record(3, Wire.ANNOUNCED, 0, NONE, 2, 40, 9, 0),
            record(5, 0, 0, THREE, 3, 3, 0, 0),
            record(5, Wire.ANNOUNCED, 0, NONE, 4, 5000, 0, 0),
            record(6, 0, 0, NONE, 5, 0, 0, 0)),
        frames(
            record(7, Wire.WANTS_DONE, 0, THREE, 1, 3, window, 61),
            record(8, Wire.WANTS_REPLY, 0, NONE, 2, 3, window, 61),
            record(9, Wire.WANTS_DONE, 5, new byte[16], 3, 16, window, 56),
            record(10, Wire.WANTS_DONE, 0, NONE, 4, 0, 0, 0),
            record(7, Wire.ANNOUNCED, 0, NONE, 5, 64, window, 0)),
        frames(
            record(4, 0, 0, THREE, 1, 3, 1, 0),
            record(13, 0, 0, new byte[8], 3, 100, 0, lane),
            record(14, 0, 0, NONE, 4, 0, 42, 0),
            record(14, 0, 2, NONE, 5, 0, 0, 0),
            record(4, Wire.ANNOUNCED, 0, NONE, 2, 64, 2, 0)));
  }

  @Override
  boolean play(byte[] input) {
    try (Messenger messenger = Messenger.over(List.of(fabric));
        Worker worker = mocks.newWorker();
        Region large = fabric.allocate(1 << 20)) {
      Player player = new Player(messenger, worker);
      Peer peer = player.connect();
      messenger.onMessage(
          7,
          message -> {
            if (message.expectsReply()) {
              message.reply(message.payload());
            }
          });
      Window window = messenger.expose(guarded(), Access.READ_WRITE);
      // The first five get the ids from 1 up.
      List<Operation> pending =
          List.of(
              peer.request(7, guarded(), guarded(), Suite.patience()),
              peer.get(guarded(), 1, 0),
              peer.send(large, 1),
              peer.atomicLong(Atomic.FETCH_ADD, 1, 0, 1),
              peer.put(guarded(), 1, 0),
              peer.receive(guarded(), 9),
              peer.receive(guarded(), 9),
              peer.stream().receiveAll(guarded()));

      for (byte[] frame : Inputs.split(input)) {
        player.sendFrame(
            Inputs.fillIn(Inputs.fillIn(frame, LANE, player.lane()), WINDOW, window.key()));
        settle(() -> messenger.poll() + worker.poll());
      }

      boolean survived = peer.isOpen();
      peer.abort();
      Operation revoked = window.revoke();
      Duo.pollUntil(
          () ->
              worker.poll() >= 0
                  && revoked.isFinished()
                  && pending.stream().allMatch(Operation::isFinished),
          messenger);
      return survived;
    }
  }

  private static byte[] frames(byte[]... records) {
    byte[][] frames = new byte[records.length][];
    for (int sequence = 0; sequence < frames.length; sequence++) {
      Fields header = new Fields().number(Wire.VERSION, 4).number(Inputs.word(LANE), 4);
      frames[sequence] = header.number(sequence, 8).number(0, 8).raw(records[sequence]).toBytes();
    }
    return Inputs.join(frames);
  }

  private static byte[] brief(int kind, int type) {
    return record(kind, 0, type, THREE);
  }

  private static byte[] record(int kind, int flags, int type, byte[] inline, long... fields) {
    Fields out =
        new Fields().number(kind, 1).number(flags, 1).number(type, 2).number(inline.length, 4);
    LongStream.of(fields).forEach(field -> out.number(field, 8));
    return out.raw(Arrays.copyOf(inline, Wire.padded(inline.length))).toBytes();
  }
}
