package io.jfabric.spark;

import io.jfabric.Slice;
import io.jfabric.messaging.Reply;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A reply that is freed when Spark has read the last block in it. The task's end frees it too,
 * since Spark loses hold of a block if opening its stream throws. Thread-safe.
 */
final class SharedReply implements TaskClient.Held {
  private final Reply reply;
  private final TaskClient client;
  private final AtomicInteger users = new AtomicInteger(1);

  private SharedReply(Reply reply, TaskClient client) {
    this.reply = reply;
    this.client = client;
  }

  /** The caller is its first user. */
  static SharedReply of(Reply reply, TaskClient client) {
    SharedReply shared = new SharedReply(reply, client);
    client.metrics.bytesHeld.inc(reply.length());
    client.hold(shared);
    return shared;
  }

  Slice bytes() {
    return reply.blocks().get(0);
  }

  void retain() {
    users.incrementAndGet();
  }

  void release() {
    if (users.decrementAndGet() == 0) {
      drop();
    }
  }

  @Override
  public void drop() {
    if (client.forget(this)) {
      client.metrics.bytesHeld.dec(reply.length());
      reply.close();
    }
  }
}
