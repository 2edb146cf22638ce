package io.jfabric.tests.harness;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Looks at this process's memory, to see which of a library's calls lead into jfabric. */
public final class Redirections {
  private record Mapping(long start, long end, boolean isCode, String file) {}

  private Redirections() {}

  /** For each pointer into jfabric's code that a library such as {@code libuct} holds, the file. */
  public static List<String> in(String library) throws IOException {
    List<Mapping> all = mappings();
    List<Mapping> ours =
        all.stream().filter(each -> each.isCode && each.file.contains("Datapath")).toList();
    List<String> targets = new ArrayList<>();
    try (RandomAccessFile memory = new RandomAccessFile("/proc/self/mem", "r")) {
      for (Mapping data : all) {
        if (data.isCode || !data.file.contains("/" + library + ".so")) {
          continue;
        }
        byte[] bytes = new byte[(int) (data.end - data.start)];
        memory.seek(data.start);
        memory.readFully(bytes);
        for (ByteBuffer words = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
            words.hasRemaining(); ) {
          long word = words.getLong();
          ours.stream()
              .filter(code -> code.start <= word && word < code.end)
              .forEach(code -> targets.add(code.file));
        }
      }
    }
    return targets;
  }

  private static List<Mapping> mappings() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .map(line -> line.split("\\s+", 6))
        .filter(fields -> fields.length == 6 && fields[1].startsWith("r"))
        .map(
            fields ->
                new Mapping(
                    Long.parseUnsignedLong(fields[0].split("-", 2)[0], 16),
                    Long.parseUnsignedLong(fields[0].split("-", 2)[1], 16),
                    fields[1].contains("x"),
                    fields[5]))
        .toList();
  }
}
