package io.jfabric.zerocopy.internal.engine;

import io.jfabric.Access;
import io.jfabric.Slice;
import io.jfabric.messaging.Window;
import io.jfabric.messaging.internal.local.LocalCopier;

/** Memory that is lent through a {@link RemoteHandle}. */
final class Export {
  final RemoteHandle handle;

  private final Window window;
  private final LocalCopier.Loan loan;

  Export(Engine engine, Slice memory, Access access) {
    window = engine.messenger.expose(memory, access);
    try {
      loan = engine.copier.lend(memory);
    } catch (RuntimeException | Error noMemory) {
      window.revoke();
      throw noMemory;
    }
    handle = new RemoteHandle(memory.length(), window.key(), loan.remoteAddress());
  }

  /** Goes on, in a poll, when no rail touches the memory any more. */
  void revoke(Runnable then) {
    loan.end();
    window.revoke().onComplete(revoked -> then.run());
  }
}
