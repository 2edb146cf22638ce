package io.jfabric.ucx;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.Port;
import io.jfabric.spi.Status;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The engine loads and stores at a key's local address, and UCX checks no bounds for it. */
class MappedKeyTest {
  private static final int BYTES = RawPort.BYTES;

  @Test
  void onlyBytesInsideTheSegmentHaveALocalAddress() {
    try (RawPort target = new RawPort("shm", Map.of(), true);
        RawPort holder = new RawPort("shm", Map.of(), false)) {
      long key = importKey(holder, connect(holder, target), target);
      long local = holder.port.localAddress(key, target.at, BYTES);

      assertThat(local).isNotZero();
      assertThat(holder.port.localAddress(key, target.at + 8, 8)).isEqualTo(local + 8);
      assertThat(holder.port.localAddress(key, target.at - 1, 8)).isZero();
      assertThat(holder.port.localAddress(key, target.at + 4L * BYTES, 8)).isZero();
      assertThat(holder.port.localAddress(key, target.at, 4L * BYTES)).isZero();
      assertThat(holder.port.localAddress(key, target.at + 8, Long.MAX_VALUE)).isZero();
      assertThat(holder.port.localAddress(key, target.at + 8, -1)).isZero();
    }
  }

  @Test
  void operationOutsideTheSegmentIsDenied() {
    try (RawPort target = new RawPort("shm", Map.of(), true);
        RawPort holder = new RawPort("shm", Map.of(), false)) {
      long peer = connect(holder, target);
      long key = importKey(holder, peer, target);
      long beyond = target.at + 4L * BYTES;
      Port port = holder.port;

      int[] statuses = {
        port.put(1, peer, holder.at, 8, holder.memory, beyond, key),
        port.get(2, peer, holder.at, 8, holder.memory, target.at - 4, key),
        port.atomic(3, peer, AtomicKind.ADD, 8, true, holder.at, holder.memory, beyond, key)
      };

      for (int status : statuses) {
        assertThat(Status.kind(status)).isEqualTo(Status.ACCESS_DENIED);
      }
    }
  }

  @Test
  void mappingOutlivesTheOwnersMemory() {
    try (RawPort holder = new RawPort("shm", Map.of(), false)) {
      long local;
      try (RawPort target = new RawPort("shm", Map.of(), true)) {
        target.domain.host().window(target.at, BYTES).putLong(BYTES - 8, 42);
        long key = importKey(holder, connect(holder, target), target);
        local = holder.port.localAddress(key, target.at, BYTES);
      }

      assertThat(local).isNotZero();
      assertThat(holder.domain.host().window(local, BYTES).getLong(BYTES - 8)).isEqualTo(42);
    }
  }

  @Test
  void getFromASegmentNeedsNoPollOfItsOwner() {
    try (RawPort target = new RawPort("shm", Map.of(), true);
        RawPort holder = new RawPort("shm", Map.of(), false)) {
      long peer = connect(holder, target);
      long key = importKey(holder, peer, target);
      target.domain.host().window(target.at, BYTES).putLong(BYTES - 8, 42);

      int status = holder.port.get(1, peer, holder.at, BYTES, holder.memory, target.at, key);

      assertThat(status).isEqualTo(Status.DONE);
      assertThat(holder.domain.host().window(holder.at, BYTES).getLong(BYTES - 8)).isEqualTo(42);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void privateMemoryHasNoLocalAddress(String kind) {
    try (RawPort target = new RawPort(kind, Map.of(), false);
        RawPort holder = new RawPort(kind, Map.of(), false)) {
      long key = importKey(holder, connect(holder, target), target);

      assertThat(holder.port.localAddress(key, target.at, 8)).isZero();
    }
  }

  private static long connect(RawPort holder, RawPort target) {
    long peer = holder.port.connect(target.port.address());
    holder.await(holder.insist(token -> holder.port.flush(token, peer), target), target);
    return peer;
  }

  private static long importKey(RawPort holder, long peer, RawPort target) {
    return holder.port.importKey(peer, target.port.exportKey(target.memory, target.at).key());
  }
}
