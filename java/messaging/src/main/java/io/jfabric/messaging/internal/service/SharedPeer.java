package io.jfabric.messaging.internal.service;

import io.jfabric.messaging.ServicePeer;
import io.jfabric.messaging.internal.engine.Session;

/**
 * A session with a count of its users. Several addresses may lead to one, and its peer may have
 * dialled too. For its loop's thread, except as a {@link ServicePeer}.
 */
final class SharedPeer extends Submitter {
  final Session session;
  private int users;
  private boolean usedByPeer;

  SharedPeer(ServiceLoop loop, Session session) {
    super(loop);
    this.session = session;
  }

  ServicePeer asSender() {
    usedByPeer = true;
    return this;
  }

  SharedPeer use() {
    users++;
    return this;
  }

  void release() {
    if (--users == 0 && !usedByPeer) {
      session.close();
    }
  }

  @Override
  void offer(Job<?> job) {
    job.start(this);
  }

  @Override
  public void close() {
    loop.tell(session::close);
  }

  @Override
  public String toString() {
    return session.toString();
  }
}
