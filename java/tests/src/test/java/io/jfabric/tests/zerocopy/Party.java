package io.jfabric.tests.zerocopy;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Peer;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import io.jfabric.tests.harness.Suite;
import io.jfabric.zerocopy.ZeroCopy;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One side of a test: a messenger on a fabric of its own, and a channel for notes to the other. */
final class Party implements AutoCloseable {
  private static final int NOTE = 1;

  final Fabric fabric;
  final Messenger messenger;
  final ZeroCopy zeroCopy;

  private final ArrayDeque<byte[]> notes = new ArrayDeque<>();
  private @Nullable Peer other;

  /** What one side does. It captures only values. */
  @FunctionalInterface
  interface Role extends Serializable {
    void play(Party party) throws Exception;
  }

  Party(Setup setup) {
    fabric = setup.open();
    messenger = Messenger.over(List.of(fabric));
    zeroCopy = ZeroCopy.of(messenger);
    messenger.onMessage(
        NOTE,
        message -> {
          other = message.sender();
          notes.add(message.payload().toByteArray());
        });
  }

  /** Plays one role here and one in a JVM, which polls on until this side is done. */
  static void play(Rig rig, Jvm jvm, Role here, Role there) throws Exception {
    Setup setup = rig.setup();
    try (Party party = new Party(setup)) {
      byte[] address = party.messenger.address();
      CompletableFuture<Boolean> remote =
          jvm.start(
              () -> {
                try (Party far = new Party(setup)) {
                  far.greet(address);
                  there.play(far);
                  far.tell();
                  far.hear();
                }
                return true;
              });
      try {
        party.hear();
        here.play(party);
        if (jvm.process().isAlive()) {
          party.hear();
          party.tell();
          party.until(remote::isDone);
          remote.join();
        }
      } catch (RuntimeException | AssertionError failed) {
        if (remote.isCompletedExceptionally()) {
          failed.addSuppressed(remote.handle((result, failure) -> failure).join());
        }
        throw failed;
      }
    }
  }

  void greet(byte[] address) {
    other = messenger.peer(address);
    tell();
  }

  Peer other() {
    return Objects.requireNonNull(other);
  }

  void tell(byte... note) {
    other().sendMessage(NOTE, note).await();
  }

  byte[] hear() {
    until(() -> !notes.isEmpty() || (other != null && !other.isOpen()));
    assertThat(notes).as("a note from the other side").isNotEmpty();
    return notes.remove();
  }

  void until(BooleanSupplier condition) {
    long end = System.nanoTime() + Suite.patience().toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(System.nanoTime() - end).as("time left").isNegative();
      messenger.waitForEvent(Duration.ofMillis(5));
    }
  }

  @Override
  public void close() {
    zeroCopy.close();
    messenger.close();
    fabric.close();
  }
}
