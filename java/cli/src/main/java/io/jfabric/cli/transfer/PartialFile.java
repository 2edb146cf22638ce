package io.jfabric.cli.transfer;

import io.jfabric.cli.files.Disk;
import io.jfabric.cli.files.Label;
import io.jfabric.cli.files.Output;
import io.jfabric.cli.files.PrivateFile;
import io.jfabric.cli.shell.Failure;
import io.jfabric.internal.support.Envelope;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The output while it is not whole: its bytes, and a journal with the checksum after each block.
 * Neither is synced as it grows. A resumption reads the bytes again and trusts them as far as the
 * journal agrees, so it survives a crash of the machine too.
 */
final class PartialFile implements Store {
  private static final int MAGIC = 0x524d464a; // "JFMR"
  private static final int VERSION = 1;
  private static final int HEADER = 32;
  private static final Envelope ENVELOPE =
      new Envelope("JFMR", VERSION, "a journal", "jfabric receive");

  private final Output output;
  private final Path dataPath;
  private final Path journalPath;
  private final FileChannel journal;
  private final FileChannel data;
  private final CRC32C checksum = new CRC32C();
  private long length;
  private long blocks;
  private boolean gone;

  /** Opens both files, and keeps other receivers from them. */
  PartialFile(Output output) throws IOException {
    this.output = output;
    dataPath = output.workingFile(".jfabric-part");
    journalPath = output.workingFile(".jfabric-resume");
    journal = PrivateFile.open(journalPath);
    boolean ours = false;
    try {
      ours = Disk.tryLock(journal);
      if (!ours) {
        throw Failure.running(
            "Another jfabric receive is writing %s. Let it end first."
                .formatted(Disk.name(output.path())));
      }
      data = PrivateFile.open(dataPath);
    } catch (IOException | RuntimeException failed) {
      try (journal) {
        if (ours && journal.size() == 0) {
          Files.delete(journalPath);
        }
      }
      throw failed;
    }
  }

  @Override
  public Output output() {
    return output;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public int checksum() {
    return (int) checksum.getValue();
  }

  /** What an earlier run was receiving; null if there is no sound journal with a block in it. */
  private @Nullable Offer earlier() throws IOException {
    if (journal.size() < HEADER + Integer.BYTES) {
      return null;
    }
    ByteBuffer header = Disk.read(journal, 0, little(HEADER), HEADER);
    if (header.getInt(0) == MAGIC && header.getInt(4) != VERSION) {
      throw Failure.running(
          "%s has version %s, and this release reads %s. Remove it to start over."
              .formatted(Disk.name(journalPath), header.getInt(4), VERSION));
    }
    Offer offer = new Offer(header.getLong(8), header.getLong(16), header.getInt(24));
    return header.equals(header(offer)) ? offer : null;
  }

  /** Keeps the blocks that are intact, if they are of this offer, and drops the rest. */
  @Override
  public void resume(Offer offer, ByteBuffer scratch, Runnable meanwhile) throws IOException {
    Offer earlier = earlier();
    if (earlier != null
        && (earlier.size() != offer.size() || earlier.modified() != offer.modified())) {
      discard();
      throw Failure.running(
          "The source has changed since the interrupted transfer, whose bytes are now removed.\n"
              + "Run both commands again to start over.");
    }
    long entries = offer.equals(earlier) ? (journal.size() - HEADER) / Integer.BYTES : 0;
    long intact = scan(offer, entries, scratch, meanwhile);
    if (intact < entries) {
      // A checksum cannot step back over the block that failed.
      scan(offer, intact, scratch, meanwhile);
    }
    journal.truncate(HEADER + blocks * Integer.BYTES);
    data.truncate(length);
    Disk.write(journal, 0, header(offer));
    output.checkRoom(dataPath, offer.size() - length, offer.size());
  }

  @Override
  public void append(ByteBuffer block) throws IOException {
    Disk.write(data, length, block);
    checksum.update(block.rewind());
    Disk.write(journal, HEADER + blocks * Integer.BYTES, little(Integer.BYTES).putInt(checksum()));
    length += block.limit();
    blocks++;
  }

  @Override
  public void finish(Label source, Runnable meanwhile) throws IOException {
    output.commit(dataPath, data, source, meanwhile);
    discard();
  }

  @Override
  public void discard() throws IOException {
    gone = true;
    Files.deleteIfExists(dataPath);
    Files.deleteIfExists(journalPath);
  }

  /** Leaves the files for a later run, unless they hold nothing. */
  @Override
  public void close() throws IOException {
    try (journal;
        data) {
      if (!gone && data.size() == 0) {
        discard();
      }
    }
  }

  private long scan(Offer offer, long entries, ByteBuffer scratch, Runnable meanwhile)
      throws IOException {
    checksum.reset();
    length = 0;
    ByteBuffer entry = little(Integer.BYTES);
    for (blocks = 0; blocks < entries && length < offer.size(); blocks++) {
      int bytes = offer.blockAt(length);
      if (length + bytes > data.size()) {
        break;
      }
      checksum.update(Disk.read(data, length, scratch, bytes));
      Disk.read(journal, HEADER + blocks * Integer.BYTES, entry, Integer.BYTES);
      if (entry.getInt(0) != checksum()) {
        break;
      }
      length += bytes;
      meanwhile.run();
    }
    return blocks;
  }

  /** The version field is four bytes wide, of which the envelope writes the first. */
  private static ByteBuffer header(Offer offer) {
    return ByteBuffer.wrap(
        ENVELOPE.seal(
            HEADER,
            out ->
                out.put(new byte[3])
                    .putLong(offer.size())
                    .putLong(offer.modified())
                    .putInt(offer.blockBytes())));
  }

  private static ByteBuffer little(int bytes) {
    return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
