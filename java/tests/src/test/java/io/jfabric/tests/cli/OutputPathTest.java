package io.jfabric.tests.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.cli.Main;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Polling;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code receive} and {@code bcast} leave a folder just as the real {@code cp} does. */
class OutputPathTest {
  /** What a script has put in a folder, the output in it, and whether cp can write that. */
  private record Scene(String script, String output, boolean works) {}

  private static final List<Scene> SCENES =
      List.of(
          new Scene("", "new", true),
          new Scene("chmod 400 source", "new", true),
          new Scene("", "n".repeat(255), true),
          new Scene("echo old >out; chmod 600 out", "out", true),
          new Scene("seq 9000 >out; chmod 666 out; chown 12:34 out || :; ln out twin", "out", true),
          new Scene("echo old >out; chmod 200 out", "out", true),
          new Scene("mkdir far; echo old >far/file; ln -s far/file out", "out", true),
          new Scene("mkdir shut; echo old >shut/out; chmod 555 shut", "shut/out", true),
          new Scene("mkdir drop; chmod 300 drop", "drop/new", true),
          new Scene("mkdir out", "out", true),
          new Scene("mkdir far; echo old >far/source; ln -s far out", "out/", true),
          new Scene("mkfifo out; (cat out >part; mv part read) >log 2>&1 &", "out", true),
          new Scene("ln -s ../null out", "out", true),
          new Scene("ln -s ../full out", "out", false),
          new Scene("echo old >out; chmod 444 out", "out", false),
          new Scene("ln -s nothing out", "out", false),
          new Scene("ln -s out out", "out", false),
          new Scene("mkdir shut; chmod 555 shut", "shut/new", false),
          new Scene("mkdir -p out/source", "out", false),
          new Scene("", "none/new", false),
          new Scene("", "none/", false),
          new Scene("echo old >out", "out/", false));

  @OnTransports(once = true, seconds = 180)
  void everyKindOfOutputIsTreatedAsByCp(Rig rig) {
    String top = rig.newFolder().toString();
    Path temporary = rig.newFolder();
    String flags =
        " --transport=%s --device=%s --set=messenger.shared-memory=false"
            .formatted(rig.transport(), Suite.device());
    // Mounted devices cannot be replaced by mistake. Without these powers, root obeys modes too.
    String script =
        """
        for name in null full; do touch '%1$s'/$name; mount --bind /dev/$name '%1$s'/$name; done
        umask 027
        set -- setpriv --bounding-set=-dac_override,-dac_read_search,-fowner --inh-caps=-all "$@"
        """;
    rig.newJvm(Namespaces.withMounts(script.formatted(top)).flags("-Djava.io.tmpdir=" + temporary))
        .run(
            () -> {
              for (Scene scene : SCENES) {
                String expected = play(top, scene, OutputPathTest::cp);
                assertThat(play(top, scene, (from, to) -> receive(from, to, flags)))
                    .as("receive in " + scene)
                    .isEqualTo(expected);
                assertThat(play(top, scene, (from, to) -> bcast(from, to, flags)))
                    .as("bcast in " + scene)
                    .isEqualTo(expected);
              }
            });
    assertThat(temporary).isDirectoryNotContaining("glob:**jfabric*");
  }

  /** Returns each file's name, type, mode, owner, links and contents. */
  private static String play(String top, Scene scene, BiPredicate<String, String> command)
      throws IOException {
    Path folder = Files.createTempDirectory(Path.of(top), "scene");
    shell(folder, "seq 3000 >source; chmod 775 source\n" + scene.script);

    assertThat(command.test(folder + "/source", folder + "/" + scene.output))
        .as("success in " + scene)
        .isEqualTo(scene.works);

    Polling.until(() -> !scene.script.contains("mkfifo") || Files.exists(folder.resolve("read")));
    return shell(
        folder,
        """
        find . -type d ! -readable -exec chmod u+r {} ';' -prune
        find . -printf '%p %y %m %U:%G %n %l\\n' | sort
        find . -user "$(id -u)" ! -type l -exec chmod u+rw {} +
        find . -type f -exec cksum {} + | sort
        """);
  }

  private static boolean cp(String source, String output) {
    return shell(Path.of(source).getParent(), "cp source '" + output + "' && echo copied || :")
        .endsWith("copied\n");
  }

  private static boolean bcast(String source, String output, String flags) {
    String alone = " --set group.rank=0 --set group.size=1";
    return isDone(Outcome.of("bcast " + source + " --output " + output + alone + flags));
  }

  private static boolean receive(String source, String output, String flags) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    String[] line = ("receive --listen=" + Rig.ANY_PORT + " --output=" + output + flags).split(" ");
    CompletableFuture<Integer> receiver =
        CompletableFuture.supplyAsync(
            () -> Main.run(new PrintWriter(out, true), new PrintWriter(err, true), line),
            task -> new Thread(task).start());
    Matcher address = Pattern.compile("Listening on (\\S+)\n").matcher("");
    Polling.until(() -> receiver.isDone() || address.reset(err.toString()).find());
    if (!receiver.isDone()) {
      Outcome sender =
          Outcome.of("send " + source + " --block-size=4k --connect=" + address.group(1) + flags);
      assertThat(sender.exitCode()).as(sender.err()).isEqualTo(receiver.join());
    }
    return isDone(new Outcome(receiver.join(), out.toString(), err.toString()));
  }

  private static boolean isDone(Outcome outcome) {
    if (outcome.exitCode() != 0) {
      assertThat(outcome.failedWith(outcome.exitCode())).containsAnyOf("Cannot write", "no folder");
    }
    return outcome.exitCode() == 0;
  }

  private static String shell(Path folder, String script) {
    try {
      ProcessBuilder builder = new ProcessBuilder("sh", "-ec", script).directory(folder.toFile());
      Process shell = builder.redirectErrorStream(true).start();
      String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
      assertThat(shell.onExit().join().exitValue()).as(output).isZero();
      return output;
    } catch (IOException failed) {
      throw new AssertionError(failed);
    }
  }
}
