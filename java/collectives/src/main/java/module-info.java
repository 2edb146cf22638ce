/** Process groups, and their collectives. */
module io.jfabric.collectives {
  requires transitive io.jfabric.zerocopy;
  requires static org.jspecify;

  exports io.jfabric.collectives;

  provides io.jfabric.Option.Source with
      io.jfabric.collectives.internal.engine.OptionSource;
}
