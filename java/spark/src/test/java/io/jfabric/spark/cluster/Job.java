package io.jfabric.spark.cluster;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/**
 * A shuffle of seeded random bytes, whose result is known without Spark.
 *
 * @param blockBytes for each partition, what each map writes for it
 */
public record Job(int maps, List<Long> blockBytes) implements Serializable {
  private static final int RECORD = 32 << 10;

  public JavaPairRDD<Integer, byte[]> shuffled(JavaSparkContext spark) {
    return spark
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMapToPair(this::records)
        .partitionBy(new HashPartitioner(blockBytes.size()));
  }

  /** Runs the shuffle, or only its read if the map outputs are there. */
  public static long checksum(JavaPairRDD<Integer, byte[]> shuffled) {
    return shuffled.map(Job::checksumOf).fold(0L, Long::sum);
  }

  public long expected() {
    long sum = 0;
    for (int map = 0; map < maps; map++) {
      for (Iterator<Tuple2<Integer, byte[]>> each = records(map); each.hasNext(); ) {
        sum += checksumOf(each.next());
      }
    }
    return sum;
  }

  static long checksumOf(Tuple2<Integer, byte[]> record) {
    CRC32C crc = new CRC32C();
    crc.update(record._2());
    return crc.getValue() * (record._1() + 1);
  }

  private Iterator<Tuple2<Integer, byte[]>> records(int map) {
    SplittableRandom random = new SplittableRandom(map);
    // The lengths alone are listed first: a flattened stream would hold a whole block.
    List<Tuple2<Integer, Integer>> lengths =
        IntStream.range(0, blockBytes.size())
            .boxed()
            .flatMap(
                partition ->
                    LongStream.iterate(blockBytes.get(partition), n -> n > 0, n -> n - RECORD)
                        .mapToObj(left -> new Tuple2<>(partition, (int) Math.min(left, RECORD))))
            .toList();
    return lengths.stream()
        .map(
            each -> {
              byte[] value = new byte[each._2()];
              random.nextBytes(value);
              return new Tuple2<>(each._1(), value);
            })
        .iterator();
  }
}
