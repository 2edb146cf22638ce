/** The libfabric backend. It has no API of its own: the core finds it as a service. */
module io.jfabric.ofi {
  requires io.jfabric.bindings.boot;
  requires io.jfabric.bindings.libfabric;
  requires transitive io.jfabric.core;
  requires io.jfabric.host;
  requires static org.jspecify;

  provides io.jfabric.spi.Backend with
      io.jfabric.ofi.OfiBackend;
}
