package io.jfabric.spark.suite;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.spark.cluster.Cluster;
import java.util.stream.LongStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

class AdaptiveTest {
  private static final int ROWS = 200_000;
  private static final int KEYS = 1000;
  private static final int PARTITIONS = 200;

  @Test
  void skewedAndCoalescedPartitionsAreFetchedInBatches() throws Exception {
    try (Cluster cluster =
        new Cluster(
            2,
            "spark.sql.shuffle.partitions=" + PARTITIONS,
            "spark.sql.autoBroadcastJoinThreshold=-1",
            "spark.sql.adaptive.advisoryPartitionSizeInBytes=100k",
            "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=100k")) {
      SparkSession sql = SparkSession.builder().getOrCreate();
      String query =
          """
          select count(*), sum(a.id * b.id)
          from (select id, if(id %% 2 = 0, 7, id %% %d) k from range(0, %d, 1, 6)) a
          join range(0, %d, 1, 2) b on a.k = b.id
          """;
      Dataset<Row> joined = sql.sql(query.formatted(KEYS, ROWS, KEYS));

      Row result = joined.collectAsList().get(0);

      assertThat(result.getLong(0)).isEqualTo(ROWS);
      assertThat(result.getLong(1))
          .isEqualTo(LongStream.range(0, ROWS).map(id -> id * (id % 2 == 0 ? 7 : id % KEYS)).sum());
      assertThat(joined.queryExecution().executedPlan().toString())
          .contains("AQEShuffleRead coalesced and skewed");
      cluster.assertAllCrossedTheFabric();
      // One by one, the blocks of a single remote map would be more.
      assertThat(cluster.readings.sum("blocksFetched")).isLessThan(PARTITIONS / 2);
    }
  }
}
