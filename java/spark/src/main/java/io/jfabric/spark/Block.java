package io.jfabric.spark;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A run of partitions in one map's output. Being numbers alone, it can name no other file. */
record Block(int shuffle, long map, int startPartition, int endPartition) {
  private static final Pattern NAME = Pattern.compile("shuffle_(\\d+)_(\\d+)_(\\d+)(?:_(\\d+))?");

  Block {
    if (shuffle < 0 || map < 0 || startPartition < 0 || endPartition <= startPartition) {
      throw new IllegalArgumentException("A request names no shuffle block.");
    }
  }

  /** Reads Spark's name of a block or a batch of them; null for any other kind. */
  static @Nullable Block parse(String name) {
    Matcher parts = NAME.matcher(name);
    if (!parts.matches()) {
      return null;
    }
    int start = Integer.parseInt(parts.group(3));
    int end = parts.group(4) == null ? start + 1 : Integer.parseInt(parts.group(4));
    return new Block(Integer.parseInt(parts.group(1)), Long.parseLong(parts.group(2)), start, end);
  }
}
