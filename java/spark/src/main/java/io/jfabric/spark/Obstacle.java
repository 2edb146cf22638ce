package io.jfabric.spark;

/** Why blocks go to Spark's own client. */
final class Obstacle extends Exception {
  private static final long serialVersionUID = 1;

  /** Each kind is logged once. */
  enum Kind {
    NO_FABRIC("this executor has no fabric"),
    PEER_WITHOUT_FABRIC("the executor that has them has no fabric"),
    PEER_GONE("the executor that wrote them has ended"),
    MERGED("they were merged by the external shuffle service"),
    NO_MEMORY(
        "this executor has no memory for them; raise spark.executor.memoryOverhead, or spark.jfabric.pool.limit if that is set"),
    REFUSED("the executor that has them could not send them"),
    FAILURE("a fetch over the fabric failed"),
    SPARK_VERSION("the plugin does not fit this version of Spark");

    private final String text;

    Kind(String text) {
      this.text = text;
    }
  }

  final Kind kind;

  Obstacle(Kind kind, String detail) {
    super(kind.text + ": " + detail, null, false, false);
    this.kind = kind;
  }
}
