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
public abstract class OptionType<T> {
  private final String name;

  private OptionType(String name) {
    this.name = name;
  }

  /** Any text. */
  public static OptionType<String> text() {
    return new OptionType<>("text") {
      @Override
      String read(String text) {
        return text;
      }
    };
  }

  /** Text that matches a pattern in any case; {@code forms} says which in words. */
  public static OptionType<String> text(String pattern, String forms) {
    return new OptionType<>("text") {
      @Override
      String read(String text) {
        if (!text.matches("(?i)" + pattern)) {
          throw new IllegalArgumentException(Text.quote(text) + " is not " + forms + ".");
        }
        return text;
      }
    };
  }

  /** A range of ports, or nothing. */
  public static OptionType<String> ports() {
    return new OptionType<>("low-high") {
      @Override
      String read(String text) {
        return PortRange.parse(text).isAny() ? "" : text;
      }
    };
  }

  /** True or false. */
  public static OptionType<Boolean> flag() {
    return new OptionType<>("true|false") {
      @Override
      Boolean read(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
          case "true", "yes", "on", "1" -> true;
          case "false", "no", "off", "0" -> false;
          default ->
              throw new IllegalArgumentException(Text.quote(text) + " is neither true nor false.");
        };
      }
    };
  }

  /** A whole number within bounds. */
  public static OptionType<Integer> count(int least, int most) {
    return new OptionType<>("count") {
      @Override
      Integer read(String text) {
        if (!text.matches("-?\\d{1,18}")) {
          throw new IllegalArgumentException(
              Text.quote(text) + " is not a whole number. Write it in digits alone, as 4096.");
        }
        return (int) within(Long.parseLong(text), least, most, String::valueOf);
      }
    };
  }

  /** A number of bytes within bounds. */
  public static OptionType<Long> size(long least, long most) {
    return new OptionType<>("size") {
      @Override
      Long read(String text) {
        return within(Units.parseSize(text), least, most, Units::size);
      }

      @Override
      public String format(Long value) {
        return Units.size(value).replace(" ", "");
      }
    };
  }

  /** A time of at least some milliseconds. */
  public static OptionType<Duration> duration(long leastMillis) {
    return new OptionType<>("duration") {
      @Override
      Duration read(String text) {
        Duration value = Units.parseDuration(text);
        if (value.toMillis() < leastMillis) {
          throw new IllegalArgumentException(
              format(value) + " is too short. The least is " + leastMillis + "ms.");
        }
        return value;
      }

      @Override
      public String format(Duration value) {
        return Units.duration(value);
      }
    };
  }

  /** One constant of an enum, by its name in any case. */
  public static <E extends Enum<E>> OptionType<E> choice(Class<E> type) {
    List<String> names =
        Arrays.stream(type.getEnumConstants())
            .map(constant -> constant.name().toLowerCase(Locale.ROOT))
            .toList();
    return new OptionType<>(String.join("|", names)) {
      @Override
      E read(String text) {
        int index = names.indexOf(text.toLowerCase(Locale.ROOT));
        if (index < 0) {
          throw new IllegalArgumentException(
              "%s is not one of %s. Did you mean %s?"
                  .formatted(
                      Text.quote(text), String.join(", ", names), Text.nearest(text, names)));
        }
        return type.getEnumConstants()[index];
      }

      @Override
      public String format(E value) {
        return value.name().toLowerCase(Locale.ROOT);
      }
    };
  }

  /** What users see as the type. */
  public String name() {
    return name;
  }

  /** Reads a value, and names the option if it is bad. */
  public T parse(String option, String text) {
    try {
      return read(text.strip());
    } catch (IllegalArgumentException bad) {
      throw new IllegalArgumentException("Option " + option + ": " + bad.getMessage(), bad);
    }
  }

  /** Writes a value so that it can be read back. */
  public String format(T value) {
    return String.valueOf(value);
  }

  abstract T read(String text);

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
