package io.jfabric.spark.suite;

import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** An ordinary Spark application, which knows nothing of jfabric. */
public final class WordCount {
  private WordCount() {}

  public static void main(String[] arguments) {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("count"))) {
      Map<String, Integer> counts =
          spark
              .parallelize(IntStream.range(0, 100_000).boxed().toList(), 8)
              .mapToPair(number -> new Tuple2<>("word" + number % 1000, 1))
              .reduceByKey(Integer::sum)
              .collectAsMap();
      int all = counts.values().stream().mapToInt(count -> count).sum();
      System.out.println(counts.size() + " words, " + all + " in all");
    }
  }
}
