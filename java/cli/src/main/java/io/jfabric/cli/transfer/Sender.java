package io.jfabric.cli.transfer;

import io.jfabric.cli.files.Disk;
import io.jfabric.cli.files.Source;
import io.jfabric.cli.shell.Failure;
import io.jfabric.cli.transfer.Conversation.Block;
import io.jfabric.messaging.Operation;
import java.io.EOFException;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.NoSuchFileException;
import java.util.ArrayDeque;
import java.util.zip.CRC32C;

/**
 * The sending side of one transfer. It reads the file instead of mapping it, so that a source that
 * shrinks is an error and not a crash.
 */
final class Sender {
  private final Conversation talk;
  private final Source source;
  private final PrintWriter err;
  private final Offer offer;
  private final CRC32C checksum = new CRC32C();

  /** What the receiver has stored, and how much of it went in this run. */
  record Outcome(long bytes, long sent, long nanos, int checksum) {}

  /** The source is not what it was. */
  private static final class Changed extends IOException {
    private static final long serialVersionUID = 1L;
  }

  Sender(Conversation talk, Source source, int blockBytes, PrintWriter err) {
    this.talk = talk;
    this.err = err;
    this.source = source;
    offer = new Offer(source.size(), source.modified(), blockBytes);
  }

  Outcome run() {
    try {
      return send();
    } catch (Conversation.Objection objection) {
      talk.peer.abort();
      throw Failure.running(String.valueOf(objection.getMessage()));
    } catch (Changed | EOFException | NoSuchFileException changed) {
      throw tell(
          Note.Step.CHANGED,
          Failure.running(
              "The source %s has changed since the transfer began, so its bytes are removed.%n"
                      .formatted(Disk.name(source.path()))
                  + "When nothing writes to it, run both commands again to start over."));
    } catch (IOException failed) {
      throw tell(
          Note.Step.FAILED,
          Failure.running(
              "Cannot read " + Disk.name(source.path()) + ": " + Disk.reason(failed) + ".",
              failed));
    } catch (Failure failed) {
      throw tell(Note.Step.FAILED, failed);
    }
  }

  private Outcome send() throws IOException {
    Block[] blocks = talk.blocks(offer);
    talk.say(Note.of(offer, source.label()));
    Note have = talk.hear(Note.Step.HAVE);
    long from = have.first();
    if (from < 0
        || from > offer.size()
        || (from % offer.blockBytes() != 0 && from < offer.size())) {
      throw Note.foreign();
    }
    if (from > 0) {
      err.println("Resuming after " + from + " of " + offer.size() + " bytes");
    }
    for (long at = 0; at < from; at += offer.blockBytes()) {
      read(at, blocks[0]);
      talk.poll();
      talk.check();
    }
    if ((int) checksum.getValue() != have.third()) {
      throw new Changed();
    }
    long start = System.nanoTime();
    talk.say(Note.of(Note.Step.GO, from, 0));
    sendBlocks(from, blocks);
    checkUnchanged();
    talk.say(Note.of(Note.Step.SENT, offer.size(), (int) checksum.getValue()));
    talk.hear(Note.Step.STORED);
    return new Outcome(
        offer.size(), offer.size() - from, System.nanoTime() - start, (int) checksum.getValue());
  }

  private void sendBlocks(long from, Block[] blocks) throws IOException {
    ArrayDeque<Operation> inFlight = new ArrayDeque<>();
    long read = from;
    long sent = from;
    try (ProgressBar bar = new ProgressBar(err, offer.size(), from)) {
      for (long index = 0; sent < offer.size(); ) {
        if (read < offer.size() && inFlight.size() < blocks.length) {
          Block block = blocks[(int) (index++ % blocks.length)];
          int length = read(read, block);
          checkUnchanged();
          inFlight.add(
              talk.peer.sendMatched(block.region().slice(0, length), Conversation.BLOCK_TAG));
          read += length;
          talk.poll();
        } else {
          sent += talk.finish(inFlight.remove());
          bar.show(sent);
        }
      }
    }
  }

  private int read(long at, Block block) throws IOException {
    int length = offer.blockAt(at);
    checksum.update(Disk.read(source.file(), at, block.bytes(), length));
    return length;
  }

  private void checkUnchanged() throws IOException {
    if (source.hasChanged()) {
      throw new Changed();
    }
  }

  private Failure tell(Note.Step step, Failure failure) {
    talk.sayLast(Note.of(step, String.valueOf(failure.getMessage())));
    return failure;
  }
}
