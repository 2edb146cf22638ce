/** Buffer descriptors, and messages with attachments that are not copied. */
module io.jfabric.zerocopy {
  requires transitive io.jfabric.messaging;
  requires static org.jspecify;

  exports io.jfabric.zerocopy;

  provides io.jfabric.Option.Source with
      io.jfabric.zerocopy.internal.engine.OptionSource;
}
