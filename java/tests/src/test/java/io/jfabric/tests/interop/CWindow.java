package io.jfabric.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Endpoint;
import io.jfabric.RemoteRegion;
import io.jfabric.Slice;
import io.jfabric.TransferList;
import io.jfabric.tests.harness.Ranges;
import io.jfabric.tests.harness.Suite;
import java.util.Arrays;

/** The memory that each of the C programs exposes. */
final class CWindow {
  private CWindow() {}

  /** Reads it whole and by a list, into local memory of its size. Returns its content. */
  static byte[] assertReadable(Endpoint peer, RemoteRegion window, Slice local) {
    byte[] expected = new byte[(int) window.length()];
    for (int index = 0; index < expected.length; index++) {
      expected[index] = (byte) (index % 251);
    }
    peer.get(local, window, 0).await(Suite.patience());
    assertThat(local.toByteArray()).isEqualTo(expected);

    // A list is plain gets to a peer that is not jfabric.
    Ranges ranges = Ranges.of(20, 100);
    TransferList list = ranges.over(local.slice(0, ranges.span()));
    peer.get(list, window).await(Suite.patience());
    for (int index = 0; index < list.size(); index++) {
      int from = (int) list.remoteOffset(index);
      assertThat(list.local(index).toByteArray())
          .isEqualTo(Arrays.copyOfRange(expected, from, from + 100));
    }
    return expected;
  }
}
