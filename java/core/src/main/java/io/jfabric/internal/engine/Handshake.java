package io.jfabric.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.internal.control.ControlConnection;
import io.jfabric.internal.control.Introduction;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carries the news of one control connection from its thread to the worker's. */
class Handshake implements ControlConnection.Observer {
  private final Engine engine;
  private final long link;
  private final Supplier<@Nullable EndpointImpl> source;
  private @Nullable EndpointImpl endpoint;
  private boolean asked;

  /** The source is asked once, on the worker's thread; null means that the peer is not wanted. */
  Handshake(Engine engine, long link, Supplier<@Nullable EndpointImpl> source) {
    this.engine = engine;
    this.link = link;
    this.source = source;
  }

  /** Runs on the worker's thread, when the endpoint is usable. */
  void introduced(EndpointImpl usable) {}

  @Override
  public final void held() {
    post(own -> own.life.admit());
  }

  @Override
  public final void established(Introduction peer) {
    post(
        own -> {
          engine.endpoints.introduce(own, link, peer);
          if (!own.life.isDown() && own.life.control != null) {
            own.life.control.announceReady();
            introduced(own);
          }
        });
  }

  @Override
  public final void peerReady() {
    post(
        own -> {
          engine.endpoints.renewHandle(own);
          own.peerAddress = null;
          own.lane.open();
        });
  }

  @Override
  public final void ended(FabricException cause) {
    post(own -> own.life.controlEnded(cause));
  }

  private void post(Consumer<EndpointImpl> news) {
    engine.inbox.post(
        () -> {
          if (!asked) {
            asked = true;
            endpoint = source.get();
          }
          if (endpoint != null && !endpoint.life.isReleased()) {
            news.accept(endpoint);
          }
        });
  }
}
