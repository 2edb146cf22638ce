package io.jfabric.bindings.boot;

import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.bytedeco.javacpp.Loader;
import org.bytedeco.javacpp.annotation.Properties;
import org.jspecify.annotations.Nullable;

/**
 * Loads the JNI library of a preset class from the class path or the module path.
 *
 * <p>JavaCPP's own loader is told to leave it alone, by a {@code #} after the library's name. Its
 * cache needs a folder that outlives the process and is keyed by the jar's file name, so two
 * applications named {@code app.jar} overwrite each other's libraries.
 */
final class JniLibrary {
  /** What the dynamic linker says of a file on a file system that is mounted noexec. */
  static final String NO_EXECUTION = "failed to map segment";

  private JniLibrary() {}

  static void load(Class<?> preset) {
    String name = preset.getAnnotation(Properties.class).value()[0].library().replace("#", "");
    String file = "lib" + name + ".so";
    URL url = find(preset.getPackageName().replace('.', '/'), file);
    if (url == null) {
      throw new UnsatisfiedLinkError(
          "Cannot find "
              + file
              + " for "
              + Loader.getPlatform()
              + ". Add the jfabric-bindings jars with that classifier, or build jfabric on this"
              + " platform; it runs on Linux only.");
    }
    // The JVM gives a file to one class loader only.
    boolean isOnlyCopy = preset.getClassLoader() == ClassLoader.getSystemClassLoader();
    if (!isOnlyCopy || !url.getProtocol().equals("file") || !loadInPlace(toPath(url))) {
      inPrivateFolder(file, folder -> loadCopy(url, folder.resolve(file)));
    }
  }

  /** Finds a file for this platform. No module hides it: the folder's name is no package name. */
  static @Nullable URL find(String folder, String file) {
    return JniLibrary.class
        .getClassLoader()
        .getResource(folder + "/" + Loader.getPlatform() + "/" + file);
  }

  /** Unpacks and loads libraries. */
  interface Unpacker {
    void unpackInto(Path folder) throws IOException;
  }

  /** Runs the unpacker in the first place that may be both written and executed. */
  static void inPrivateFolder(String what, Unpacker unpacker) {
    StringBuilder failures = new StringBuilder();
    for (String place :
        List.of(
            System.getProperty("java.io.tmpdir"), System.getProperty("user.home"), "/dev/shm")) {
      try {
        Path folder = Files.createTempDirectory(Path.of(place).toAbsolutePath(), "jfabric-");
        try {
          if (allowsExecution(folder)) {
            unpacker.unpackInto(folder);
            return;
          }
          failures.append("; ").append(place).append(" is noexec");
        } finally {
          // This removes an empty folder only.
          folder.toFile().delete();
        }
      } catch (IOException e) {
        failures.append("; ").append(e);
      } catch (UnsatisfiedLinkError e) {
        // A bare name is that of a library which ours links, and which lies elsewhere.
        if (!String.valueOf(e.getMessage())
            .matches("(?s).*/jfabric-\\d+/[^/:]+: " + NO_EXECUTION + ".*")) {
          throw e;
        }
        failures.append("; ").append(place).append(" is noexec");
      }
    }
    throw new UnsatisfiedLinkError(
        "Cannot unpack "
            + what
            + failures
            + ". Set -Djava.io.tmpdir to a folder that is writable and not mounted noexec.");
  }

  /** Asked beforehand, since the dynamic linker's own refusal is in the user's language. */
  private static boolean allowsExecution(Path folder) throws IOException {
    Path probe = Files.createFile(folder.resolve("probe"));
    try {
      return !probe.toFile().setExecutable(true) || Files.isExecutable(probe);
    } finally {
      Files.delete(probe);
    }
  }

  static void copy(URL url, Path file) throws IOException {
    try (InputStream in = url.openStream()) {
      Files.copy(in, file);
    }
  }

  /** False if the file's own file system is mounted noexec. */
  private static boolean loadInPlace(Path file) {
    try {
      System.load(file.toString());
      return true;
    } catch (UnsatisfiedLinkError e) {
      return false; // If the cause is another, a copy fails with it too.
    }
  }

  private static void loadCopy(URL url, Path file) throws IOException {
    try {
      copy(url, file);
      System.load(file.toString());
    } finally {
      Files.deleteIfExists(file);
    }
  }

  private static Path toPath(URL url) {
    try {
      return Path.of(url.toURI());
    } catch (URISyntaxException e) {
      // Some class loaders do not escape their URLs.
      return Path.of(url.getPath());
    }
  }
}
