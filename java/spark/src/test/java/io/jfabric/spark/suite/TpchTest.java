package io.jfabric.spark.suite;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.spark.cluster.Cluster;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** TPC-H's queries, as Spark's own tests have them, on stock Spark and with the plugin. */
class TpchTest {
  private static final double SCALE = 0.01;
  private static final int QUERIES = 22;

  /** Files for each table, so that both executors have maps. */
  private static final int PARTS = 2;

  @TempDir private Path folder;

  @Test
  void everyQueryGivesStockSparksRows() throws Exception {
    writeTables();
    List<List<Row>> stock = new ArrayList<>();
    try (SparkSession sql =
        SparkSession.builder()
            .master("local[1]")
            .config("spark.ui.enabled", false)
            .config("spark.sql.shuffle.partitions", 1)
            .getOrCreate()) {
      readTables(sql);
      for (int query = 1; query <= QUERIES; query++) {
        stock.add(run(sql, query));
      }
    }
    try (Cluster cluster =
        new Cluster(
            2, "spark.sql.shuffle.partitions=8", "spark.sql.autoBroadcastJoinThreshold=-1")) {
      SparkSession sql = SparkSession.builder().getOrCreate();
      readTables(sql);
      for (int query = 1; query <= QUERIES; query++) {

        assertThat(run(sql, query)).as("query %s", query).isEqualTo(stock.get(query - 1));

        assertThat(stock.get(query - 1)).as("query %s", query).isNotEmpty();
      }
      cluster.assertAllCrossedTheFabric();
      assertThat(cluster.remoteBytes.sum()).isGreaterThan(QUERIES * 100_000L);
    }
  }

  private static List<Row> run(SparkSession sql, int query) throws IOException {
    // That jar also has data sources for Spark's tests, so it stays off the class path.
    try (FileSystem jar =
        FileSystems.newFileSystem(Path.of(System.getProperty("jfabric.test.queries")))) {
      return sql.sql(Files.readString(jar.getPath("tpch/q" + query + ".sql"))).collectAsList();
    }
  }

  private void writeTables() throws IOException {
    for (TpchTable<?> table : TpchTable.getTables()) {
      Path files = Files.createDirectory(folder.resolve(table.getTableName()));
      for (int part = 1; part <= PARTS; part++) {
        try (Writer out = Files.newBufferedWriter(files.resolve(part + ".csv"))) {
          for (TpchEntity row : table.createGenerator(SCALE, part, PARTS)) {
            out.write(row.toLine().replaceFirst("\\|$", "\n"));
          }
        }
      }
    }
  }

  private void readTables(SparkSession sql) {
    sql.conf().set("spark.sql.files.minPartitionNum", PARTS);
    for (TpchTable<?> table : TpchTable.getTables()) {
      String schema =
          table.getColumns().stream()
              .map(
                  column ->
                      column.getColumnName()
                          + switch (column.getType().getBase()) {
                            case IDENTIFIER, INTEGER -> " bigint";
                            case DATE -> " date";
                            // Sums of these are exact in any order.
                            case DOUBLE -> " decimal(12, 2)";
                            case VARCHAR -> " string";
                          })
              .collect(Collectors.joining(", "));
      sql.read()
          .schema(schema)
          .option("sep", "|")
          .option("mode", "FAILFAST")
          .csv(folder.resolve(table.getTableName()).toString())
          .createOrReplaceTempView(table.getTableName());
    }
  }
}
