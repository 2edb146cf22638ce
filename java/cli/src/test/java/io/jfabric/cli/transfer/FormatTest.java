package io.jfabric.cli.transfer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.cli.files.Label;
import io.jfabric.cli.files.Output;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The notes between the two commands, and the files that a transfer resumes from. */
class FormatTest {
  private static final HexFormat HEX = HexFormat.of();
  private static final Offer OFFER = new Offer(10_000, 77, 4096);
  private static final String JOURNAL =
      "4a464d520100000010270000000000004d0000000000000000100000822e35e4" + "7f6b184245fcf6da";
  private static final String NOTE =
      "4a464d46" + "0200" + "0600" + "0100000000000000" + "0200000000000000" + "03000000" + "6e6f";

  @TempDir private Path folder;

  @Test
  void noteHasItsGoldenBytes() {
    Note note = new Note(Note.Step.FAILED, 1, 2, 3, "no");

    assertThat(HEX.formatHex(note.toBytes())).isEqualTo(NOTE);
    assertThat(Note.parse(HEX.parseHex(NOTE))).isEqualTo(note);
  }

  @Test
  void journalHasItsGoldenBytes() throws IOException {
    writeTwoBlocks();

    assertThat(HEX.formatHex(Files.readAllBytes(journal()))).isEqualTo(JOURNAL);
    assertThat(resumed()).isEqualTo(8192);
  }

  @Test
  void labelIsAModeAndOneNameThatStaysInItsFolder() {
    assertThat(new Label("a b", 0054).toText()).isEqualTo("054 a b");
    assertThat(Label.parse("054 a b")).isEqualTo(new Label("a b", 0054));
    for (String bad : List.of("", "644 ", "644 .", "644 ..", "644 ../a", "644 /a", "4755 a")) {
      assertThat(Label.parse(bad)).as(bad).isNull();
    }
  }

  @Test
  void partAndJournalArePrivate() throws IOException {
    writeTwoBlocks();

    assertPrivate();
  }

  @Test
  void readablePartOfVersion1ResumesAndBecomesPrivateAlsoBesideALink() throws IOException {
    Path elsewhere = Files.createDirectory(folder.resolve("elsewhere"));
    Files.createSymbolicLink(folder.resolve("out"), Files.createFile(elsewhere.resolve("file")));
    byte[] blocks = new byte[8192];
    Arrays.fill(blocks, 0, 4096, (byte) 1);
    Arrays.fill(blocks, 4096, 8192, (byte) 2);
    for (Path file :
        List.of(Files.write(part(), blocks), Files.write(journal(), HEX.parseHex(JOURNAL)))) {
      Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
    }

    assertThat(resumed()).isEqualTo(8192);
    assertPrivate();
  }

  @Test
  void linkInPlaceOfThePartOrTheJournalIsRefusedAndItsFileLeftAlone() throws IOException {
    Path other = Files.writeString(folder.resolve("other"), "mine");
    for (Path name : List.of(part(), journal())) {
      for (boolean hard : List.of(true, false)) {
        Path link = hard ? Files.createLink(name, other) : Files.createSymbolicLink(name, other);

        assertThatThrownBy(this::resumed).hasMessageContaining("is a link");

        Files.delete(link);
        assertThat(other).hasContent("mine");
        assertThat(folder.toFile().list()).containsExactly("other");
      }
    }
  }

  @Test
  void resumptionTrustsOnlyWhatComesBeforeTheDamage() throws IOException {
    Random random = new Random(1);
    for (int round = 0; round < 300; round++) {
      writeTwoBlocks();
      boolean inJournal = random.nextBoolean();
      Path file = inJournal ? journal() : part();
      byte[] bytes = Files.readAllBytes(file);
      // Bytes 4 to 7 of the journal are its version.
      int at = 8 + random.nextInt(bytes.length - 8);
      bytes[at] ^= (byte) (1 << random.nextInt(8));
      Files.write(file, random.nextBoolean() ? bytes : Arrays.copyOf(bytes, at));

      assertThat(resumed()).isEqualTo(at < (inJournal ? 36 : 4096) ? 0 : 4096);
      Files.deleteIfExists(journal());
    }
  }

  @Test
  void journalOfAnotherVersionIsLeftAlone() throws IOException {
    writeTwoBlocks();
    Files.write(journal(), HEX.parseHex(JOURNAL.replaceFirst("01", "02")));

    assertThatThrownBy(this::resumed).hasMessageContaining("has version 2");
    assertThat(part()).hasSize(8192);
  }

  @Test
  void secondReceiverOfTheSameOutputIsRefused() throws IOException {
    try (PartialFile first = new PartialFile(new Output(folder.resolve("out")))) {
      assertThatThrownBy(this::resumed).hasMessageContaining("Another jfabric receive");
      assertThat(first.length()).isZero();
    }
  }

  private void writeTwoBlocks() throws IOException {
    try (PartialFile partial = new PartialFile(new Output(folder.resolve("out")))) {
      partial.resume(OFFER, ByteBuffer.allocate(4096), () -> {});
      for (byte value = 1; value <= 2; value++) {
        byte[] block = new byte[4096];
        Arrays.fill(block, value);
        partial.append(ByteBuffer.wrap(block));
      }
    }
  }

  private long resumed() throws IOException {
    try (PartialFile partial = new PartialFile(new Output(folder.resolve("out")))) {
      partial.resume(OFFER, ByteBuffer.allocate(4096), () -> {});
      return partial.length();
    }
  }

  private void assertPrivate() throws IOException {
    for (Path file : List.of(part(), journal())) {
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
          .isEqualTo("rw-------");
    }
  }

  private Path part() {
    return folder.resolve("out.jfabric-part");
  }

  private Path journal() {
    return folder.resolve("out.jfabric-resume");
  }
}
