package io.jfabric.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.jfabric.Option;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InfoTest {
  @Test
  void jsonHasALineForEachTransportAndDevice() {
    List<JsonObject> lines = Outcome.of("info --json").json();

    for (JsonObject line : lines) {
      assertThat(line.keySet())
          .contains("transport", "device", "library_version", "capabilities", "link_mbit_per_s");
      boolean available = line.get("available").getAsBoolean();
      assertThat(line.get("reason").getAsString().isEmpty()).as("%s", line).isEqualTo(available);
      if (available) {
        assertThat(line.get("capabilities").toString()).contains("\"tag\"", "\"stream\"", "\"am\"");
        assertThat(line.get("library_version").getAsString()).matches("\\d+\\.\\d+.*");
      }
    }
    assertThat(lines.stream().filter(line -> line.get("available").getAsBoolean()))
        .extracting(line -> line.get("transport").getAsString())
        .containsAll(Suite.transports());
    assertThat(lines).filteredOn(line -> line.get("auto").getAsBoolean()).hasSize(1);
  }

  @Test
  void textNamesTheLibrariesAndWhatAutoChooses() {
    assertThat(Outcome.of("info --device lo").succeeded().out())
        .containsPattern("libfabric +\\d+\\.\\d+\\S* +/\\S*libfabric\\.so")
        .containsPattern("UCX +\\d+\\.\\d+\\S* +/\\S*libucp\\.so")
        .containsPattern("ucx:tcp +lo .* tag tag_mask")
        .contains("auto chooses ofi:tcp on lo.");
  }

  @Test
  void workaroundsAreListedAsActiveOrWithWhyTheyAreOff() {
    assertThat(Outcome.of("info").succeeded().out())
        .containsPattern("ucx:tcp +progress endpoints .* active");
    assertThat(Outcome.of("info --json --set workarounds=false").json())
        .allMatch(line -> line.getAsJsonArray("workarounds").isEmpty())
        .anySatisfy(
            line ->
                assertThat(line.get("workarounds_off").toString())
                    .contains("\"shm\":\"The option workarounds is false"));
  }

  @Test
  void optionsShowWhatFlagsAndTheFileSet(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("a.properties"), "wait=spin\nloop.queue=7\n");

    List<JsonObject> lines =
        Outcome.of("info --options --json --timeout 1500ms --set loop.queue=9 --config " + file)
            .json();

    assertThat(lines).hasSameSizeAs(Option.all());
    assertThat(lines)
        .extracting(
            line -> line.get("option").getAsString() + "=" + line.get("value").getAsString())
        .contains("wait=spin", "loop.queue=9", "timeout=1500ms", "close.timeout=2s");
  }

  @Test
  void aMissingOrWrongFileIsWrongUsage(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("a.properties");
    assertThat(Outcome.of("info --config " + file).failedWith(2)).contains("a.properties");

    Files.writeString(file, "wiat=spin\n");
    assertThat(Outcome.of("info --config " + file).failedWith(2)).contains("wiat", "wait");
  }
}
