package io.jfabric.collectives.internal.engine;

import io.jfabric.FabricException;
import io.jfabric.Region;
import io.jfabric.collectives.Algorithm;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.GroupException;
import io.jfabric.collectives.internal.data.Shape;
import io.jfabric.internal.support.OneShotCompletion;
import io.jfabric.messaging.Operation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Carries out a {@link Schedule}. It watches the ranks that it waits for, and tells all that may
 * wait for it if it fails; so a failure reaches every rank that depends on it. What its steps throw
 * fails it, and what the failing itself throws is a {@link World#breakDown}.
 */
final class Task extends OneShotCompletion<Collective> implements Collective {
  final GroupImpl group;
  long sequence;

  /** Null once it has completed, so that a handle keeps no memory reachable. */
  private @Nullable Schedule schedule;

  private List<Segment> segments = List.of();

  /** Frames that came before their step. */
  private Map<Early, Region> early = Map.of();

  /** The ranks that have failed and are {@link Schedule#tolerates tolerated}. */
  private Map<Link, Fault> dropped = Map.of();

  /** Why a step was left out. It fails the task when the other ranks have been served. */
  private @Nullable Fault deferred;

  private @Nullable Fault fault;

  /** The messenger's operations that it has started and that have not completed. */
  private int holds;

  private int root;
  private int rounds;
  private Algorithm algorithm = Algorithm.AUTO;
  private boolean started;
  private boolean watching;
  private boolean waited;
  private boolean planned;
  private boolean completing;

  private record Early(Link from, Frame.Kind kind, long key) {}

  Task(Schedule schedule) {
    super(schedule.group.world.reactor);
    this.group = schedule.group;
    this.schedule = schedule;
  }

  boolean isReady() {
    return completing || schedule().isReady();
  }

  void start() {
    started = true;
    if (fault != null) {
      announce(fault, null);
      return;
    }
    try {
      sendOpening();
    } catch (RuntimeException | Error thrown) {
      failBy(thrown);
    }
  }

  /** Frames that came early have been handled, so a link that is lost has no more to say. */
  void watchLinks() {
    watching = true;
    step();
  }

  void receive(Frame frame, Link from) {
    try {
      if (goesOn()) {
        handle(frame, from);
      }
    } catch (RuntimeException | Error thrown) {
      failBy(thrown, from);
    }
    step();
  }

  /** Does what can be done now. It is called after every event. */
  void step() {
    try {
      if (watching && goesOn() && advanceOpening() && advanceBody()) {
        if (deferred != null) {
          fail(deferred);
        } else {
          schedule().end(this);
          completing = true;
        }
      }
    } catch (RuntimeException | Error thrown) {
      failBy(thrown);
    }
    finishIfFree();
  }

  /** The group's one frame for sending. */
  Frame frame(Frame.Kind kind) {
    return group.outgoing.reset(kind, group.queue.id, sequence);
  }

  /** Keeps it from finishing until an operation has completed. */
  void hold(Operation operation, Runnable then) {
    operation.onComplete(
        unused -> {
          holds--;
          group.world.guard(then);
          step();
        });
    holds++;
  }

  /** Handles a frame that came before its step; false if there is none. */
  boolean replay(Link from, Frame.Kind kind, long key) {
    try (Region bytes = early.isEmpty() ? null : early.remove(new Early(from, kind, key))) {
      if (bytes != null) {
        Frame frame = new Frame();
        frame.read(bytes, 0, bytes.length());
        handle(frame, from);
      }
      return bytes != null;
    }
  }

  boolean hasDropped(Link link) {
    return !dropped.isEmpty() && dropped.containsKey(link);
  }

  /** For a step that waits: true if the rank has failed and the step is to be left out. */
  boolean givesUpOn(Link link) {
    String loss = link.loss();
    if (loss != null && !hasDropped(link)) {
      Fault lost = Fault.of(group.rankOf(link), loss);
      if (!tolerate(link, lost)) {
        throw lost.raise();
      }
    }
    boolean left = hasDropped(link);
    deferred = left && deferred == null ? dropped.get(link) : deferred;
    return left;
  }

  /** A rank that lives has not taken a frame, so the task is not done even if it had all else. */
  void onRefused(Link link, FabricException why) {
    Fault refusal =
        Fault.of(group.rankOf(link), "could not take its part of the data: " + why.getMessage());
    if (completing) {
      fault = fault == null ? refusal : fault;
      link.tellOrAbort(refusal.describe(frame(Frame.Kind.FAIL)));
    } else {
      fail(refusal);
    }
  }

  boolean isCompleting() {
    return completing;
  }

  @Nullable Fault fault() {
    return fault;
  }

  void fail(Fault why) {
    fail(why, null);
  }

  /** Fails because this rank has thrown. */
  void failBy(Throwable thrown) {
    failBy(thrown, null);
  }

  /** Fails, and completes a failing that was cut short by a breakdown. */
  void abandon(Fault why) {
    fail(why);
    if (started && fault != null && pending) {
      segments.forEach(Segment::withdraw);
    }
    finishIfFree();
  }

  @Override
  public @Nullable GroupException failure() {
    return (GroupException) super.failure();
  }

  @Override
  public int root() {
    return root;
  }

  @Override
  public Algorithm algorithm() {
    return algorithm;
  }

  @Override
  public int rounds() {
    return rounds;
  }

  @Override
  protected boolean pollFor(long nanos) {
    return group.world.pollUntil(this, Duration.ofNanos(nanos));
  }

  @Override
  protected String overdue(String time) {
    return "Collective %s has not completed within %s on rank %s, whose neighbours are %s. Have all ranks called it, with the same root?"
        .formatted(
            sequence,
            time,
            group.rank(),
            Stream.of(schedule().opening).map(hop -> group.rankOf(hop.link())).distinct().toList());
  }

  private Schedule schedule() {
    return Objects.requireNonNull(schedule);
  }

  /** After a breakdown a step may be half done, so nothing may succeed any more. */
  private boolean goesOn() {
    return !completing && group.world.breakdown() == null;
  }

  private void handle(Frame frame, Link from) {
    Schedule plan = schedule();
    if (frame.kind == Frame.Kind.FAIL) {
      Fault theirs = Fault.read(frame);
      if (!tolerate(from, theirs)) {
        fail(theirs);
      }
      return;
    }
    if (frame.kind == Frame.Kind.OPEN) {
      plan.check(frame, from);
      Schedule.Hop hop = plan.position < plan.opening.length ? plan.opening[plan.position] : null;
      if (hop != null && hop.link().equals(from)) {
        plan.read(frame, hop);
        plan.position++;
        sendOpening();
        return;
      }
    } else {
      for (int index = 0; index < segments.size(); index++) {
        if (segments.get(index).offer(frame, from)) {
          return;
        }
      }
    }
    Early name = new Early(from, frame.kind, frame.kind == Frame.Kind.OPEN ? 0 : frame.key);
    if (frame.isInSlot() || early.containsKey(name)) {
      throw Fault.of(group.rankOf(from), Fault.DISAGREES).raise();
    }
    early = early.isEmpty() ? new HashMap<>() : early;
    early.put(name, frame.keep(group.world.messenger));
  }

  private boolean tolerate(Link link, Fault why) {
    if (schedule().tolerates(link)) {
      dropped = dropped.isEmpty() ? new HashMap<>() : dropped;
      dropped.putIfAbsent(link, why);
    }
    return hasDropped(link);
  }

  /** Takes the hops up to the next that receives. */
  private void sendOpening() {
    Schedule plan = schedule();
    if (plan.position < 0) {
      plan.begin(sequence);
      plan.position = 0;
    }
    for (; plan.position < plan.opening.length; plan.position++) {
      Schedule.Hop hop = plan.opening[plan.position];
      if (hop.action() != Schedule.Action.SEND) {
        return;
      }
      Frame open = frame(Frame.Kind.OPEN);
      plan.write(open);
      hop.link().send(open, this);
    }
  }

  /** True if it has completed. */
  private boolean advanceOpening() {
    Schedule plan = schedule();
    while (plan.position < plan.opening.length) {
      if (!replay(plan.opening[plan.position].link(), Frame.Kind.OPEN, 0)) {
        Link lost = plan.lostInOpening();
        if (lost != null) {
          throw Fault.of(group.rankOf(lost), Objects.requireNonNull(lost.loss())).raise();
        }
        return false;
      }
    }
    return true;
  }

  /** True if it has completed. */
  private boolean advanceBody() {
    if (!schedule().hasBody()) {
      return true;
    }
    if (!group.queue.admits(this)) {
      group.queue.waits += waited ? 0 : 1;
      waited = true;
      return false;
    }
    for (int index = 0; index < segments.size() || planSegment(); ) {
      Segment segment = segments.get(index);
      if (!segment.advance()) {
        index++;
        continue;
      }
      segments.remove(index).release();
      // Local copies must not keep other ranks waiting. The next event brings it back here.
      if (segment.rounds == 0 && index > 0) {
        return false;
      }
    }
    return planned && segments.isEmpty();
  }

  private boolean planSegment() {
    if (planned || segments.size() >= schedule().depth()) {
      return false;
    }
    // Listed first, so that its buffers are released whatever happens.
    Segment next = new Segment(this);
    segments = segments.isEmpty() ? new ArrayList<>() : segments;
    segments.add(next);
    planned = !schedule().plan(next);
    return true;
  }

  /** Fails, and tells its partners, and a rank whose frame did not fit. */
  private void fail(Fault why, @Nullable Link stranger) {
    if (!completing) {
      completing = true;
      fault = why;
      if (started) {
        try {
          announce(why, stranger);
          segments.forEach(Segment::withdraw);
        } catch (RuntimeException | Error thrown) {
          group.world.breakDown(thrown);
        }
        finishIfFree();
      }
    }
  }

  private void failBy(Throwable thrown, @Nullable Link stranger) {
    try {
      fail(Fault.thrown(group.rank(), thrown), stranger);
    } catch (RuntimeException | Error again) {
      group.world.breakDown(thrown);
    }
  }

  private void announce(Fault why, @Nullable Link stranger) {
    Stream.concat(schedule().partners().stream(), Stream.ofNullable(stranger))
        .distinct()
        .forEach(link -> link.tellOrAbort(why.describe(frame(Frame.Kind.FAIL))));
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
    root = schedule().root;
    rounds = schedule().rounds;
    algorithm = schedule().algorithm();
    schedule = null;
    group.outgoing.outgoing = Shape.EMPTY;
    try {
      segments.forEach(Segment::release);
      segments = List.of();
      early.values().forEach(Region::close);
      early = Map.of();
    } finally {
      group.queue.ended(this);
    }
  }
}
