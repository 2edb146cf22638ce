package io.jfabric.collectives.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.internal.support.OneShotCompletion;
import io.jfabric.messaging.Operation;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What all collectives share. Each talks to its neighbours in one tree alone, watches those that it
 * waits for, and tells them all if it fails; so a failure reaches every rank that depends on it.
 * What its steps throw fails it, and what the failing itself throws is a {@link World#breakDown}.
 */
abstract class Task extends OneShotCompletion<Collective> implements Collective {
  final GroupImpl group;
  long sequence;
  Neighbours neighbours;

  private @Nullable Fault fault;

  /** The messenger's operations that it has started and that have not completed. */
  private int holds;

  private boolean started;
  private boolean watching;
  private boolean completing;

  Task(GroupImpl group, Neighbours neighbours) {
    super(group.world.reactor);
    this.group = group;
    this.neighbours = neighbours;
  }

  abstract void begin();

  /** Handles a frame; false if it belongs to no collective like this one. */
  abstract boolean onFrame(Frame frame, Link from);

  /** Does what can be done now. It is called after every event. */
  abstract void progress();

  /** Ends what it has asked of the messenger, since it has failed. */
  void withdraw() {}

  /** Lets go of its memory, which nothing uses any more. */
  void release() {}

  boolean isReady() {
    return true;
  }

  final void start() {
    started = true;
    if (fault != null) {
      announce(fault, null);
      return;
    }
    try {
      begin();
    } catch (RuntimeException | Error thrown) {
      failBy(thrown);
    }
  }

  /** Frames that came early have been handled, so a link that is lost has no more to say. */
  final void watchLinks() {
    watching = true;
    step();
  }

  final void receive(Frame frame, Link from) {
    try {
      if (goesOn() && !onFrame(frame, from)) {
        Fault disagreement = Fault.of(group.rankOf(from), Fault.DISAGREES);
        if (!neighbours.all.contains(from)) {
          from.send(disagreement.describe(frame(Frame.Kind.FAIL)), this);
        }
        fail(disagreement);
      }
    } catch (RuntimeException | Error thrown) {
      failBy(thrown);
    }
    step();
  }

  final void step() {
    try {
      if (watching && goesOn()) {
        progress();
      }
    } catch (RuntimeException | Error thrown) {
      failBy(thrown);
    }
    finishIfFree();
  }

  /** The group's one frame for sending. */
  final Frame frame(Frame.Kind kind) {
    return group.outgoing.reset(kind, group.schedule.id, sequence);
  }

  /** Keeps it from finishing until an operation has completed. */
  final void hold(Operation operation, Runnable then) {
    operation.onComplete(
        unused -> {
          holds--;
          group.world.guard(then);
          step();
        });
    holds++;
  }

  /** A rank that lives has not taken a frame, so the task is not done even if it had all else. */
  final void onRefused(Link link, FabricException why) {
    Fault refusal =
        Fault.of(group.rankOf(link), "could not take its part of the data: " + why.getMessage());
    if (completing) {
      fault = fault == null ? refusal : fault;
      link.tellOrAbort(refusal.describe(frame(Frame.Kind.FAIL)));
    } else {
      fail(refusal);
    }
  }

  /** The fault that a link's loss is; null if it is not lost. */
  final @Nullable Fault lossOf(Link link) {
    String loss = link.loss();
    return loss == null ? null : Fault.of(group.rankOf(link), loss);
  }

  final boolean isCompleting() {
    return completing;
  }

  final @Nullable Fault fault() {
    return fault;
  }

  final void succeed() {
    completing = true;
  }

  final void fail(Fault why) {
    fail(why, null);
  }

  /** Fails, and tells the neighbours but the one that knows. */
  final void fail(Fault why, @Nullable Link informed) {
    if (!completing) {
      completing = true;
      fault = why;
      if (started) {
        try {
          announce(why, informed);
          withdraw();
        } catch (RuntimeException | Error thrown) {
          group.world.breakDown(thrown);
        }
        finishIfFree();
      }
    }
  }

  /** Fails because this rank has thrown. */
  final void failBy(Throwable thrown) {
    try {
      fail(Fault.thrown(group.rank(), thrown));
    } catch (RuntimeException | Error again) {
      group.world.breakDown(thrown);
    }
  }

  /** Fails, and completes a failing that was cut short by a breakdown. */
  final void abandon(Fault why) {
    fail(why);
    if (started && fault != null && pending) {
      withdraw();
    }
    finishIfFree();
  }

  @Override
  public final @Nullable GroupException failure() {
    return (GroupException) super.failure();
  }

  @Override
  protected final boolean pollFor(long nanos) {
    return group.world.pollUntil(this, Duration.ofNanos(nanos));
  }

  @Override
  protected final String overdue(String time) {
    return "Collective %s has not completed within %s on rank %s, whose neighbours are %s. Have all ranks called it, with the same root?"
        .formatted(
            sequence, time, group.rank(), neighbours.all.stream().map(group::rankOf).toList());
  }

  @Override
  public int root() {
    return 0;
  }

  @Override
  public Algorithm algorithm() {
    return Algorithm.EAGER;
  }

  @Override
  public int rounds() {
    return 0;
  }

  /** After a breakdown a step may be half done, so nothing may succeed any more. */
  private boolean goesOn() {
    return !completing && group.world.breakdown() == null;
  }

  private void announce(Fault why, @Nullable Link informed) {
    for (Link link : neighbours.all) {
      if (!link.equals(informed)) {
        link.tellOrAbort(why.describe(frame(Frame.Kind.FAIL)));
      }
    }
  }

  private void finishIfFree() {
    try {
      if (started && completing && holds == 0 && pending) {
        finish();
      }
    } catch (RuntimeException | Error thrown) {
      group.world.breakDown(thrown);
    }
  }

  /** What allocates comes first, so that it can be tried again after a breakdown. */
  private void finish() {
    complete(fault == null ? null : fault.toException());
    group.outgoing.outgoing = Shape.EMPTY;
    try {
      release();
    } finally {
      group.schedule.ended(this);
    }
  }
}
