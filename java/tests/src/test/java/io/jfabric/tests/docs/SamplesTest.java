package io.jfabric.tests.docs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs the manual's samples. {@code -Djfabric.test.page=tags.md} picks one page. */
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class SamplesTest {
  private static final Path ROOT = Path.of(System.getProperty("project.root"));

  @TestFactory
  Stream<DynamicTest> everySampleRuns(@TempDir Path folder) throws Exception {
    List<Sample> samples = new ArrayList<>();
    try (Stream<Path> docs = Files.walk(ROOT.resolve("docs"))) {
      for (Path page :
          Stream.concat(Stream.of(ROOT.resolve("README.md")), docs.sorted()).toList()) {
        String name = ROOT.relativize(page).toString();
        if (name.endsWith(".md")
            && name.contains(System.getProperty("jfabric.test.page", ""))
            && Files.exists(page)) {
          String markdown = Files.readString(page);
          List<Sample> found = Sample.find(name, markdown);
          assertThat(found).as(name).hasSize(markdown.split("(?i)```java\\b", -1).length - 1);
          samples.addAll(found);
        }
      }
    }
    assertThat(samples).isNotEmpty();
    Map<Sample, String> faults = faults(samples, folder);
    return samples.stream()
        .map(sample -> dynamicTest(sample.toString(), () -> assertNoFault(sample, faults)));
  }

  @Test
  void wrongSamplesAreReportedWithTheirLine(@TempDir Path folder) throws Exception {
    String page =
        """
        ```java
        peer.noSuchMethod();
        ```
        <!-- before: long sent = 5; -->
        <!-- after: assertThat(sent).isEqualTo(7); -->
        ```java
        sent++;
        ```
        ```java
        worker.listen(":80");
        ```
        ```java
        Endpoint far = worker.connect("node2:7471");
        Endpoint near = worker.listen(":7471").accept();
        worker.receive(buffer, Match.tag(7)).await();
        far.send(buffer.slice(0, 8), 1).await();
        worker.receive(buffer.slice(8, 8), Match.tag(2)).await();
        assertThat(buffer.getLong(8)).isEqualTo(42);
        ```
        """;
    List<Sample> samples = Sample.find("page.md", page);

    Map<Sample, String> faults = faults(samples, folder);

    assertThat(faults.get(samples.get(0))).contains("Statements.java:2", "noSuchMethod");
    assertThat(faults.get(samples.get(1))).contains("expected: 7L", "but was: 6L");
    assertThat(faults.get(samples.get(2))).contains("page.md:9 would leave loopback");
    assertNoFault(samples.get(3), faults);
  }

  private static void assertNoFault(Sample sample, Map<Sample, String> faults) {
    if (faults.containsKey(sample)) {
      throw new AssertionError("The sample at " + sample + " failed:\n" + faults.get(sample));
    }
  }

  private static Map<Sample, String> faults(List<Sample> samples, Path folder) throws Exception {
    Path classes = Files.createDirectory(folder.resolve("classes"));
    Map<Sample, String> faults = compile(samples, classes);
    List<Sample> compiled = samples.stream().filter(each -> !faults.containsKey(each)).toList();
    String output = run(compiled, classes, folder);
    for (Sample sample : compiled) {
      if (!output.contains(SampleRunner.PASSED + sample.className() + "\n")) {
        int begin = output.indexOf(SampleRunner.BEGIN + sample.className() + "\n");
        int end = output.indexOf(SampleRunner.BEGIN, begin + 1);
        faults.put(
            sample,
            begin < 0
                ? "The JVM ended before it: "
                    + output.substring(Math.max(0, output.length() - 2000))
                : output.substring(begin, end < 0 ? output.length() : end));
      }
    }
    return faults;
  }

  private static Map<Sample, String> compile(List<Sample> samples, Path classes)
      throws IOException {
    Map<Sample, String> faults = new LinkedHashMap<>();
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    List<String> options =
        List.of("-proc:none", "-cp", System.getProperty("java.class.path"), "-d", "" + classes);
    try (StandardJavaFileManager files =
        compiler.getStandardFileManager(null, Locale.ROOT, UTF_8)) {
      for (Sample sample : samples) {
        try {
          Path source = classes.resolveSibling(sample.simpleName() + ".java");
          Files.writeString(source, sample.source());
          StringWriter errors = new StringWriter();
          if (!compiler
              .getTask(errors, files, null, options, null, files.getJavaFileObjects(source))
              .call()) {
            faults.put(sample, errors.toString());
          }
          Files.delete(source);
        } catch (IllegalArgumentException refused) {
          faults.put(sample, refused.toString());
        }
      }
    }
    return faults;
  }

  private static String run(List<Sample> samples, Path classes, Path folder) throws Exception {
    List<String> arguments = new ArrayList<>();
    arguments.addAll(List.of(classes.toString(), "" + Suite.patience().toSeconds()));
    samples.forEach(sample -> arguments.addAll(List.of(sample.className(), sample.transport())));
    Path log = folder.resolve("output");
    Process runner =
        Launch.java()
            .flags("-ea", "-Djfabric.close.timeout=200ms")
            .flags("--add-opens=java.base/java.nio=ALL-UNNAMED") // For Arrow.
            .main(SampleRunner.class, arguments.toArray(String[]::new))
            .directory(Files.createDirectory(folder.resolve("work")).toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      runner.waitFor();
    } finally {
      runner.destroyForcibly();
    }
    String output = new String(Files.readAllBytes(log), UTF_8);
    assertThat(output).doesNotContain("in native method", "WARNING: JNI");
    return output;
  }
}
