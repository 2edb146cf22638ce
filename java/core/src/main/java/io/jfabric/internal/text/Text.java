package io.jfabric.internal.text;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;

/** Helpers for messages. Thread-safe. */
public final class Text {
  private static final int LONGEST = 300;

  private Text() {}

  /** Makes foreign text harmless in a log or terminal: one line, no escapes, bounded. */
  public static String printable(String text) {
    StringBuilder out = new StringBuilder();
    text.codePoints()
        .limit(LONGEST)
        .forEach(
            point -> {
              if (isInvisible(point)) {
                out.append(String.format(Locale.ROOT, "\\u%04x", point));
              } else {
                out.appendCodePoint(point);
              }
            });
    return text.codePointCount(0, text.length()) > LONGEST ? out + "..." : out.toString();
  }

  /** Foreign text, printable and in quotes. */
  public static String quote(String text) {
    return "'" + printable(text) + "'";
  }

  /** The candidate that the fewest edits turn the word into. */
  public static String nearest(String word, Collection<String> candidates) {
    String typed = printable(word).toLowerCase(Locale.ROOT);
    return candidates.stream()
        .min(
            Comparator.comparingInt((String name) -> distance(typed, name.toLowerCase(Locale.ROOT)))
                // Swapped letters are likelier than wrong ones.
                .thenComparingLong(name -> typed.chars().filter(c -> name.indexOf(c) < 0).count()))
        .orElse("");
  }

  private static boolean isInvisible(int point) {
    int type = Character.getType(point);
    return type == Character.CONTROL
        || type == Character.FORMAT
        || type == Character.LINE_SEPARATOR
        || type == Character.PARAGRAPH_SEPARATOR;
  }

  private static int distance(String from, String to) {
    int[] row = new int[to.length() + 1];
    for (int column = 0; column < row.length; column++) {
      row[column] = column;
    }
    for (int line = 1; line <= from.length(); line++) {
      int diagonal = row[0];
      row[0] = line;
      for (int column = 1; column < row.length; column++) {
        int replace = diagonal + (from.charAt(line - 1) == to.charAt(column - 1) ? 0 : 1);
        diagonal = row[column];
        row[column] = Math.min(replace, Math.min(row[column], row[column - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
