package io.jfabric.cli.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jfabric.Region;
import io.jfabric.cli.files.Disk;
import io.jfabric.cli.files.Label;
import io.jfabric.cli.files.Output;
import io.jfabric.cli.files.PrivateFile;
import io.jfabric.cli.files.Source;
import io.jfabric.cli.shell.Failure;
import io.jfabric.collectives.Collective;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.Layout;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Broadcasts a file in chunks; the next is on its way while one is written. */
final class FileBroadcast {
  private static final int CHUNK = 16 << 20;

  /** In place of a size or a checksum. */
  private static final long UNREADABLE = -1;

  private final Group group;
  private final int root;
  private final CRC32C checksum = new CRC32C();

  /** What every rank has, and where this one has it. */
  record Copy(Output output, long bytes) {}

  FileBroadcast(Group group, int root) {
    this.group = group;
    this.root = root;
  }

  /** Returns when every rank has the file. */
  Copy copy(Path file, Path given) {
    Path target = given;
    try (Source source = group.rank() == root ? open(file) : null) {
      long size = fromRoot(source == null ? 0 : source.size());
      if (size == UNREADABLE) {
        throw Failure.running("Rank " + root + " cannot read " + Disk.name(file) + ".");
      }
      byte[] text = source == null ? new byte[0] : source.label().toText().getBytes(UTF_8);
      Label label = Label.parse(new String(group.allgather(text).get(root), UTF_8));
      if (label == null) {
        throw Failure.running("The root names no file. Run one release on every rank.");
      }
      target = Output.resolve(given, label);
      Output output = new Output(target);
      if (output.isStream()) {
        try (FileChannel out = output.openStream()) {
          transfer(source, out, size);
        }
      } else {
        throughPart(source, output, label, size);
      }
      group.barrier();
      return new Copy(output, size);
    } catch (IOException failed) {
      throw Failure.running(
          "Cannot write %s: %s.".formatted(Disk.name(target), Disk.reason(failed)), failed);
    }
  }

  /** Ranks may share the output. A rerun takes over the part that a killed rank has left. */
  private void throughPart(@Nullable Source source, Output output, Label label, long size)
      throws IOException {
    Path part = output.workingFile(".jfabric-part-" + group.rank());
    try (FileChannel out = PrivateFile.open(part)) {
      if (!Disk.tryLock(out)) {
        throw Failure.running(
            "Another jfabric bcast is writing " + Disk.name(output.path()) + ". Let it end first.");
      }
      try {
        part.toFile().deleteOnExit();
        out.truncate(0);
        output.checkRoom(part, size, size);
        transfer(source, out, size);
        output.commit(part, out, label, group::poll);
      } finally {
        Files.deleteIfExists(part);
      }
    }
  }

  private void transfer(@Nullable Source source, FileChannel out, long size) throws IOException {
    // No rank's output changes unless every rank has accepted its own.
    group.barrier();
    stream(source == null ? null : source.file(), out, size);
    long sum = fromRoot(source != null && hasChanged(source) ? UNREADABLE : checksum.getValue());
    if (sum == UNREADABLE) {
      throw Failure.running(
          "The root's file has changed meanwhile. When nothing writes to it, run the command again.");
    }
    if (sum != checksum.getValue()) {
      throw Failure.running("The checksum differs from the root's. Try another transport.");
    }
  }

  private long fromRoot(long value) {
    long[] one = {value};
    group.broadcast(Layout.of(one), root);
    return one[0];
  }

  private Source open(Path file) {
    try {
      return Source.open(file);
    } catch (Failure unreadable) {
      fromRoot(UNREADABLE);
      throw Failure.running(String.valueOf(unreadable.getMessage()), unreadable);
    }
  }

  private static boolean hasChanged(Source source) {
    try {
      return source.hasChanged();
    } catch (IOException removed) {
      return true;
    }
  }

  private void stream(@Nullable FileChannel in, FileChannel out, long size) throws IOException {
    int chunk = (int) Math.min(CHUNK, size);
    try (Region memory = group.messenger().allocate(2L * chunk)) {
      ByteBuffer view = memory.asByteBuffer();
      ByteBuffer arrived = view.slice(0, 0);
      for (long at = 0; at < size; at += chunk) {
        int half = (int) (at / chunk % 2) * chunk;
        int length = (int) Math.min(chunk, size - at);
        ByteBuffer next = view.slice(half, length);
        if (in != null) {
          read(in, at, next);
        }
        Collective moving = group.startBroadcast(Layout.of(memory.slice(half, length)), root);
        write(out, arrived);
        moving.await();
        arrived = next;
      }
      write(out, arrived);
    }
  }

  private static void read(FileChannel in, long at, ByteBuffer into) {
    try {
      Disk.read(in, at, into, into.capacity());
    } catch (IOException failed) {
      throw Failure.running("Cannot read the file: " + Disk.reason(failed) + ".", failed);
    }
  }

  /** In steps, since the broadcast moves only while it is polled. */
  private void write(FileChannel out, ByteBuffer bytes) throws IOException {
    for (int at = 0; at < bytes.limit(); at += CHUNK / 16) {
      ByteBuffer step = bytes.slice(at, Math.min(CHUNK / 16, bytes.limit() - at));
      checksum.update(step.duplicate());
      Disk.append(out, step);
      group.poll();
    }
  }
}
