package io.jfabric.messaging.internal.service;

import io.jfabric.EventLoop;
import io.jfabric.Slice;
import io.jfabric.Transport;
import io.jfabric.internal.support.TaskLoop;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import io.jfabric.messaging.Reply;
import io.jfabric.messaging.ServicePeer;
import io.jfabric.messaging.internal.engine.Checks;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Turns the calls of any thread into jobs for a loop. Thread-safe. */
abstract class Submitter implements ServicePeer {
  final ServiceLoop loop;

  Submitter(ServiceLoop loop) {
    this.loop = loop;
  }

  /** On the loop: starts a job, or has it wait for a connection. */
  abstract void offer(Job<?> job);

  /** On the loop: takes out a job that waits. */
  void withdraw(Job<?> job) {}

  /** On the loop: why jobs wait, as sentences that follow another. */
  String obstacle() {
    return "";
  }

  @Override
  public final CompletableFuture<Reply> call(int type, byte[] message, Duration deadline) {
    Checks.checkType(type);
    byte[] copy = message.clone();
    return call(peer -> peer.call(type, copy, deadline), deadline, () -> {});
  }

  @Override
  public final CompletableFuture<Reply> call(
      int type, Slice message, Reply.@Nullable Placer placer, Duration deadline, Runnable onFree) {
    Checks.checkType(type);
    Objects.requireNonNull(message, "message");
    Objects.requireNonNull(onFree, "onFree");
    return call(peer -> peer.call(type, message, placer, deadline), deadline, onFree);
  }

  @Override
  public final CompletableFuture<EventLoop.Completion> submit(
      Function<? super Peer, ? extends Operation> task) {
    Objects.requireNonNull(task, "task");
    return new Job<EventLoop.Completion>(
            this,
            task,
            (done, peer) -> new TaskLoop.Result(done.length(), done.tag(), done.value()),
            () -> {})
        .submit(null);
  }

  @Override
  public final CompletableFuture<List<Transport>> transports() {
    return new Job<List<Transport>>(
            this,
            Peer::flush,
            (done, peer) -> peer.rails().stream().map(rail -> rail.fabric().transport()).toList(),
            () -> {})
        .submit(null);
  }

  private CompletableFuture<Reply> call(
      Function<Peer, Operation> start, Duration deadline, Runnable onFree) {
    Objects.requireNonNull(deadline, "deadline");
    return new Job<Reply>(this, start, (done, peer) -> done.reply(), onFree).submit(deadline);
  }
}
