package io.jfabric.tests.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Awaitable;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.TruncatedException;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.TrafficStats;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;

/** Each protocol, at its thresholds. */
class SizeTest {
  private static final long[] SIZES = {
    0, 1, 7, 4095, 4096, 4097, 32_767, 32_768, 32_769, 262_143, 262_144, 262_145, (8 << 20) + 1
  };

  @OnTransports
  void taggedMessagesArriveWholeAroundEveryThreshold(Rig rig) {
    Duo duo = Duo.of(rig);
    for (long size : SIZES) {
      try (Region message = Duo.pattern(duo.a(), size, size);
          Region buffer = Duo.zeros(duo.b(), size + 8)) {
        Operation receive = duo.toA().receive(buffer, size);
        duo.await(duo.toB().send(message, size));

        assertThat(duo.await(receive).length()).isEqualTo(size);
        Pattern.assertHolds(buffer.slice(0, size), size);
        assertThat(buffer.getLong(size)).isZero();
      }
    }
  }

  @OnTransports(once = true)
  void mappedFileArrivesInARegisteredBufferOverTwoRails(Rig rig) throws IOException {
    Duo duo = Duo.of(rig, 2);
    int size = 1 << 20;
    Path file = Files.write(rig.newFolder().resolve("file"), Pattern.bytes(size, 4));
    ByteBuffer buffer = ByteBuffer.allocateDirect(size);

    Awaitable receive = duo.toA().receive(duo.b().register(buffer), 1);
    assertThat(receive.state()).isEqualTo(Request.State.PENDING);
    duo.await(duo.toB().send(duo.a().map(file, Access.READ), 1));
    duo.until(receive::isFinished);

    assertThat(receive.state()).isEqualTo(Request.State.DONE);
    assertThat(buffer).isEqualTo(ByteBuffer.wrap(Pattern.bytes(size, 4)));
    Pattern.assertHolds(duo.a().map(file, Access.READ, 9, 100), 4, 9);
  }

  @OnTransports
  void handlersSeeMessagesOfAllSizesInTheOrderOfTheCalls(Rig rig) {
    Duo duo = Duo.of(rig, 2);
    List<Long> seen = new ArrayList<>();
    duo.b()
        .onMessage(
            3,
            message -> {
              Pattern.assertHolds(message.payload(), message.length());
              seen.add(message.length());
            });
    List<Long> sent = new ArrayList<>(LongStream.of(SIZES).boxed().toList());
    Collections.shuffle(sent, new Random(1));

    sent.forEach(size -> duo.toB().sendMessage(3, Duo.pattern(duo.a(), size, size)));
    duo.await(duo.toB().flush());

    assertThat(seen).isEqualTo(sent);
  }

  @OnTransports(once = true)
  void theSizeChoosesTheProtocol(Rig rig) {
    Duo duo = Duo.of(rig);
    duo.b().onMessage(1, message -> {});
    List<String> used = new ArrayList<>();
    for (int size : new int[] {4096, 4097, 262_143, 262_144}) {
      TrafficStats before = duo.toB().stats();
      duo.toB().sendMessage(1, new byte[size]);
      duo.await(duo.toB().flush());
      TrafficStats after = duo.toB().stats();
      used.add(
          (after.fragments() - before.fragments())
              + " fragments"
              + (after.pieces() > before.pieces() ? ", pieces" : ""));
    }

    assertThat(used)
        .containsExactly("0 fragments", "1 fragments", "8 fragments", "0 fragments, pieces");
  }

  @OnTransports
  void tooLongAMessageFailsOnlyItsReceive(Rig rig) {
    Duo duo = Duo.of(rig);
    Region buffer = Duo.zeros(duo.b(), 64);
    for (int size : new int[] {17, 70_000, 1 << 20}) {
      Operation receive = duo.toA().receive(buffer.slice(0, 16), 1);
      duo.await(duo.toB().sendMatched(Duo.pattern(duo.a(), size, 1), 1));

      assertThat(duo.finish(receive).failure()).isInstanceOf(TruncatedException.class);
      Pattern.assertAll(buffer, (byte) 0);
    }
    duo.toB().send(Duo.pattern(duo.a(), 64, 2), 1);
    duo.await(duo.toA().receive(buffer, 1));
    Pattern.assertHolds(buffer, 2);
  }
}
