package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Where a contestant's two processors spend their time, by {@code perf}.
 *
 * @param sides for the connecting and the listening side, the percent of each {@link Part}
 */
record Profile(List<List<Integer>> sides) {
  private static final Duration LENGTH = Duration.ofMillis(700);
  private static final Pattern LINE =
      Pattern.compile("^[^;]*;\\s*(\\d+)\\s*;\\s*(\\d+)\\s*;([^;]*);([^;]*);(.*)$");

  /** The first whose expression is found in "thread;library;symbol" takes a sample. */
  enum Part {
    COMPILERS("JIT compilers", "^C[12] Compiler"),
    COPIES(
        "kernel's copies", "\\[k] (_copy_(to|from)_iter|rep_movs|copy_user|post_alloc|clear_page)"),
    KERNEL("rest of the kernel", "\\[k] "),
    JNI("jfabric's C++", ";libjni"),
    JAVA("Java and the JVM", ";(\\[JIT]|perf-\\d+\\.map|libjvm)"),
    LIBRARIES("libraries and libc", "");

    final String heading;
    private final Pattern sign;

    Part(String heading, String sign) {
      this.heading = heading;
      this.sign = Pattern.compile(sign);
    }
  }

  /** Something that keeps the processors busy for a moment. */
  @FunctionalInterface
  interface Round {
    void run() throws IOException;
  }

  static Profile of(List<Integer> cpus, Round round) throws IOException {
    Path folder = Files.createTempDirectory("jfabric-profile");
    Path data = folder.resolve("perf.data");
    try {
      List<String> record = new ArrayList<>(List.of("perf", "record", "-q", "-N", "-B"));
      record.addAll(List.of("-C", cpus.get(0) + "," + cpus.get(1), "-o", data.toString()));
      record.addAll(List.of("sh", "-c", "echo recording; cat"));
      try (Program perf = new Program(record, Map.of())) {
        perf.await("^recording");
        for (long start = System.nanoTime(); System.nanoTime() - start < LENGTH.toNanos(); ) {
          round.run();
        }
      }
      List<String> report = new ArrayList<>(List.of("perf", "report", "--stdio", "-n", "-t;"));
      report.addAll(List.of("--sort=cpu,comm,dso,sym", "-i", data.toString()));
      return parse(cpus, Program.outputOf(report));
    } finally {
      Files.deleteIfExists(data);
      Files.delete(folder);
    }
  }

  /** Leaves out the idle time between rounds, and perf itself. */
  @SuppressWarnings("EnumOrdinal") // The columns are in the order of the parts.
  static Profile parse(List<Integer> cpus, String report) throws IOException {
    long[][] samples = new long[cpus.size()][Part.values().length];
    for (String line : report.lines().toList()) {
      Matcher fields = LINE.matcher(line);
      if (fields.matches() && !fields.group(3).strip().matches("swapper|perf.*")) {
        String place = fields.group(3) + ";" + fields.group(4) + ";" + fields.group(5);
        Part part =
            Stream.of(Part.values())
                .filter(each -> each.sign.matcher(place).find())
                .findFirst()
                .orElseThrow();
        int side = cpus.indexOf(Integer.parseInt(fields.group(2)));
        samples[side][part.ordinal()] += Long.parseLong(fields.group(1));
      }
    }
    List<List<Integer>> sides = new ArrayList<>();
    for (long[] side : samples) {
      long all = LongStream.of(side).sum();
      if (all == 0) {
        throw new IOException("perf has no samples of a processor:\n" + report);
      }
      sides.add(LongStream.of(side).mapToObj(count -> Math.round(100f * count / all)).toList());
    }
    return new Profile(sides);
  }

  /** For each part, the percent of both sides. */
  List<String> cells() {
    return IntStream.range(0, Part.values().length)
        .mapToObj(part -> sides.get(0).get(part) + " / " + sides.get(1).get(part))
        .toList();
  }
}
