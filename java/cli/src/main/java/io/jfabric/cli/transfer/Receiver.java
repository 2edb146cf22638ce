package io.jfabric.cli.transfer;

import io.jfabric.cli.shell.Failure;
import io.jfabric.cli.transfer.Conversation.Block;
import io.jfabric.messaging.Operation;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayDeque;

/** The receiving side of one transfer. */
final class Receiver {
  private final Conversation talk;
  private final PartialFile partial;
  private final Path output;
  private final PrintWriter err;

  /** What was stored, and how much of it came in this run. */
  record Outcome(long bytes, long received, int checksum) {}

  Receiver(Conversation talk, PartialFile partial, Path output, PrintWriter err) {
    this.talk = talk;
    this.partial = partial;
    this.output = output;
    this.err = err;
  }

  Outcome run() throws IOException {
    try {
      return receive();
    } catch (Conversation.Objection objection) {
      talk.peer.abort();
      if (objection.sourceChanged) {
        partial.discard();
      }
      throw Failure.running(String.valueOf(objection.getMessage()));
    } catch (IOException failed) {
      throw tell(Failure.running(cannotWrite(Disk.reason(failed)), failed));
    } catch (Failure failed) {
      throw tell(failed);
    }
  }

  private Outcome receive() throws IOException {
    Offer offer = talk.hear(Note.Step.OFFER).offer();
    if (!offer.isSound()) {
      throw Note.foreign();
    }
    Offer earlier = partial.earlier();
    if (earlier != null
        && (earlier.size() != offer.size() || earlier.modified() != offer.modified())) {
      partial.discard();
      throw Failure.running(
          "The source has changed since the interrupted transfer, whose bytes are now removed.\n"
              + "Run both commands again to start over.");
    }
    Block[] blocks = talk.blocks(offer);
    partial.resume(offer, blocks[0].bytes(), talk::poll);
    long from = partial.length();
    long room = partial.room();
    if (room < offer.size() - from) {
      throw Failure.running(
          cannotWrite(
              "the disk is too full, with %d bytes free for %d more"
                  .formatted(room, offer.size() - from)));
    }
    talk.say(Note.of(Note.Step.HAVE, from, partial.checksum()));
    talk.hear(Note.Step.GO);
    takeBlocks(offer, blocks);
    if (talk.hear(Note.Step.SENT).third() != partial.checksum()) {
      partial.discard();
      throw Failure.running(
          "The checksum differs from the sender's, so the bytes are removed.\n"
              + "Run both commands again; if it recurs, suspect the network or the memory.");
    }
    partial.finish();
    // The file is in place, whether or not the sender lives to hear it.
    talk.peer.sendMessage(
        Conversation.NOTE_TYPE,
        Note.of(Note.Step.STORED, offer.size(), partial.checksum()).toBytes());
    return new Outcome(offer.size(), offer.size() - from, partial.checksum());
  }

  private void takeBlocks(Offer offer, Block[] blocks) throws IOException {
    ArrayDeque<Operation> posted = new ArrayDeque<>();
    long asked = partial.length();
    try (ProgressBar bar = new ProgressBar(err, offer.size(), asked)) {
      for (long taken = 0; partial.length() < offer.size(); taken++) {
        while (asked < offer.size() && posted.size() < blocks.length) {
          Block free = blocks[(int) ((taken + posted.size()) % blocks.length)];
          posted.add(talk.peer.receive(free.region(), Conversation.BLOCK_TAG));
          asked += offer.blockAt(asked);
        }
        int length = offer.blockAt(partial.length());
        if (talk.finish(posted.remove()) != length) {
          throw Note.foreign();
        }
        partial.append(blocks[(int) (taken % blocks.length)].bytes().clear().limit(length));
        bar.show(partial.length());
        talk.poll();
      }
    }
  }

  private String cannotWrite(String reason) {
    return "Cannot write %s: %s.%nMake room or choose another --output, and run both commands again."
        .formatted(Disk.name(output), reason);
  }

  private Failure tell(Failure failure) {
    talk.sayLast(Note.of(Note.Step.FAILED, String.valueOf(failure.getMessage())));
    return failure;
  }
}
