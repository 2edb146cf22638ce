package io.jfabric.tests.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Fabric;
import io.jfabric.Transport;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bytedeco.javacpp.Loader;

/** Both libraries are installed, so no reason may say to install them. */
class LoadFailureTest {
  private static final String CLASS_PATH = System.getProperty("java.class.path");

  /** Prints each transport's name and reason. */
  public static final class Reasons {
    private Reasons() {}

    /** Takes no arguments. */
    public static void main(String[] none) {
      Fabric.transports().forEach(each -> System.out.println(each.name() + " " + each.reason()));
    }
  }

  @OnTransports(once = true)
  void nativeCodeRunsFromTheOneFolderThatAllowsItOrEveryReasonNamesNoexec(Rig rig)
      throws IOException {
    Path classes = rig.newFolder();
    String boot = "io/jfabric/bindings/boot/" + Loader.getPlatform() + "/libjniNativeBoot.so";
    Files.createDirectories(classes.resolve(boot).getParent());
    try (InputStream library = getClass().getClassLoader().getResourceAsStream(boot)) {
      Files.copy(library, classes.resolve(boot));
    }
    String path = classes + ":" + CLASS_PATH;

    assertThat(reasons(rig, noexec(classes, "exec"), path)).contains("ofi:tcp ", "ucx:tcp ");
    assertEach(reasons(rig, noexec(classes, "noexec"), path), "", "noexec", "-Djava.io.tmpdir");
  }

  @OnTransports(once = true)
  void missingJavaCppIsNamed(Rig rig) {
    String path =
        Stream.of(CLASS_PATH.split(":"))
            .filter(entry -> !entry.matches(".*/javacpp-[^/]*\\.jar"))
            .collect(Collectors.joining(":"));

    assertEach(reasons(rig, Launch.java(), path), "", "org.bytedeco:javacpp");
  }

  @Slow
  @OnTransports(once = true)
  void libraryThatIsFoundButUnusableIsNamed(Rig rig) throws IOException {
    Path folder = rig.newFolder();
    Transport libfabric =
        Fabric.transports().stream()
            .filter(each -> each.name().equals("ofi:tcp"))
            .findFirst()
            .orElseThrow();
    Files.copy(Path.of(libfabric.libraryPath()), folder.resolve("libfabric.so.1"));
    Files.createFile(folder.resolve("libucp.so.0"));
    Launch launch =
        Namespaces.withMounts(lock(folder))
            .env(
                "LD_LIBRARY_PATH",
                folder + ":" + System.getenv().getOrDefault("LD_LIBRARY_PATH", folder.toString()));

    List<String> reasons = reasons(rig, launch, CLASS_PATH);

    assertEach(
        reasons,
        "ofi",
        "libfabric.so.1",
        "Put that file on a file system that is not mounted noexec");
    assertEach(reasons, "ucx", "libucp.so.0", "damaged");
  }

  private static Launch noexec(Path folder, String sharedMemory) {
    return Namespaces.withNetwork(
            lock(folder) + "; mount -t tmpfs -o " + sharedMemory + " tmpfs /dev/shm")
        .flags("-Djava.io.tmpdir=" + folder, "-Duser.home=" + folder);
  }

  private static String lock(Path folder) {
    return "mount --bind %1$s %1$s; mount -o remount,bind,noexec %1$s".formatted(folder);
  }

  private static List<String> reasons(Rig rig, Launch launch, String classPath) {
    List<String> arguments = List.of("-cp", classPath, Reasons.class.getName());
    return rig.start(launch.arguments(arguments))
        .awaitSuccess()
        .lines()
        .filter(line -> line.matches("(ofi|ucx):.*"))
        .toList();
  }

  private static void assertEach(List<String> reasons, String library, String... words) {
    assertThat(reasons)
        .filteredOn(line -> line.startsWith(library))
        .isNotEmpty()
        .allSatisfy(line -> assertThat(line).contains(words).doesNotContain("Install"));
  }
}
