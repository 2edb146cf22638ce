package io.jfabric.tests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Follows each link of the manual to a file or a heading of this repository. */
class LinksTest {
  private static final Path ROOT = Path.of(System.getProperty("project.root"));
  private static final Pattern CODE = Pattern.compile("(?ms)^ *```.*?^ *```");
  private static final Pattern LINK = Pattern.compile("]\\(([^)#:\\s]*)(?:#([^)\\s]+))?\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)$");

  @Test
  void everyLinkLeadsSomewhere() throws IOException {
    List<Path> pages = new ArrayList<>();
    pages.addAll(List.of(ROOT.resolve("README.md"), ROOT.resolve("CHANGELOG.md")));
    try (Stream<Path> docs = Files.walk(ROOT.resolve("docs"))) {
      docs.filter(file -> file.toString().endsWith(".md")).sorted().forEach(pages::add);
    }

    List<String> broken = new ArrayList<>();
    for (Path page : pages) {
      brokenLinks(page).forEach(link -> broken.add(ROOT.relativize(page) + ": " + link));
    }

    assertThat(broken).isEmpty();
  }

  @Test
  void aMissingFileOrHeadingIsFound(@TempDir Path folder) throws IOException {
    Path page = folder.resolve("page.md");
    Files.writeString(
        page,
        """
        # A peer's `key`
        [a](#a-peers-key) [b](page.md#a-peers-key) [c](https://example.org/#top)
        [d](gone.md) [e](page.md#comment)
        ```sh
        # comment
        ```
        """);

    assertThat(brokenLinks(page)).containsExactly("gone.md", "page.md#comment");
  }

  private static List<String> brokenLinks(Path page) throws IOException {
    List<String> broken = new ArrayList<>();
    for (MatchResult link : LINK.matcher(prose(page)).results().toList()) {
      Path file = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      String anchor = link.group(2);
      if (!Files.exists(file) || (anchor != null && !anchors(file).contains(anchor))) {
        broken.add(link.group(1) + (anchor == null ? "" : "#" + anchor));
      }
    }
    return broken;
  }

  /** As GitHub makes them from the headings. */
  private static List<String> anchors(Path page) throws IOException {
    return HEADING
        .matcher(prose(page))
        .results()
        .map(heading -> heading.group(1).toLowerCase(Locale.ROOT))
        .map(heading -> heading.replaceAll("[^\\w -]", "").replace(' ', '-'))
        .toList();
  }

  private static String prose(Path page) throws IOException {
    return CODE.matcher(Files.readString(page)).replaceAll("");
  }
}
