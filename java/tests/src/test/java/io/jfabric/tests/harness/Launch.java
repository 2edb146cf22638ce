package io.jfabric.tests.harness;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How to start a JVM: the test's own binary and class path, checked JNI, and a quick start. */
public final class Launch {
  private final List<String> wrapper = new ArrayList<>();
  private final List<String> flags = new ArrayList<>();
  private final Map<String, String> environment = new HashMap<>();
  private boolean optimizing;

  private Launch() {}

  /** The usual JVM. */
  public static Launch java() {
    return new Launch();
  }

  /** Adds JVM flags. */
  public Launch flags(String... more) {
    flags.addAll(List.of(more));
    return this;
  }

  /** Keeps the optimizing compiler, for long loops. */
  public Launch optimizing() {
    optimizing = true;
    return this;
  }

  /** Sets an environment variable. */
  public Launch env(String name, String value) {
    environment.put(name, value);
    return this;
  }

  /** Runs it under a command that ends by executing its arguments, so that the pid is the JVM's. */
  public Launch under(String... command) {
    wrapper.addAll(List.of(command));
    return this;
  }

  /** Allows 512 descriptors, and keeps the JIT compiler from taking one for the cgroup's files. */
  public Launch withFewDescriptors() {
    return flags("-XX:-UseContainerSupport").under("prlimit", "--nofile=512");
  }

  /** Runs a class of the test's class path. */
  public ProcessBuilder main(Class<?> main, String... arguments) {
    List<String> rest = new ArrayList<>();
    rest.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    rest.addAll(List.of(arguments));
    return arguments(rest);
  }

  /** Runs whatever these arguments name, such as a jar or a module. */
  public ProcessBuilder arguments(List<String> arguments) {
    List<String> command = new ArrayList<>(wrapper);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-Xcheck:jni",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-XX:-CreateCoredumpOnCrash",
            "-XX:ErrorFile=" + System.getProperty("java.io.tmpdir") + "/hs_err_pid%p.log",
            "--enable-native-access=ALL-UNNAMED"));
    if (!optimizing) {
      command.add("-XX:TieredStopAtLevel=1");
    }
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith(Suite.PREFIX)) {
        command.add("-D" + name + "=" + System.getProperty(name));
      }
    }
    command.addAll(flags);
    command.addAll(arguments);
    ProcessBuilder program = new ProcessBuilder(command);
    program.environment().remove("CLASSPATH"); // Surefire sets it.
    program.environment().putAll(environment);
    return program;
  }
}
