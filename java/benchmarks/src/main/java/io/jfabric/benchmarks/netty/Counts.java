package io.jfabric.benchmarks.netty;

import io.jfabric.cli.perf.JvmCounters;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** A measured program's side of the talk with the benchmark. One thread uses it. */
public final class Counts {
  private Counts() {}

  /** Does something so many times, and returns the nanoseconds that all took. */
  public interface Round {
    /** Runs it. */
    long nanosFor(long count) throws Exception;
  }

  /** Answers each count on the input with a mean time, and 0 with the compilers' time so far. */
  public static void serve(Round round) throws Exception {
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      long count = Long.parseLong(line);
      System.out.println(
          count == 0
              ? "compiled " + JvmCounters.compilerMillis()
              : "nanos " + (double) round.nanosFor(count) / count);
    }
  }
}
