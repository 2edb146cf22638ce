package io.jfabric.internal.setup;

import io.jfabric.internal.text.PortRange;
import io.jfabric.internal.text.Text;
import io.jfabric.internal.text.Units;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/**
 * How the values of one option are read, checked and written. Immutable.
 *
 * @param <T> the type of a value
 */
public final class OptionType<T> {
  private final String name;
  private final Function<String, T> reader;
  private final Function<T, String> writer;

  private OptionType(String name, Function<String, T> reader, Function<T, String> writer) {
    this.name = name;
    this.reader = reader;
    this.writer = writer;
  }

  /** Any text. */
  public static OptionType<String> text() {
    return new OptionType<>("text", text -> text, String::valueOf);
  }

  /** Text that matches a pattern in any case; {@code forms} says which in words. */
  public static OptionType<String> text(String pattern, String forms) {
    return new OptionType<>(
        "text", text -> matching(text, "(?i)" + pattern, forms), String::valueOf);
  }

  /** A range of ports, or nothing. */
  public static OptionType<String> ports() {
    return new OptionType<>(
        "low-high", text -> PortRange.parse(text).isAny() ? "" : text, String::valueOf);
  }

  /** True or false. */
  public static OptionType<Boolean> flag() {
    return new OptionType<>("true|false", OptionType::readFlag, String::valueOf);
  }

  /** A whole number within bounds. */
  public static OptionType<Integer> count(int least, int most) {
    return new OptionType<>("count", text -> readCount(text, least, most), String::valueOf);
  }

  /** A number of bytes within bounds. */
  public static OptionType<Long> size(long least, long most) {
    return new OptionType<>(
        "size",
        text -> within(Units.parseSize(text), least, most, Units::size),
        value -> Units.size(value).replace(" ", ""));
  }

  /** A time of at least some milliseconds. */
  public static OptionType<Duration> duration(long leastMillis) {
    return new OptionType<>("duration", text -> readDuration(text, leastMillis), Units::duration);
  }

  /** One constant of an enum, by its name in any case. */
  public static <E extends Enum<E>> OptionType<E> choice(Class<E> type) {
    Function<E, String> writer = constant -> constant.name().toLowerCase(Locale.ROOT);
    List<String> names = Arrays.stream(type.getEnumConstants()).map(writer).toList();
    return new OptionType<>(
        String.join("|", names), text -> type.getEnumConstants()[indexOf(text, names)], writer);
  }

  /** What users see as the type. */
  public String name() {
    return name;
  }

  /** Reads a value, and names the option if it is bad. */
  public T parse(String option, String text) {
    try {
      return reader.apply(text.strip());
    } catch (IllegalArgumentException bad) {
      throw new IllegalArgumentException("Option " + option + ": " + bad.getMessage(), bad);
    }
  }

  /** Writes a value so that it can be read back. */
  public String format(T value) {
    return writer.apply(value);
  }

  private static String matching(String text, String pattern, String forms) {
    if (!text.matches(pattern)) {
      throw new IllegalArgumentException(Text.quote(text) + " is not " + forms + ".");
    }
    return text;
  }

  private static boolean readFlag(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on", "1" -> true;
      case "false", "no", "off", "0" -> false;
      default ->
          throw new IllegalArgumentException(Text.quote(text) + " is neither true nor false.");
    };
  }

  private static int readCount(String text, int least, int most) {
    matching(text, "-?\\d{1,18}", "a whole number. Write it in digits alone, as 4096");
    return (int) within(Long.parseLong(text), least, most, String::valueOf);
  }

  private static Duration readDuration(String text, long leastMillis) {
    Duration value = Units.parseDuration(text);
    if (value.toMillis() < leastMillis) {
      throw new IllegalArgumentException(
          Units.duration(value) + " is too short. The least is " + leastMillis + "ms.");
    }
    return value;
  }

  private static int indexOf(String text, List<String> names) {
    int index = names.indexOf(text.toLowerCase(Locale.ROOT));
    if (index < 0) {
      throw new IllegalArgumentException(
          "%s is not one of %s. Did you mean %s?"
              .formatted(Text.quote(text), String.join(", ", names), Text.nearest(text, names)));
    }
    return index;
  }

  private static long within(long value, long least, long most, Function<Long, String> show) {
    if (value < least) {
      throw new IllegalArgumentException(
          show.apply(value) + " is too small. The least is " + show.apply(least) + ".");
    }
    if (value > most) {
      throw new IllegalArgumentException(
          show.apply(value) + " is too large. The most is " + show.apply(most) + ".");
    }
    return value;
  }
}
