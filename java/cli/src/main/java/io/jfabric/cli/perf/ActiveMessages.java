package io.jfabric.cli.perf;

import io.jfabric.ActiveMessage;
import io.jfabric.Request;
import io.jfabric.cli.shell.Caught;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Queue;

/** Active messages. A small one is read in place, and a large one is fetched. */
final class ActiveMessages extends Messages {
  private static final int ID = 1;
  private static final byte[] NO_HEADER = {};

  private final byte[] header = new byte[Long.BYTES];
  private final ByteBuffer headerView = ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN);
  private final Request[] fetches;
  private final long[] numbers;
  private final Queue<ActiveMessage> kept = new ArrayDeque<>();
  private final Caught caught = new Caught();
  private int oldestFetch;
  private int fetching;
  private long arrived;
  private long taken;

  ActiveMessages(Link link, Plan plan) {
    super(link, plan);
    fetches = link.newRequests(plan.window());
    numbers = new long[plan.window()];
    link.worker.onActiveMessage(ID, this::onMessage);
  }

  @Override
  boolean trySend(Request request, long offset, long number) {
    if (verify) {
      headerView.putLong(0, number);
    }
    return link.peer.trySendActiveMessage(
        request, ID, verify ? header : NO_HEADER, outbox, offset, size);
  }

  @Override
  void expect() {}

  @Override
  void expect(int count) {}

  @Override
  void take() {
    while (arrived == taken) {
      caught.rethrow();
      if (!collectFetch()) {
        link.progress();
      }
    }
    caught.rethrow();
    taken++;
  }

  @Override
  public void close() {
    link.worker.onActiveMessage(ID, null);
  }

  private void onMessage(ActiveMessage message) {
    try {
      TestData.checkLength(message.length(), size);
      if (message.isInline()) {
        if (verify) {
          TestData.check(message.payload(), 0, size, message.header().getLong(0));
        }
        arrived++;
        return;
      }
      // The sender may refill its window in the poll that ended the fetches.
      collectFetch();
      if (!tryFetch(message)) {
        kept.add(message.keep());
      }
    } catch (RuntimeException | Error thrown) {
      caught.keep(thrown);
    }
  }

  private boolean tryFetch(ActiveMessage message) {
    int slot = (oldestFetch + fetching) % fetches.length;
    long number = verify ? message.header().getLong(0) : 0;
    if (fetching == fetches.length || !message.tryReceive(fetches[slot], inbox, offsetOf(slot))) {
      return false;
    }
    numbers[slot] = number;
    fetching++;
    return true;
  }

  private boolean collectFetch() {
    while (!kept.isEmpty() && tryFetch(kept.element())) {
      kept.remove().close();
    }
    if (fetching == 0 || !fetches[oldestFetch].isFinished()) {
      return false;
    }
    link.finish(fetches[oldestFetch]);
    if (verify) {
      TestData.check(inbox, offsetOf(oldestFetch), size, numbers[oldestFetch]);
    }
    oldestFetch = (oldestFetch + 1) % fetches.length;
    fetching--;
    arrived++;
    return true;
  }
}
