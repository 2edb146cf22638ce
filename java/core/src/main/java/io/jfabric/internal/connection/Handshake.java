package io.jfabric.internal.connection;

import io.jfabric.FabricException;
import io.jfabric.internal.control.ControlConnection;
import io.jfabric.internal.control.Introduction;
import io.jfabric.internal.poll.Inbox;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carries the news of one control connection from its thread to the worker's. */
class Handshake implements ControlConnection.Observer {
  private final Inbox inbox;
  private final Connector connector;
  private final long link;
  private final Supplier<@Nullable Connection> source;
  private @Nullable Connection connection;
  private boolean asked;

  /** The source is asked once, on the worker's thread; null means that the peer is not wanted. */
  Handshake(Inbox inbox, Connector connector, long link, Supplier<@Nullable Connection> source) {
    this.inbox = inbox;
    this.connector = connector;
    this.link = link;
    this.source = source;
  }

  /** Runs on the worker's thread, when the endpoint is usable. */
  void introduced(Connection usable) {}

  @Override
  public final void held() {
    post(own -> own.admit());
  }

  @Override
  public final void established(Introduction peer) {
    post(
        own -> {
          connector.introduce(own, link, peer);
          if (!own.isDown() && own.control != null) {
            own.control.announceReady(connector.lastCut(own));
            introduced(own);
          }
        });
  }

  @Override
  public final void peerReady(int lastCut) {
    post(
        own -> {
          connector.renewHandle(own, lastCut);
          own.peerAddress = null;
          own.queue.open();
        });
  }

  @Override
  public final void ended(FabricException cause) {
    post(own -> own.controlEnded(cause));
  }

  private void post(Consumer<Connection> news) {
    inbox.post(
        () -> {
          if (!asked) {
            asked = true;
            connection = source.get();
          }
          if (connection != null && !connection.isClosed()) {
            news.accept(connection);
          }
        });
  }
}
