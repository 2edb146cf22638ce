package io.jfabric.cli.perf;

import io.jfabric.Fabric;
import io.jfabric.Match;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.Request;
import io.jfabric.Slice;
import io.jfabric.cli.shell.Caught;
import io.jfabric.cli.shell.Failure;
import io.jfabric.cli.shell.Flags;
import io.jfabric.messaging.Message;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;

/**
 * Messages one way through a messenger, on the link's transport and every rail that the options
 * allow. Eager ones go to a handler as fast as credit allows; larger ones go to posted receives, a
 * window at a time.
 */
final class MessengerFlood implements Exercise {
  private static final int TYPE = 1;
  private static final int POLLS_BETWEEN_CHECKS = 256;
  private static final Duration BLOCK = Duration.ofMillis(10);

  private final Link link;
  private final Plan plan;
  private final Messenger messenger;
  private final Peer peer;
  private final Region memory;
  private final Slice[] slots;
  private final ArrayDeque<Operation> inFlight = new ArrayDeque<>();
  private final Caught caught = new Caught();
  private final boolean eager;
  private final long patience;
  private boolean verify;
  private long taken;
  private long idlePolls;
  private long idleSince;

  MessengerFlood(Link link, Plan plan) {
    this.link = link;
    this.plan = plan;
    Fabric fabric = link.worker.fabric();
    patience = fabric.option(Option.TIMEOUT).toNanos();
    messenger = Flags.configured(() -> Messenger.open(optionsOf(fabric)));
    memory = messenger.allocate(plan.bufferBytes());
    memory.fill((byte) 0);
    slots = new Slice[plan.window()];
    // Only what both sides take to be eager goes to the handler.
    boolean eagerHere = plan.size() <= fabric.option(MessengerOptions.EAGER_LIMIT);
    link.say(String.valueOf(eagerHere));
    eager = Boolean.parseBoolean(link.hear()) && eagerHere;
    link.send(messenger.address());
    peer = messenger.peer(link.receive());
    messenger.onMessage(TYPE, this::take);
    finish(peer.flush());
    meet();
  }

  @Override
  public void prepare(boolean verifyRound) {
    verify = verifyRound;
    taken = 0;
    // As in the core's tests, only a round that is verified has a buffer for each message.
    Arrays.setAll(slots, slot -> memory.slice(verify ? slot * plan.size() : 0, plan.size()));
  }

  @Override
  public void drive(long count, Laps laps) {
    for (long sent = 0; sent < count; sent++) {
      if (inFlight.size() == slots.length) {
        finish(inFlight.remove());
      }
      Slice message = eager ? slots[0] : slots[(int) (sent % slots.length)];
      if (verify) {
        TestData.write(message, 0, plan.size(), sent);
      }
      if (eager) {
        while (!peer.trySendMessage(TYPE, message, 0, plan.size())) {
          progress();
        }
      } else {
        inFlight.add(peer.send(message, TYPE));
      }
    }
    while (!inFlight.isEmpty()) {
      finish(inFlight.remove());
    }
    meet();
  }

  @Override
  public void serve(long count) {
    for (long posted = 0; taken < count; ) {
      if (eager) {
        progress();
        continue;
      }
      for (; posted < count && inFlight.size() < slots.length; posted++) {
        inFlight.add(peer.receive(slots[(int) (posted % slots.length)], TYPE));
      }
      TestData.checkLength(finish(inFlight.remove()), plan.size());
      if (verify) {
        TestData.check(slots[(int) (taken % slots.length)], 0, plan.size(), taken);
      }
      taken++;
    }
    caught.rethrow();
    meet();
  }

  @Override
  public void close() {
    memory.close();
    messenger.close();
  }

  /** The results name the link's transport, so shared memory must not take its place. */
  private static Fabric.Builder optionsOf(Fabric fabric) {
    Fabric.Builder builder = Fabric.builder();
    Option.all().forEach(option -> copy(option, fabric, builder));
    return builder.transport(fabric.transport().name()).set(MessengerOptions.SHARED_MEMORY, false);
  }

  private static <T> void copy(Option<T> option, Fabric from, Fabric.Builder to) {
    to.set(option, from.option(option));
  }

  private void take(Message message) {
    try {
      TestData.checkLength(message.length(), plan.size());
      if (verify) {
        TestData.check(message.payload(), 0, plan.size(), taken);
      }
    } catch (RuntimeException | Error thrown) {
      caught.keep(thrown);
    }
    taken++;
  }

  /** Keeps the messenger moving until the other side has come here too. */
  private void meet() {
    Request told = link.peer.send(new byte[0], Link.DATA_TAG);
    Request heard =
        link.worker.receive(new byte[0], Match.tag(Link.DATA_TAG).unlessLost(link.peer));
    while (!told.isFinished() || !heard.isFinished()) {
      if (link.worker.poll() == 0) {
        progress();
      }
    }
    link.finish(told);
    link.finish(heard);
  }

  private long finish(Operation operation) {
    while (!operation.isFinished()) {
      progress();
    }
    return operation.await().length();
  }

  @SuppressWarnings("ThreadPriorityCheck") // It spins, but lets others have a shared core.
  private void progress() {
    if (plan.blocking() ? messenger.waitForEvent(BLOCK) : messenger.poll() > 0) {
      idlePolls = 0;
    } else if (idlePolls++ == 0) {
      idleSince = System.nanoTime();
    } else if (plan.blocking() || idlePolls % POLLS_BETWEEN_CHECKS == 0) {
      link.worker.poll();
      if (!link.peer.isOpen()) {
        throw Failure.running("The peer ended in the middle of the test. Its output may say why.");
      }
      if (System.nanoTime() - idleSince > patience) {
        throw Failure.running("Nothing moved in time. Check the link, or raise --timeout.");
      }
      Thread.yield();
    }
  }
}
