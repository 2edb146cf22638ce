package io.jfabric.internal.engine;

/** Takes back what a connection still holds when it has ended. */
final class Quarantine extends Driver {
  Quarantine(Engine engine) {
    super(engine);
  }

  void letGo(EndpointImpl endpoint, boolean orderly) {
    boolean[] held = {false};
    engine.operations.forEach(
        op -> held[0] |= op.endpoint == endpoint && op.inLibrary() && op.kind != Kind.RECEIVE);
    boolean shared = engine.endpoints.all().stream().anyMatch(e -> e.handle == endpoint.handle);
    if (shared || (orderly && !held[0])) {
      engine.port.disconnect(endpoint.handle);
      return;
    }
    Op op = engine.operations.begin(Kind.LINK_FRAME, this, null, null);
    op.handle = endpoint.handle;
    op.call = io.jfabric.spi.Call.CONNECTION;
    engine.claims.submit(op);
  }

  @Override
  int start(Op op, long token) {
    return engine.port.sever(token, op.handle);
  }
}
