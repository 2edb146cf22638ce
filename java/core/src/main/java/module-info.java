/** The safe API over libfabric and UCX, and the engine behind it. */
@SuppressWarnings("module") // The friends of the qualified exports are built later.
module io.jfabric.core {
  requires static jdk.jfr;
  requires static org.jspecify;

  exports io.jfabric;
  exports io.jfabric.unsafe;
  exports io.jfabric.spi to
      io.jfabric.host,
      io.jfabric.ofi,
      io.jfabric.ucx,
      io.jfabric.testkit;
  exports io.jfabric.internal.text to
      io.jfabric.host,
      io.jfabric.ofi,
      io.jfabric.ucx,
      io.jfabric.messaging,
      io.jfabric.zerocopy,
      io.jfabric.collectives,
      io.jfabric.cli;
  exports io.jfabric.internal.support to
      io.jfabric.messaging,
      io.jfabric.netty,
      io.jfabric.zerocopy,
      io.jfabric.collectives,
      io.jfabric.cli;

  uses io.jfabric.Option.Source;
  uses io.jfabric.spi.Backend;
}
