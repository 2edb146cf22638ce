package io.jfabric.tests.harness;

/** Starts JVMs in namespaces of their own, which vanish with them. */
public final class Namespaces {
  private Namespaces() {}

  /** A JVM that sees its own mounts, after a shell script has changed them. */
  public static Launch withMounts(String script) {
    return unshared("-m", script);
  }

  /** A JVM in a network of its own, with only a loopback interface and what a script adds. */
  public static Launch withNetwork(String script) {
    // UCX finds its devices in /sys, which shows the network of whoever mounted it.
    return unshared("-mn", "mount -t sysfs sysfs /sys; ip link set lo up\n" + script);
  }

  /** A JVM that is process 1 of a PID namespace of its own, as in a container. */
  public static Launch asFirstProcess() {
    return unshared("-m", "set -- unshare --pid --mount-proc --kill-child \"$@\"");
  }

  private static Launch unshared(String kinds, String script) {
    boolean root = ProcessHandle.current().info().user().orElse("").equals("root");
    return Launch.java()
        .env("PATH", System.getenv("PATH") + ":/usr/sbin:/sbin")
        .under("unshare", root ? kinds : kinds + "r", "sh", "-ec", script + "\nexec \"$@\"", "sh");
  }
}
