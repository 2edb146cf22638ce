package io.jfabric.messaging.internal.engine;

import io.jfabric.Region;
import io.jfabric.Slice;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.internal.layers.Layers;
import io.jfabric.messaging.internal.local.Ranges;
import io.jfabric.messaging.internal.wire.Kind;
import io.jfabric.messaging.internal.wire.Status;
import io.jfabric.unsafe.RawMemory;
import java.lang.System.Logger.Level;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The application's handlers, and the one message object that they are all shown. */
final class Handlers {
  /** Finds a handler for the types that have none here. */
  IntFunction<Message.@Nullable Handler> others = type -> null;

  private final Engine engine;
  private final Set<Integer> missed = new HashSet<>();
  private final View current = new View();
  private Message.@Nullable Handler[] byType = new Message.Handler[16];

  /** The sender and the id of the running handler's request, until it is answered. */
  private @Nullable Session unanswered;

  private long unansweredId;

  Handlers(Engine engine) {
    this.engine = engine;
  }

  void set(int type, Message.@Nullable Handler handler) {
    if (Checks.anyType(type) >= byType.length) {
      byType = Arrays.copyOf(byType, 2 * type);
    }
    byType[type] = handler;
  }

  /**
   * Runs a message's handler.
   *
   * @param replyTo the id of the request, or 0
   * @param owned the memory, if it was allocated for this message alone
   */
  void run(
      Session from,
      int type,
      long replyTo,
      Slice memory,
      long offset,
      long length,
      @Nullable Region owned) {
    // Receives that completed earlier come first.
    engine.runCallbacks();
    View message = current.show(from, type, replyTo, memory, offset, length, owned);
    unanswered = replyTo == 0 ? null : from;
    unansweredId = replyTo;
    Message.Handler handler = type < byType.length ? byType[type] : null;
    handler = handler == null ? others.apply(type) : handler;
    try {
      if (handler != null) {
        handler.onMessage(message);
      } else {
        if (missed.add(type)) {
          Engine.LOG.log(
              Level.WARNING,
              "Dropping messages of type " + type + " from " + from + ": it has no handler.");
        }
        message.refuse(type == Layers.ZERO_COPY ? Status.NO_ZERO_COPY : Status.NO_HANDLER);
      }
    } catch (RuntimeException | Error thrown) {
      // Also if the message was kept: a later reply finds nobody waiting.
      if (unanswered != null) {
        from.outbox.answer(replyTo, Status.HANDLER_FAILED, 0);
      } else if (type > Messenger.MAX_TYPE) {
        from.drop(thrown); // Only that tells both sides of a layer that a message is missing.
      }
      Engine.LOG.log(Level.WARNING, "The handler of type " + type + " threw.", thrown);
    } finally {
      unanswered = null;
      message.expire();
    }
  }

  /**
   * Makes a send outlive the running handler, if it reads that handler's payload: by a copy if that
   * memory is about to be reused, and not just closed.
   */
  void detach(Outgoing send) {
    if (current.payload == null || send.size == 0) {
      return;
    }
    Slice payload = current.payload;
    send.source()
        .move(
            current.payloadAddress,
            current.length,
            () -> {
              if (!current.pooled) {
                return send.own(engine.home.register(payload));
              }
              Region copy = send.own(engine.allocate(current.length));
              copy.putBytes(0, payload, 0, current.length);
              return copy;
            });
  }

  /** The id of the request that a message is, or 0. */
  static long requestOf(Message message) {
    return ((View) message).replyTo;
  }

  private final class View implements Message {
    private @Nullable Session from;
    private int type;
    private long replyTo;
    private @Nullable Slice memory;
    private long offset;
    private long length;
    private @Nullable Region owned;
    private @Nullable Slice payload;
    private long payloadAddress;
    private boolean pooled;

    View show(
        Session from,
        int type,
        long replyTo,
        Slice memory,
        long offset,
        long length,
        @Nullable Region owned) {
      this.from = from;
      this.type = type;
      this.replyTo = replyTo;
      this.memory = memory;
      this.offset = offset;
      this.length = length;
      this.owned = owned;
      pooled = owned == null;
      return this;
    }

    void refuse(Status status) {
      if (from != null && replyTo != 0) {
        from.outbox.answer(replyTo, status, 0);
      }
    }

    void expire() {
      if (owned != null) {
        owned.close();
        owned = null;
      }
      from = null;
      payload = null;
    }

    @Override
    public Session sender() {
      engine.checkThread();
      if (from == null) {
        throw new IllegalStateException(
            "The message is no longer valid. To use one after its handler, call keep().");
      }
      return from;
    }

    @Override
    public int type() {
      sender();
      return type;
    }

    @Override
    public long length() {
      sender();
      return length;
    }

    @Override
    public Slice payload() {
      sender();
      if (payload == null) {
        payload = Objects.requireNonNull(memory).slice(offset, length);
        payloadAddress = RawMemory.addressOf(payload);
      }
      return payload;
    }

    @Override
    public boolean expectsReply() {
      sender();
      return replyTo != 0;
    }

    @Override
    public Operation reply(Slice reply) {
      return send(newReply().from(Checks.readable(reply)));
    }

    @Override
    public Operation reply(byte[] reply) {
      return send(newReply().from(reply));
    }

    @Override
    public Operation reply(List<? extends Slice> blocks) {
      Ranges source = Ranges.of(Checks.checkBlocks(blocks), Checks::readable);
      Outgoing reply = newReply().from(source);
      if (source.count() != 1) {
        long[] lengths = new long[source.count()];
        Arrays.setAll(lengths, source::lengthOf);
        reply.describedBy(lengths);
      }
      return send(reply);
    }

    @Override
    public void fail(String text) {
      Objects.requireNonNull(text, "text");
      Session sender = asker();
      sender.outbox.answerWithError(takeRequest(sender), text);
      sender.serviceNow();
    }

    @Override
    public Message keep() {
      Session sender = sender();
      if (!equals(current)) {
        return this;
      }
      Region region = owned;
      if (region == null) {
        region = engine.allocate(Math.max(1, length));
        region.putBytes(0, Objects.requireNonNull(memory), offset, length);
      }
      owned = null;
      from = null;
      return new View().show(sender, type, replyTo, region, 0, length, region);
    }

    @Override
    public void close() {
      engine.checkThread();
      if (!equals(current)) {
        expire();
      }
    }

    private Session asker() {
      Session sender = sender().usable();
      if (replyTo == 0) {
        throw new IllegalStateException("The message is no request, or has been answered.");
      }
      return sender;
    }

    private long takeRequest(Session sender) {
      long id = replyTo;
      replyTo = 0;
      if (sender.equals(unanswered) && id == unansweredId) {
        unanswered = null;
      }
      return id;
    }

    private Outgoing newReply() {
      return new Outgoing(asker(), Kind.REPLY, "reply");
    }

    private Operation send(Outgoing reply) {
      reply.first = takeRequest(reply.to);
      return reply.submit();
    }
  }
}
