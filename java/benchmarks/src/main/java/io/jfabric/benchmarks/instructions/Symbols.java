package io.jfabric.benchmarks.instructions;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The files that this process has mapped, and their functions as {@code nm} lists them. */
final class Symbols {
  private static final Pattern MAPPING = Pattern.compile("(\\w{1,12})-(\\w+)(?: \\S+){4} +(.+)");
  private static final Pattern FUNCTION = Pattern.compile("(\\w+) (\\w+) [tTwWi] ([^(@]+).*");

  private final Ranges files = new Ranges();
  private final Map<String, Long> bases = new HashMap<>();
  private final Map<String, Ranges> functions = new HashMap<>();

  Symbols() throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/self/maps"))) {
      Matcher mapping = MAPPING.matcher(line);
      if (mapping.matches() && !mapping.group(3).isBlank()) {
        long start = Long.parseLong(mapping.group(1), 16);
        files.add(start, Long.parseLong(mapping.group(2), 16), mapping.group(3));
        bases.putIfAbsent(mapping.group(3), start);
      }
    }
  }

  /** Empty if no file is mapped there. */
  String fileAt(long address) {
    return files.nameAt(address);
  }

  /** Empty if the file has no symbol for it. */
  String functionAt(long address) throws IOException {
    String file = fileAt(address);
    Ranges known = functions.get(file);
    if (known == null) {
      known = read(file);
      functions.put(file, known);
    }
    return known.nameAt(address - bases.getOrDefault(file, 0L));
  }

  private static Ranges read(String file) throws IOException {
    Ranges found = new Ranges();
    for (String table : List.of("--dynamic", "--defined-only")) {
      Process nm =
          new ProcessBuilder("nm", "--demangle", "--print-size", table, file)
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
      try (BufferedReader output = nm.inputReader()) {
        for (String line = output.readLine(); line != null; line = output.readLine()) {
          Matcher function = FUNCTION.matcher(line.replace("(anonymous namespace)::", ""));
          if (function.matches()) {
            long start = Long.parseLong(function.group(1), 16);
            found.add(start, start + Long.parseLong(function.group(2), 16), function.group(3));
          }
        }
      }
    }
    return found;
  }

  private static final class Ranges {
    private final NavigableMap<Long, Range> byStart = new TreeMap<>();

    private record Range(long end, String name) {}

    void add(long start, long end, String name) {
      byStart.put(start, new Range(end, name));
    }

    String nameAt(long address) {
      Map.Entry<Long, Range> below = byStart.floorEntry(address);
      return below != null && address < below.getValue().end() ? below.getValue().name() : "";
    }
  }
}
