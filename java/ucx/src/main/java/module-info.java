/** The UCX backend. It has no API of its own: the core finds it as a service. */
module io.jfabric.ucx {
  requires io.jfabric.bindings.ucx;
  requires transitive io.jfabric.core;
  requires io.jfabric.host;
  requires static org.jspecify;

  provides io.jfabric.spi.Backend with
      io.jfabric.ucx.UcxBackend;
}
