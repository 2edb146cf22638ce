package io.jfabric.messaging.internal.service;

import io.jfabric.CancelledException;
import io.jfabric.Fabric;
import io.jfabric.Option;
import io.jfabric.internal.support.TaskLoop;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.ServiceCall;
import io.jfabric.messaging.internal.engine.Engine;
import io.jfabric.messaging.internal.engine.Session;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One thread of a service, with its messenger. Other threads reach it only through tasks. */
final class ServiceLoop extends TaskLoop {
  final Engine engine;
  final long connectNanos;
  final int maxPending;

  /** Those whose operations wait for a connection. */
  final Set<DialledPeer> connecting = new HashSet<>();

  private final Map<Peer, SharedPeer> peers = new HashMap<>();
  private final ServiceImpl service;
  private volatile boolean stopping;

  ServiceLoop(ServiceImpl service, Engine engine, int index, Fabric home) {
    super("jfabric-service-" + index, "service", home.option(Option.LOOP_QUEUE));
    this.engine = engine;
    this.service = service;
    connectNanos = Units.nanos(home.option(Option.CONNECT_TIMEOUT));
    maxPending = home.option(MessengerOptions.MAX_PENDING);
  }

  void start() {
    engine.onOtherMessages(
        type -> {
          ServiceCall.Handler handler = service.handlers.get(type);
          return handler == null ? null : message -> handle(message, handler);
        });
    engine.onPeer(
        peer -> {
          share((Session) peer).asSender();
          peer.onLost(why -> peer.close());
        });
    engine.handOver(thread);
    thread.start();
  }

  SharedPeer share(Session session) {
    return peers.computeIfAbsent(
        session,
        same -> {
          session.onEnd(why -> peers.remove(session));
          return new SharedPeer(this, session);
        });
  }

  /** Runs a step that has nobody to tell if the loop has stopped. */
  void tell(Runnable step) {
    post(
        step,
        thrown -> {
          if (!stopping) {
            Engine.LOG.log(System.Logger.Level.WARNING, "A step of the service threw.", thrown);
          }
        });
  }

  @Override
  protected boolean isStopping() {
    return stopping;
  }

  @Override
  protected void requestStop() {
    stopping = true;
  }

  @Override
  protected void waitForEvent(Duration timeout) {
    try {
      engine.waitForEvent(timeout);
    } finally {
      if (engine.isClosing()) {
        stopping = true;
      }
    }
  }

  @Override
  protected void wakeUp() {
    engine.wakeUp();
  }

  @Override
  protected void run(Task task) {
    engine.runAsCallback(task);
  }

  @Override
  protected void leftOver(Task task) {
    run(task);
  }

  @Override
  protected void shutDown() {
    try {
      Thread.interrupted();
      engine.close();
    } finally {
      CancelledException closed = new CancelledException("The service was closed.");
      List.copyOf(connecting).forEach(peer -> peer.failWaiting(closed));
      service.loopEnded();
    }
  }

  @Override
  protected boolean mustNotWait() {
    return service.isOwnThread();
  }

  private void handle(Message message, ServiceCall.Handler handler) {
    Session from = (Session) message.sender();
    ServiceCallImpl call = new ServiceCallImpl(this, share(from).asSender(), from, message.keep());
    try {
      handler.onCall(call);
    } catch (RuntimeException | Error thrown) {
      call.abandon();
      throw thrown; // The messenger logs it, and fails a request that has no answer.
    }
  }
}
