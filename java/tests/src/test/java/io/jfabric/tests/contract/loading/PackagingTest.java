package io.jfabric.tests.contract.loading;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.module.ModuleFinder;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;

/** Each test runs every transport, from what this build has put on the class path. */
class PackagingTest {
  private static final String MAIN = Application.class.getName();
  private static final String MAIN_FILE = MAIN.replace('.', '/') + ".class";
  private static final List<String> MODULES =
      List.of(
          "io.jfabric",
          "io.jfabric.core",
          "io.jfabric.host",
          "io.jfabric.ofi",
          "io.jfabric.ucx",
          "io.jfabric.bindings.boot",
          "io.jfabric.bindings.libfabric",
          "io.jfabric.bindings.ucx",
          "org.bytedeco.javacpp");

  @OnTransports(once = true)
  void applicationRunsAsAModule(Rig rig) throws IOException {
    Path application = rig.newFolder();
    Files.createDirectories(application.resolve(MAIN_FILE).getParent());
    Files.write(application.resolve(MAIN_FILE), mainClass());
    Path descriptor =
        Files.writeString(
            application.resolve("module-info.java"), "module application { requires io.jfabric; }");
    String modules = product().stream().map(Path::toString).collect(Collectors.joining(":"));
    ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
    assertThat(
            javac.run(
                System.out,
                System.err,
                "-p",
                modules,
                "-d",
                application.toString(),
                descriptor.toString()))
        .isZero();

    assertDelivers(
        rig,
        "--enable-native-access=org.bytedeco.javacpp,io.jfabric.bindings.boot,io.jfabric.bindings.libfabric,io.jfabric.bindings.ucx",
        "-p",
        modules + ":" + application,
        "-m",
        "application/" + MAIN);
  }

  @OnTransports(once = true)
  void applicationRunsFromOneShadedJarWithoutAHomeFolder(Rig rig) throws IOException {
    Map<String, byte[]> files = new TreeMap<>(Map.of(MAIN_FILE, mainClass()));
    for (Path entry : product()) {
      try (FileSystem zip = Files.isDirectory(entry) ? null : FileSystems.newFileSystem(entry)) {
        merge(zip == null ? entry : zip.getPath("/"), files);
      }
    }
    Path folder = rig.newFolder();
    Path jar = folder.resolve("my application.jar");
    Manifest manifest = new Manifest();
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, MAIN);
    try (JarOutputStream out =
        new JarOutputStream(new BufferedOutputStream(Files.newOutputStream(jar)), manifest)) {
      out.setLevel(0);
      for (Map.Entry<String, byte[]> file : files.entrySet()) {
        out.putNextEntry(new ZipEntry(file.getKey()));
        out.write(file.getValue());
      }
    }

    assertDelivers(
        rig,
        "-Duser.home=" + folder.resolve("missing"),
        "-Djava.io.tmpdir=" + folder,
        "-jar",
        jar.toString());

    assertThat(folder.resolve("missing")).doesNotExist();
  }

  private static void assertDelivers(Rig rig, String... arguments) {
    List<String> all =
        Stream.concat(Stream.of(arguments), Stream.of(ProcessTest.everyTransport())).toList();

    assertThat(rig.start(Launch.java().arguments(all)).awaitSuccess())
        .matches(
            Suite.transports().stream().map(PackagingTest::output).collect(Collectors.joining()));
  }

  /** A pattern for all that a transport prints. It warns only if it cannot have its workarounds. */
  private static String output(String transport) {
    String warning = ".*\nWARNING: " + transport + " runs without .* -Bsymbolic-functions.*\n";
    return (Suite.library().equals("symbolic") ? warning : "") + transport + " delivered 42\n";
  }

  /** Does what a shading plugin does: it joins service files, and drops module descriptors. */
  private static void merge(Path root, Map<String, byte[]> files) throws IOException {
    try (Stream<Path> walk = Files.walk(root)) {
      for (Path file : walk.filter(Files::isRegularFile).toList()) {
        String name = root.relativize(file).toString();
        if (name.startsWith("META-INF/services/")) {
          String earlier = new String(files.getOrDefault(name, new byte[0]), UTF_8);
          files.put(name, (earlier + Files.readString(file) + "\n").getBytes(UTF_8));
        } else if (!name.startsWith("META-INF/") && !name.equals("module-info.class")) {
          files.put(name, Files.readAllBytes(file));
        }
      }
    }
  }

  /** The library's own modules, with their jars of native code if those are separate. */
  private static List<Path> product() {
    return Stream.of(System.getProperty("java.class.path").split(":"))
        .map(Path::of)
        .filter(PackagingTest::isProduct)
        .toList();
  }

  private static boolean isProduct(Path entry) {
    String name = entry.getFileName().toString();
    if (name.matches("jfabric-.*-linux-.*\\.jar")) {
      return true;
    }
    boolean candidate =
        name.matches("(jfabric|javacpp)-.*\\.jar")
            || Files.exists(entry.resolve("module-info.class"));
    return candidate
        && ModuleFinder.of(entry).findAll().stream()
            .anyMatch(module -> MODULES.contains(module.descriptor().name()));
  }

  private static byte[] mainClass() throws IOException {
    try (InputStream in = Application.class.getResourceAsStream("/" + MAIN_FILE)) {
      return in.readAllBytes();
    }
  }
}
