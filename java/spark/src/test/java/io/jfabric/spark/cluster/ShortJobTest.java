package io.jfabric.spark.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ShortJobTest {
  @Test
  void blocksOfEverySizeCrossTheFabricUnderSparksSecret() throws Exception {
    Job job = new Job(4, List.of(1L, 0L, 3_000L, 100_000L, 2_500_000L, 9_000_000L));
    try (Cluster cluster =
        new Cluster(
            2,
            "spark.authenticate=true",
            "spark.authenticate.secret=not a real secret",
            "spark.network.maxRemoteBlockSizeFetchToMem=8m")) {
      assertThat(Job.checksum(job.shuffled(cluster.spark))).isEqualTo(job.expected());

      cluster.assertAllCrossedTheFabric();
      String transport = System.getProperty("jfabric.test.transport", "ucx:shm");
      assertThat(cluster.readings.of("0", "transport")).contains(transport);
      assertThat(cluster.readings.sum("bytesFetchedOver." + transport.replace(':', '_')))
          .isEqualTo(cluster.remoteBytes.sum());
      assertThat(cluster.remoteBytesToDisk.sum())
          .isPositive()
          .isLessThan(cluster.remoteBytes.sum());
    }
  }
}
