package io.jfabric.collectives.internal.engine;

import io.jfabric.Region;
import io.jfabric.collectives.internal.data.Reducer;
import io.jfabric.collectives.internal.data.Shape;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rounds that take about one fragment through a collective. A {@link Schedule} adds the steps.
 * A round starts when all receives before it have completed. A send holds up only the segment's
 * end, so what overwrites its bytes must depend on their arrival, or follow {@link #thenAll}.
 */
final class Segment {
  final Task task;

  /** The same on all ranks, and higher than those before it. */
  long number;

  /** Up to this size a transfer goes in one frame, without waiting for its receive. */
  long eagerLimit;

  /** Whether contiguous bytes from a rank on this host are read in place, and not staged. */
  boolean direct;

  /** The rounds in which it talks to another rank. */
  int rounds;

  private final List<Step> steps = new ArrayList<>();
  private final List<Region> buffers = new ArrayList<>();
  private Step.Order nextOrder = Step.Order.AT_ONCE;
  private boolean roundCounted;

  Segment(Task task) {
    this.task = task;
  }

  /** Working memory, which lasts as long as the segment. */
  Shape buffer(long bytes) {
    return Shape.whole(allocate(bytes));
  }

  Region allocate(long bytes) {
    Region buffer = task.group.world.messenger.allocate(bytes);
    buffers.add(buffer);
    return buffer;
  }

  Transfer send(int to, Shape data) {
    Link link = task.group.link(to);
    return add(new Send(this, link, keyFor(link, Send.class), data));
  }

  Transfer receive(int from, Shape data) {
    return reduce(from, null, data, data);
  }

  /** Combines what arrives with an operand, into a result that may be the operand. */
  Transfer reduce(int from, @Nullable Reducer reducer, Shape operand, Shape result) {
    Link link = task.group.link(from);
    return add(new Receive(this, link, keyFor(link, Receive.class), reducer, operand, result));
  }

  void copy(Shape source, Shape target) {
    add(
        new Step() {
          @Override
          boolean advance() {
            source.copyTo(target);
            return true;
          }
        });
  }

  /** Begins a round. */
  void then() {
    nextOrder = nextOrder == Step.Order.AT_ONCE ? Step.Order.AFTER_RECEIVES : nextOrder;
    roundCounted = false;
  }

  /** Begins a round that waits for the sends too. */
  void thenAll() {
    then();
    nextOrder = Step.Order.AFTER_ALL;
  }

  /** Does what can be done now; true if it has completed. */
  boolean advance() {
    boolean receiving = false;
    boolean sending = false;
    for (int index = 0; index < steps.size(); index++) {
      Step step = steps.get(index);
      if ((receiving && step.order != Step.Order.AT_ONCE)
          || (sending && step.order == Step.Order.AFTER_ALL)) {
        return false;
      }
      step.done = step.done || step.advance();
      sending |= !step.done && step instanceof Send;
      receiving |= !step.done && !(step instanceof Send);
    }
    return !receiving && !sending;
  }

  /** Gives a frame to the transfer that waits for it; false if there is none. */
  boolean offer(Frame frame, Link from) {
    for (int index = 0; index < steps.size(); index++) {
      if (steps.get(index) instanceof Transfer transfer && transfer.awaits(frame, from)) {
        transfer.take(frame);
        return true;
      }
    }
    return false;
  }

  void withdraw() {
    for (Step step : steps) {
      if (step instanceof Transfer transfer) {
        transfer.withdraw();
      }
    }
  }

  void release() {
    buffers.forEach(Region::close);
  }

  /** The nth send to a rank in a segment meets that rank's nth receive. */
  private long keyFor(Link link, Class<? extends Transfer> direction) {
    rounds += roundCounted ? 0 : 1;
    roundCounted = true;
    int earlier = 0;
    for (Step step : steps) {
      earlier += step.getClass() == direction && ((Transfer) step).link.equals(link) ? 1 : 0;
    }
    assert earlier < 1 << Byte.SIZE : "too many transfers with one rank";
    return number << Byte.SIZE | earlier;
  }

  private <S extends Step> S add(S step) {
    ((Step) step).order = nextOrder;
    nextOrder = Step.Order.AT_ONCE;
    steps.add(step);
    return step;
  }

  /** A send, a receive or a local copy. */
  abstract static class Step {
    private Order order = Order.AT_ONCE;
    private boolean done;

    /** What it waits for, of the steps before it. */
    private enum Order {
      AT_ONCE,
      AFTER_RECEIVES,
      AFTER_ALL
    }

    /** Does what can be done now; true if it has completed. */
    abstract boolean advance();
  }
}
