/** Messages of any size over every rail to a peer, which survive the loss of a rail. */
@SuppressWarnings("module") // The friends of the qualified export are built later.
module io.jfabric.messaging {
  requires transitive io.jfabric.core;
  requires static jdk.jfr;
  requires static org.jspecify;

  exports io.jfabric.messaging;
  exports io.jfabric.messaging.internal.layers to
      io.jfabric.collectives,
      io.jfabric.zerocopy;
  exports io.jfabric.messaging.internal.local to
      io.jfabric.collectives,
      io.jfabric.zerocopy;

  provides io.jfabric.Option.Source with
      io.jfabric.messaging.internal.engine.OptionSource;
}
