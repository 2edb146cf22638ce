package io.jfabric.ucx;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Status;
import java.nio.ByteBuffer;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The engine frees granted memory when a sever has completed, and UCX's target checks nothing. */
class SeverTest {
  private static final int BYTES = 1 << 20;

  @ParameterizedTest(name = "{0}, by socket address {1}")
  @CsvSource({"tcp, false", "tcp, true", "shm, false"})
  void nothingOfASeveredPeerTouchesMemory(String kind, boolean bySocket) {
    try (RawPort target = new RawPort(kind, Map.of(), false);
        RawPort writer = new RawPort(kind, Map.of(), false)) {
      long out =
          bySocket
              ? writer.port.connect(target.listen())
              : writer.port.connect(target.port.address());
      RawPort.pollUntil(() -> !bySocket || !target.clients.isEmpty(), target, writer);
      long in = bySocket ? target.clients.get(0) : target.port.connect(writer.port.address());
      long key = writer.port.importKey(out, target.port.exportKey(target.memory, target.at).key());
      ByteBuffer granted = target.domain.host().window(target.at, BYTES);
      writer.domain.host().window(writer.at, BYTES).putLong(0, 1);
      writer.insist(
          t -> writer.port.put(t, out, writer.at, 8, writer.memory, target.at, key), target);
      writer.await(writer.insist(t -> writer.port.flush(t, out), target), target);
      assertThat(granted.getLong(0)).isEqualTo(1);
      long unanswered =
          target.insist(
              t -> target.port.sendMatched(t, in, target.at, 8, target.memory, 1), writer);

      write(writer, out, target.at, key);
      long sever = target.submit(token -> target.port.sever(token, in));
      RawPort.pollUntil(() -> target.ended.containsKey(sever), target);
      assertThat(target.ended.get(sever).status()).isEqualTo(Status.DONE);
      assertThat(target.ended.get(unanswered).status()).isNegative();
      granted.put(0, new byte[BYTES]);
      write(writer, out, target.at, key);
      for (int round = 0; round < 2000; round++) {
        writer.poll();
        target.poll();
      }

      assertThat(granted.mismatch(ByteBuffer.allocate(BYTES))).isEqualTo(-1);
    }
  }

  /** More than the target reads in the polls that a sever takes. */
  private static void write(RawPort writer, long peer, long remote, long key) {
    for (int index = 0; index < 50; index++) {
      writer.submit(t -> writer.port.put(t, peer, writer.at, 8000, writer.memory, remote, key));
      writer.submit(
          t ->
              writer.port.atomic(
                  t, peer, AtomicKind.ADD, 8, true, writer.at, writer.memory, remote + 8192, key));
    }
  }
}
