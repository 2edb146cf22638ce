package io.jfabric.spark.suite;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.spark.cluster.Readings;
import java.io.IOException;
import java.util.concurrent.atomic.LongAdder;
import org.apache.spark.ShuffleSuite;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.Test;
import org.scalatest.tools.Runner;

/** Spark's own ShuffleSuite, with the plugin. */
public class SparksSuiteTest {
  private static final LongAdder REMOTE_BYTES = new LongAdder();
  private static Readings readings;

  public static final class WithThePlugin extends ShuffleSuite {
    public WithThePlugin() throws IOException {
      System.setProperty("spark.test.home", System.getenv("SPARK_HOME"));
      readings = Readings.attach(conf().set("spark.extraListeners", Counts.class.getName()));
    }
  }

  public static final class Counts extends SparkListener {
    @Override
    public void onTaskEnd(SparkListenerTaskEnd end) {
      if (end.taskMetrics() != null) {
        REMOTE_BYTES.add(end.taskMetrics().shuffleReadMetrics().remoteBytesRead());
      }
    }
  }

  @Test
  void passesWithEveryRemoteByteOnTheFabric() {
    assertThat(Runner.run(new String[] {"-oWD", "-s", WithThePlugin.class.getName()})).isTrue();

    assertThat(REMOTE_BYTES.sum()).isPositive();
    assertThat(readings.sum("bytesFetched")).isGreaterThanOrEqualTo(REMOTE_BYTES.sum());
    assertThat(readings.sum("fallbacks")).as("%s", readings.all()).isZero();
  }
}
