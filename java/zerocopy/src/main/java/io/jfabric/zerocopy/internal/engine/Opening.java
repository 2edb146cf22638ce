package io.jfabric.zerocopy.internal.engine;

import io.jfabric.Access;
import io.jfabric.Slice;
import io.jfabric.messaging.Window;
import io.jfabric.zerocopy.internal.local.Shortcuts;

/** Memory that is lent through a {@link Door}. */
final class Opening {
  final Door door;

  private final Window window;
  private final Shortcuts.Loan loan;

  Opening(Engine engine, Slice memory, Access access) {
    window = engine.messenger.expose(memory, access);
    try {
      loan = engine.shortcuts.lend(memory);
    } catch (RuntimeException | Error noMemory) {
      window.revoke();
      throw noMemory;
    }
    door = new Door(memory.length(), window.key(), loan.spot());
  }

  /** Goes on, in a poll, when no rail touches the memory any more. */
  void shut(Runnable then) {
    loan.end();
    window.revoke().onComplete(revoked -> then.run());
  }
}
