package io.jfabric.collectives.internal.join;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.collectives.GroupException;
import io.jfabric.internal.text.PortRange;
import io.jfabric.messaging.internal.local.ProcessLocation;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RendezvousTest {
  private static final String THIS_RELEASE = "4a464d4102";
  private static final String ANOTHER_RELEASE = "4a464d4101";
  private static final String MIXED = "Rank 1 and rank 0 run different versions of jfabric";

  @TempDir Path folder;

  @Test
  void rank0TellsEveryRankThatOneRunsAnotherRelease() {
    FutureTask<RankTable> other = start(1, ANOTHER_RELEASE);
    FutureTask<RankTable> same = start(2, THIS_RELEASE);

    assertThatThrownBy(() -> meet(0, THIS_RELEASE))
        .hasMessageContaining(MIXED)
        .isInstanceOfSatisfying(
            GroupException.class, failure -> assertThat(failure.ranks()).containsExactly(1));
    assertThatThrownBy(other::get).cause().hasMessageContaining(MIXED);
    assertThatThrownBy(same::get).cause().hasMessageContaining(MIXED);
  }

  private FutureTask<RankTable> start(int rank, String address) {
    FutureTask<RankTable> meeting = new FutureTask<>(() -> meet(rank, address));
    new Thread(meeting).start();
    return meeting;
  }

  private RankTable meet(int rank, String address) {
    return Rendezvous.meet(
        new JoinSpec(rank, 3, "file:" + folder.resolve("port")),
        RankTable.entry(ProcessLocation.HERE, "", "", HexFormat.of().parseHex(address)),
        Duration.ofMinutes(1),
        PortRange.ANY);
  }
}
