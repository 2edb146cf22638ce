package io.jfabric.tests.contract.rma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.TransferList;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

class ListBuilderTest {
  @OnTransports(once = true)
  void neighboursOnBothSidesMergeInWhateverOrderTheyWereAdded(Rig rig) {
    Region memory = Pattern.fill(rig.newFabric().allocate(100), 1);

    TransferList list =
        TransferList.builder()
            .add(memory.slice(20, 10), 1020)
            .add(memory.slice(30, 10), 2000) // A local neighbour only.
            .add(memory.slice(0, 10), 1000)
            .add(memory.slice(60, 10), 2010) // A remote neighbour only.
            .add(memory.slice(90, 0), 5000)
            .add(memory.slice(10, 10), 1010)
            .build();

    assertThat(rangesOf(list)).containsExactly("30 at 1000", "10 at 2000", "10 at 2010");
    Pattern.assertHolds(list.local(0), 1);
    Pattern.assertHolds(list.local(2), 1, 60);
    assertThat(list.length()).isEqualTo(50);
    assertThat(list.remoteEnd()).isEqualTo(2020);
    assertThat(list.overlapsLocally()).isFalse();
    assertThat(list.overlapsRemotely()).isFalse();
  }

  @OnTransports(once = true)
  void adjacentMemoryOfTwoRegionsStaysApart(Rig rig) {
    Fabric fabric = rig.newFabric();
    ByteBuffer bytes = ByteBuffer.allocateDirect(20);

    TransferList list =
        TransferList.builder()
            .add(fabric.register(bytes.slice(0, 10)), 0)
            .add(fabric.register(bytes.slice(10, 10)), 10)
            .build();

    assertThat(rangesOf(list)).containsExactly("10 at 0", "10 at 10");
  }

  @OnTransports(once = true)
  void overlapIsFoundOnEachSideAndKeepsNoNeighboursApart(Rig rig) {
    Region memory = rig.newFabric().allocate(100);

    TransferList remote =
        TransferList.builder()
            .add(memory.slice(0, 10), 0)
            .add(memory.slice(50, 2), 5)
            .add(memory.slice(10, 10), 10)
            .build();
    TransferList local =
        TransferList.builder().add(memory.slice(0, 50), 0).add(memory.slice(49, 1), 70).build();

    assertThat(rangesOf(remote)).containsExactly("20 at 0", "2 at 5");
    assertThat(remote.remoteEnd()).isEqualTo(20);
    assertThat(remote.overlapsRemotely()).isTrue();
    assertThat(remote.overlapsLocally()).isFalse();
    assertThat(local.overlapsRemotely()).isFalse();
    assertThat(local.overlapsLocally()).isTrue();
  }

  @OnTransports(once = true)
  void limitCountsRangesAfterMerging(Rig rig) {
    Region memory = rig.newFabric().allocate(TransferList.MAX_SIZE + 1);
    TransferList.Builder together = TransferList.builder();
    TransferList.Builder apart = TransferList.builder();
    for (int at = 0; at < TransferList.MAX_SIZE; at++) {
      together.add(memory.slice(at, 1), at);
      apart.add(memory.slice(at, 1), 2L * at);
    }
    TransferList longest = apart.build();

    together.add(memory.slice(TransferList.MAX_SIZE, 1), TransferList.MAX_SIZE);
    apart.add(memory.slice(TransferList.MAX_SIZE, 1), 1 << 20);

    assertThat(together.build().size()).isOne();
    assertThat(longest.size()).isEqualTo(TransferList.MAX_SIZE);
    assertThatThrownBy(apart::build)
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("65536", "65537");
  }

  @OnTransports(once = true)
  void badRangeIsRefusedWhenItIsAdded(Rig rig) {
    Region memory = rig.newFabric().allocate(8);
    TransferList.Builder builder = TransferList.builder();

    for (long offset : new long[] {-1, Long.MAX_VALUE - 7}) {
      assertThatThrownBy(() -> builder.add(memory, offset))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContaining("offset " + offset);
    }
    memory.close();
    assertThatThrownBy(() -> builder.add(memory, 0)).isInstanceOf(IllegalStateException.class);
    assertThat(builder.build().size()).isZero();
  }

  private static List<String> rangesOf(TransferList list) {
    return IntStream.range(0, list.size())
        .mapToObj(index -> list.local(index).length() + " at " + list.remoteOffset(index))
        .toList();
  }
}
