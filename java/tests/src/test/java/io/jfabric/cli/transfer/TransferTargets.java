package io.jfabric.cli.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.cli.files.Label;
import io.jfabric.cli.files.Output;
import io.jfabric.cli.shell.Failure;
import io.jfabric.tests.fuzz.Inputs;
import io.jfabric.tests.fuzz.Target;
import io.jfabric.tests.harness.Pattern;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** The fuzz targets of a file transfer, in the package of what they call. */
public final class TransferTargets {
  private static final int BLOCK = 4096;
  private static final Offer OFFER = new Offer(10_000, 77, BLOCK);

  private TransferTargets() {}

  /** What the two commands tell each other. */
  public static final class Notes implements Target {
    @Override
    public List<byte[]> samples() {
      return List.of(
          Note.of(OFFER, new Label("model", 0644)).toBytes(),
          Note.of(Note.Step.FAILED, "no room").toBytes());
    }

    @Override
    public boolean accepts(byte[] input) {
      try {
        Note note = Note.parse(input);
        Offer offer = note.offer();
        if (offer.isSound()) {
          assertThat(offer.blockAt(0)).isBetween(0, Offer.MOST_BLOCK);
        }
        Label label = Label.parse(note.text());
        if (label != null) {
          assertThat(label.name()).doesNotContain("/", "\0").isNotIn("", ".", "..");
        }
        assertThat(Note.parse(note.toBytes()).offer()).isEqualTo(offer);
        return true;
      } catch (Failure foreign) {
        return Inputs.refused(foreign, ".*does not speak version 2.*");
      }
    }
  }

  /** The journal beside two blocks. Only the blocks that it has right may count. */
  public static final class Journals implements Target {
    private static final int HEADER = 32;

    private final Path folder = Files.createTempDirectory("jfabric-fuzz");
    private final Path journal = folder.resolve("out.jfabric-resume");
    private final Path part = folder.resolve("out.jfabric-part");
    private final byte[] blocks = Pattern.bytes(2 * BLOCK, 1);
    private final byte[] sound;

    /** Receives two blocks. */
    public Journals() throws IOException {
      try (PartialFile partial = new PartialFile(new Output(folder.resolve("out")))) {
        partial.resume(OFFER, ByteBuffer.allocate(BLOCK), () -> {});
        partial.append(ByteBuffer.wrap(blocks).slice(0, BLOCK));
        partial.append(ByteBuffer.wrap(blocks).slice(BLOCK, BLOCK));
      }
      sound = Files.readAllBytes(journal);
    }

    @Override
    public List<byte[]> samples() {
      return List.of(sound);
    }

    @Override
    public int rounds() {
      return 300;
    }

    @Override
    public boolean accepts(byte[] input) throws IOException {
      Files.write(part, blocks);
      Files.write(journal, input);
      int differs = Arrays.mismatch(input, sound);
      int intact = Math.max(0, (differs < 0 ? sound.length : differs) - HEADER) / Integer.BYTES;
      try (PartialFile partial = new PartialFile(new Output(folder.resolve("out")))) {
        partial.resume(OFFER, ByteBuffer.allocate(BLOCK), () -> {});
        assertThat(partial.length()).isEqualTo((long) intact * BLOCK);
        return intact > 0;
      } catch (Failure otherVersion) {
        assertThat(part).hasBinaryContent(blocks);
        return Inputs.refused(otherVersion, ".* has version .*");
      }
    }

    @Override
    public void close() throws IOException {
      Files.deleteIfExists(part);
      Files.deleteIfExists(journal);
      Files.delete(folder);
    }
  }
}
