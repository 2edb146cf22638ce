package io.jfabric.cli.transfer;

import io.jfabric.cli.files.Disk;
import io.jfabric.cli.files.Label;
import io.jfabric.cli.files.Output;
import io.jfabric.cli.shell.Failure;
import io.jfabric.cli.transfer.Conversation.Block;
import io.jfabric.messaging.Operation;
import java.io.Closeable;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The receiving side of one transfer. It owns the part file. */
final class Receiver implements Closeable {
  private final PrintWriter err;
  private Path output;

  /** Null while the output is a folder, in which the offer names the file. */
  private @Nullable Store opened;

  /** What was stored where, and how much of it came in this run. */
  record Outcome(Output output, long bytes, long received, int checksum) {}

  /** Refuses a path that cannot be written, before anything connects. */
  Receiver(Path output, PrintWriter err) {
    this.output = output;
    this.err = err;
    opened = Files.isDirectory(output) ? null : open(output);
  }

  @Override
  public void close() throws IOException {
    if (opened != null) {
      opened.close();
    }
  }

  Outcome run(Conversation talk) throws IOException {
    try {
      return receive(talk);
    } catch (Conversation.Objection objection) {
      talk.peer.abort();
      if (objection.sourceChanged && opened != null) {
        opened.discard();
      }
      throw Failure.running(String.valueOf(objection.getMessage()));
    } catch (IOException failed) {
      throw tell(talk, Failure.running(cannotWrite(Disk.reason(failed)), failed));
    } catch (Failure failed) {
      throw tell(talk, failed);
    }
  }

  private Outcome receive(Conversation talk) throws IOException {
    Note note = talk.hear(Note.Step.OFFER);
    Offer offer = note.offer();
    Label source = Label.parse(note.text());
    if (!offer.isSound() || source == null) {
      throw Note.foreign();
    }
    if (opened == null) {
      output = Output.resolve(output, source);
      opened = open(output);
    }
    Store store = opened;
    Block[] blocks = talk.blocks(offer);
    store.resume(offer, blocks[0].bytes(), talk::poll);
    long from = store.length();
    talk.say(Note.of(Note.Step.HAVE, from, store.checksum()));
    talk.hear(Note.Step.GO);
    takeBlocks(talk, store, offer, blocks);
    if (talk.hear(Note.Step.SENT).third() != store.checksum()) {
      store.discard();
      throw Failure.running(
          "The checksum differs from the sender's, so the bytes are worthless.\n"
              + "Run both commands again; if it recurs, suspect the network or the memory.");
    }
    store.finish(source, talk::poll);
    // The file is in place, whether or not the sender lives to hear it.
    talk.peer.sendMessage(
        Conversation.NOTE_TYPE,
        Note.of(Note.Step.STORED, offer.size(), store.checksum()).toBytes());
    return new Outcome(store.output(), offer.size(), offer.size() - from, store.checksum());
  }

  private void takeBlocks(Conversation talk, Store store, Offer offer, Block[] blocks)
      throws IOException {
    ArrayDeque<Operation> posted = new ArrayDeque<>();
    long asked = store.length();
    try (ProgressBar bar = new ProgressBar(err, offer.size(), asked)) {
      for (long taken = 0; store.length() < offer.size(); taken++) {
        while (asked < offer.size() && posted.size() < blocks.length) {
          Block free = blocks[(int) ((taken + posted.size()) % blocks.length)];
          posted.add(talk.peer.receive(free.region(), Conversation.BLOCK_TAG));
          asked += offer.blockAt(asked);
        }
        int length = offer.blockAt(store.length());
        if (talk.finish(posted.remove()) != length) {
          throw Note.foreign();
        }
        store.append(blocks[(int) (taken % blocks.length)].bytes().clear().limit(length));
        bar.show(store.length());
        talk.poll();
      }
    }
  }

  private static Store open(Path file) {
    try {
      return Store.open(new Output(file));
    } catch (IOException failed) {
      throw Failure.running(
          "Cannot write " + Disk.name(file) + ": " + Disk.reason(failed) + ".", failed);
    }
  }

  private String cannotWrite(String reason) {
    return "Cannot write %s: %s.%nMake room or choose another --output, and run both commands again."
        .formatted(Disk.name(output), reason);
  }

  private static Failure tell(Conversation talk, Failure failure) {
    talk.sayLast(Note.of(Note.Step.FAILED, String.valueOf(failure.getMessage())));
    return failure;
  }
}
