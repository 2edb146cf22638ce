package io.jfabric.messaging.internal.service;

import io.jfabric.FabricException;
import io.jfabric.Slice;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.ServiceCall;
import io.jfabric.messaging.ServicePeer;
import io.jfabric.messaging.internal.engine.Checks;
import io.jfabric.messaging.internal.engine.Session;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A kept message, whose answer is carried to its loop. Thread-safe. */
final class ServiceCallImpl implements ServiceCall {
  private static final String UNUSABLE = "The handler's answer could not be sent.";

  private final ServiceLoop loop;
  private final ServicePeer sender;
  private final Session from;
  private final Message message;
  private final int type;
  private final Slice payload;
  private final Runnable onAnswer;
  private final AtomicBoolean answered = new AtomicBoolean();
  private volatile boolean cancelled;

  ServiceCallImpl(ServiceLoop loop, ServicePeer sender, Session from, Message kept) {
    this.loop = loop;
    this.sender = sender;
    this.from = from;
    message = kept;
    type = kept.type();
    payload = kept.payload();
    onAnswer = from.awaitAnswer(kept, () -> cancelled = true);
  }

  /** Its handler has thrown. Whoever else has it finds that nobody waits. */
  void abandon() {
    cancelled = true;
    if (!answered.getAndSet(true)) {
      onAnswer.run();
      message.close();
    }
  }

  @Override
  public ServicePeer sender() {
    return sender;
  }

  @Override
  public int type() {
    return type;
  }

  @Override
  public Slice payload() {
    return payload;
  }

  @Override
  public boolean isCancelled() {
    return cancelled;
  }

  @Override
  public CompletableFuture<@Nullable Void> reply(List<? extends Slice> blocks) {
    List<Slice> copy = List.copyOf(Checks.checkBlocks(blocks));
    return answer(() -> message.reply(copy));
  }

  @Override
  public CompletableFuture<@Nullable Void> reply(byte[] block) {
    byte[] copy = block.clone();
    return answer(() -> message.reply(copy));
  }

  @Override
  public void fail(@Nullable String text) {
    var unused =
        answer(
            () -> {
              message.fail(Objects.requireNonNullElse(text, ""));
              return null;
            });
  }

  private CompletableFuture<@Nullable Void> answer(Supplier<@Nullable Operation> send) {
    if (answered.getAndSet(true)) {
      throw new IllegalStateException("The call has been answered.");
    }
    CompletableFuture<@Nullable Void> free = loop.newFuture();
    Runnable step = () -> send(send, free);
    if (loop.inLoop()) {
      step.run();
    } else {
      loop.post(step, free::completeExceptionally);
    }
    return free;
  }

  private void send(Supplier<@Nullable Operation> send, CompletableFuture<@Nullable Void> free) {
    Consumer<@Nullable Throwable> end =
        failure -> {
          onAnswer.run();
          message.close();
          if (failure == null) {
            free.complete(null);
          } else {
            free.completeExceptionally(failure);
          }
        };
    try {
      Operation reply = message.expectsReply() && !cancelled ? send.get() : null;
      if (reply == null) {
        end.accept(null);
      } else {
        from.awaitDeparture(reply);
        reply.onComplete(done -> end.accept(done.failure()));
      }
    } catch (FabricException | IllegalArgumentException | IllegalStateException unusable) {
      if (from.isOpen() && message.expectsReply()) {
        message.fail(UNUSABLE + " " + unusable.getMessage());
      }
      end.accept(unusable);
    }
  }
}
