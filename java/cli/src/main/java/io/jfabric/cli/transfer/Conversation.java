package io.jfabric.cli.transfer;

import io.jfabric.FabricException;
import io.jfabric.Option;
import io.jfabric.PeerLostException;
import io.jfabric.Region;
import io.jfabric.cli.shell.Caught;
import io.jfabric.cli.shell.Errors;
import io.jfabric.cli.shell.Failure;
import io.jfabric.internal.text.Units;
import io.jfabric.messaging.Messenger;
import io.jfabric.messaging.Operation;
import io.jfabric.messaging.Peer;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** One side's connection to the other command: notes, blocks, and waiting for both. */
final class Conversation {
  static final int NOTE_TYPE = 1;
  static final long BLOCK_TAG = 1;

  /** How many blocks are in flight. */
  static final int BLOCKS = 4;

  private static final int MOST_NOTES = 8;
  private static final Duration NAP = Duration.ofMillis(200);
  private static final Duration LAST_WORD = Duration.ofSeconds(2);

  final Messenger messenger;
  final Peer peer;
  private final String other;
  private final Duration patience;
  private final ArrayDeque<byte[]> notes = new ArrayDeque<>();
  private final Caught caught = new Caught();
  private @Nullable Note objection;
  private @Nullable PeerLostException loss;

  /** Memory for one block, as the messenger and as a file see it. */
  record Block(Region region, ByteBuffer bytes) {}

  /** The other side has given up. */
  static final class Objection extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final boolean sourceChanged;

    Objection(String message, boolean sourceChanged) {
      super(message);
      this.sourceChanged = sourceChanged;
    }
  }

  /** Takes the peer's notes from now on; {@code other} is "sender" or "receiver". */
  Conversation(Messenger messenger, Peer peer, String other) {
    this.messenger = messenger;
    this.peer = peer;
    this.other = other;
    patience = messenger.rails().get(0).fabric().option(Option.TIMEOUT);
    peer.onLost(lost -> loss = lost);
    messenger.onMessage(
        NOTE_TYPE,
        message -> {
          try {
            if (message.sender().equals(peer) && notes.size() < MOST_NOTES) {
              notes.add(message.payload().toByteArray());
            }
          } catch (RuntimeException | Error thrown) {
            caught.keep(thrown);
          }
        });
  }

  /** Blocks live until the messenger is closed. */
  Block[] blocks(Offer offer) {
    Block[] blocks = new Block[BLOCKS];
    for (int index = 0; index < BLOCKS; index++) {
      Region region = messenger.allocate(Math.max(1, offer.blockAt(0)));
      blocks[index] = new Block(region, region.asByteBuffer());
    }
    return blocks;
  }

  void say(Note note) {
    finish(peer.sendMessage(NOTE_TYPE, note.toBytes()));
  }

  /** Tells why this side gives up, if the other can still be told. */
  void sayLast(Note note) {
    try {
      peer.sendMessage(NOTE_TYPE, note.toBytes());
      peer.flush().await(LAST_WORD);
    } catch (FabricException gone) {
      peer.abort();
    }
    peer.abort();
  }

  /**
   * Waits for a note. The other side may be reading or syncing a large file first, so only its loss
   * ends the wait.
   */
  Note hear(Note.Step step) {
    while (notes.isEmpty()) {
      check();
      messenger.waitForEvent(NAP);
    }
    checkNotes();
    Note note = Note.parse(notes.remove());
    if (note.step() != step) {
      throw Note.foreign();
    }
    return note;
  }

  /** Waits for an operation for as long as it moves, and returns its length. */
  long finish(Operation operation) {
    long moved = -1;
    long since = 0;
    while (!operation.isFinished()) {
      check();
      if (operation.length() != moved) {
        moved = operation.length();
        since = System.nanoTime();
      } else if (System.nanoTime() - since > Units.nanos(patience)) {
        throw Failure.running(
            "Nothing moved for %s. Check the %s, or raise --timeout."
                .formatted(Units.duration(patience), other));
      }
      messenger.waitForEvent(NAP);
    }
    FabricException failure = operation.failure();
    if (failure != null) {
      checkNotes();
      throw interrupted(failure);
    }
    return operation.length();
  }

  /** Keeps transfers and heartbeats moving during long work on a file. */
  void poll() {
    messenger.poll();
  }

  /** Throws if the other side has given up or is lost. */
  void check() {
    checkNotes();
    if (loss != null && notes.isEmpty()) {
      throw interrupted(loss);
    }
  }

  private void checkNotes() {
    caught.rethrow();
    for (byte[] bytes : notes) {
      Note note = Note.parse(bytes);
      if (note.step() == Note.Step.FAILED || note.step() == Note.Step.CHANGED) {
        objection = note;
      }
    }
    if (objection != null) {
      throw new Objection(
          "The " + other + " says: " + Errors.harmless(objection.text(), " "),
          objection.step() == Note.Step.CHANGED);
    }
  }

  private Failure interrupted(FabricException cause) {
    return Failure.running(
        "The %s was lost: %s%nRun both commands again to send the rest."
            .formatted(other, cause.getMessage()),
        cause);
  }
}
