package io.jfabric.ofi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.FabricException;
import io.jfabric.MemoryType;
import io.jfabric.ofi.Bench.Buffer;
import io.jfabric.ofi.Bench.Side;
import io.jfabric.spi.AtomicKind;
import io.jfabric.spi.RemoteKey;
import io.jfabric.spi.Status;
import org.junit.jupiter.api.Test;

class OneSidedTest {
  private static final int OFFSET = 24;

  @OnProviders
  void aPutIsAtTheTargetWhenItCompletesAndAGetBringsItBack(String provider) {
    try (Bench bench = new Bench(provider)) {
      // This memory is older than the ports, and all other memory is younger.
      Buffer window = bench.zeros(OFFSET + (3 << 20));
      Side side = bench.newSide();
      Side target = bench.newSide();
      long peer = side.connect(target);
      RemoteKey remote = target.port.exportKey(window.memory(), window.address() + OFFSET);
      long key = side.port.importKey(peer, remote.key());
      for (int size : new int[] {0, 1, 4096, 4097, 3 << 20}) {
        Buffer from = bench.noise(size);
        Buffer back = bench.zeros(size);
        long at = remote.address();
        side.done(
            side.submit(t -> side.port.put(t, peer, from.address(), size, from.memory(), at, key)));
        assertThat(window.bytes().slice(OFFSET, size)).isEqualTo(from.bytes());
        side.done(
            side.submit(t -> side.port.get(t, peer, back.address(), size, back.memory(), at, key)));
        assertThat(back.bytes()).isEqualTo(from.bytes());
      }
    }
  }

  @OnProviders
  void aPutIsNotDoneBeforeASoftwareTargetPolls(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      Side target = bench.newSide();
      long peer = side.connect(target);
      Buffer window = bench.zeros(8);
      Buffer from = bench.noise(8);
      side.done(side.send(peer, from, 0));
      RemoteKey remote = target.port.exportKey(window.memory(), window.address());
      long key = side.port.importKey(peer, remote.key());
      long put =
          side.submit(
              t -> side.port.put(t, peer, from.address(), 8, from.memory(), remote.address(), key));
      for (int round = 0; round < 1000; round++) {
        side.port.poll(side);
      }
      assertThat(!side.hasCompleted(put) || window.bytes().equals(from.bytes())).isTrue();
      side.done(put);
    }
  }

  @OnProviders
  void everyAtomicGivesTheOldValueAndTouchesOnlyItsWidth(String provider) {
    try (Bench bench = new Bench(provider)) {
      Side side = bench.newSide();
      Side target = bench.newSide();
      long peer = side.connect(target);
      Buffer cell = bench.zeros(8);
      Buffer scratch = bench.zeros(24);
      RemoteKey remote = target.port.exportKey(cell.memory(), cell.address());
      long key = side.port.importKey(peer, remote.key());
      long[] expected = {22, 8, 14, 6, 10, 10};
      for (AtomicKind kind : AtomicKind.values()) {
        for (int width : new int[] {4, 8}) {
          cell.bytes().putLong(0, -1);
          store(cell, 0, width, 12);
          store(scratch, 0, width, 10);
          store(scratch, 8, width, 12);
          store(scratch, 16, width, 0);
          long at = remote.address();
          side.done(
              side.submit(
                  t ->
                      side.port.atomic(
                          t,
                          peer,
                          kind,
                          width,
                          true,
                          scratch.address(),
                          scratch.memory(),
                          at,
                          key)));
          assertThat(load(cell, 0, width)).as("%s", kind).isEqualTo(expected[kind.ordinal()]);
          assertThat(load(scratch, 16, width)).isEqualTo(12);
          assertThat(cell.bytes().getInt(4) == -1).isEqualTo(width == 4);
        }
      }
      assertThat(side.port.flush(side.newToken(), peer)).isEqualTo(Status.DONE);
    }
  }

  @Test
  void aKeyOfTheWrongLengthAndDeviceMemoryAreRefusedWithTheCure() {
    try (Bench bench = new Bench("tcp", "lo")) {
      Side side = bench.newSide();
      long self = side.connect(side);
      assertThatThrownBy(() -> side.port.importKey(self, new byte[4]))
          .isInstanceOf(FabricException.class)
          .hasMessageContaining("fi_mr_key");
      assertThatThrownBy(() -> bench.domain.register(4096, 4096, true, MemoryType.CUDA))
          .isInstanceOf(UnsupportedOperationException.class)
          .hasMessageContainingAll("CUDA", "ofi:verbs");
    }
  }

  private static void store(Buffer buffer, int at, int width, int value) {
    if (width == Integer.BYTES) {
      buffer.bytes().putInt(at, value);
    } else {
      buffer.bytes().putLong(at, value);
    }
  }

  private static long load(Buffer buffer, int at, int width) {
    return width == Integer.BYTES ? buffer.bytes().getInt(at) : buffer.bytes().getLong(at);
  }
}
