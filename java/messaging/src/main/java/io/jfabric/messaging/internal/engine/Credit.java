package io.jfabric.messaging.internal.engine;

import io.jfabric.messaging.internal.wire.MalformedException;

/** Both directions' credit. All figures are totals, so a lost or doubled frame does no harm. */
final class Credit {
  private final int myWindow;
  private final int theirWindow;
  private long spent;
  private long regained;
  private long taken;
  private long freed;
  private long returned;

  Credit(int myWindow, int theirWindow) {
    this.myWindow = myWindow;
    this.theirWindow = theirWindow;
  }

  /** The most that one message may cost; so a receiver knows when its sender may be waiting. */
  long mostForOne() {
    return theirWindow / 2;
  }

  boolean covers(long cost) {
    return spent + cost - regained <= theirWindow;
  }

  void spend(long cost) {
    assert covers(cost) : "spent beyond the window";
    spent += cost;
  }

  void regain(long total) {
    regained = Math.max(regained, total);
  }

  /** A message of the peer's has come. */
  void take(long cost) {
    if (cost > myWindow - held()) {
      throw new MalformedException("more than its credit");
    }
    taken += cost;
  }

  void free(long cost) {
    assert cost <= held() : "freed more than was taken";
    freed += cost;
  }

  long held() {
    return taken - freed;
  }

  long freed() {
    return freed;
  }

  void returned() {
    returned = freed;
  }

  boolean hasReturn() {
    return freed > returned;
  }

  boolean isReturnDue() {
    return hasReturn() && (freed - returned >= myWindow / 4 || taken - returned > myWindow / 2);
  }

  @Override
  public String toString() {
    return "credit: %s of %s spent, %s of %s held"
        .formatted(spent - regained, theirWindow, held(), myWindow);
  }
}
