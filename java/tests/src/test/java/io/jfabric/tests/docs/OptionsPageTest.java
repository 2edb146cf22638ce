package io.jfabric.tests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Option;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** The table at the end of docs/options.md is generated from the registry. */
class OptionsPageTest {
  private static final Path PAGE = Path.of(System.getProperty("project.root"), "docs/options.md");
  private static final String HEADING =
      "| option | type | default | range | meaning |\n|---|---|---|---|---|\n";
  private static final Pattern BOUND = Pattern.compile("The (?:least|most) is (.*)\\.$");

  @Test
  void theTableIsCurrent() throws IOException {
    String page = Files.readString(PAGE);
    assertThat(page).contains(HEADING);
    String current =
        page.substring(0, page.indexOf(HEADING))
            + HEADING
            + Option.all().stream().map(OptionsPageTest::row).collect(Collectors.joining());
    if (Boolean.getBoolean("jfabric.test.update")) {
      Files.writeString(PAGE, current);
    }

    assertThat(Files.readString(PAGE))
        .as("docs/options.md; run this test with -Djfabric.test.update=true to rewrite it")
        .isEqualTo(current);
  }

  private static <T> String row(Option<T> option) {
    String value = option.format(option.defaultValue());
    return "| `%s` | %s | %s | %s | %s |\n"
        .formatted(
            option.name(),
            option.type().replace("|", ", "),
            value.isEmpty() ? "" : "`" + value + "`",
            range(option),
            option.help().replace("|", "\\|"));
  }

  /** Taken from what the option refuses. */
  private static String range(Option<?> option) {
    Optional<String> least = bound(option, option.type().equals("count") ? "-1" : "0");
    Optional<String> most =
        bound(option, option.type().equals("count") ? "" + Integer.MAX_VALUE : "1048576G");
    return most.map(bound -> least.orElse("0") + " to " + bound)
        .or(() -> least.map(bound -> "from " + bound))
        .orElse("");
  }

  private static Optional<String> bound(Option<?> option, String extreme) {
    try {
      option.parse(extreme);
      return Optional.empty();
    } catch (IllegalArgumentException refused) {
      return BOUND.matcher(refused.getMessage()).results().map(match -> match.group(1)).findAny();
    }
  }
}
