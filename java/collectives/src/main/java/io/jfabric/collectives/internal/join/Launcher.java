package io.jfabric.collectives.internal.join;

import io.jfabric.internal.text.Text;
import java.util.Map;

/** Reads a specification from the environment of the program that started this one. Thread-safe. */
public final class Launcher {
  private static final int KUBERNETES_PORT = 7470;

  /** Slurm's steps get ports from here up, below the ones that Linux hands out. */
  private static final int FIRST_SLURM_PORT = 20_000;

  private static final int SLURM_PORTS = 10_000;

  private final Map<String, String> environment;

  private record Hints(int rank, int size, String rendezvous) {}

  private Launcher(Map<String, String> environment) {
    this.environment = environment;
  }

  /**
   * The specification that the options and, for those that are not set, the environment give.
   *
   * @throws IllegalArgumentException if something is missing
   */
  public static JoinSpec spec(
      int rank, int size, String rendezvous, Map<String, String> environment) {
    Hints found = new Launcher(environment).hints();
    int ownRank = rank >= 0 ? rank : found.rank;
    int ownSize = size > 0 ? size : found.size;
    String place = rendezvous.isBlank() ? found.rendezvous : rendezvous.strip();
    if (ownRank < 0) {
      throw new IllegalArgumentException(
          "This process has no rank. Start it with jfabric run, mpirun, srun, torchrun or as an"
              + " indexed job, or set JFABRIC_GROUP_RANK, _SIZE and _RENDEZVOUS.");
    }
    if (ownSize <= 0) {
      throw new IllegalArgumentException(
          "The launcher does not tell the number of ranks. Set JFABRIC_GROUP_SIZE.");
    }
    if (place.isEmpty() && ownSize > 1) {
      throw new IllegalArgumentException(
          "The launcher does not tell where rank 0 is. Set JFABRIC_GROUP_RENDEZVOUS to its"
              + " host:port on every rank, as with mpirun -x.");
    }
    return new JoinSpec(ownRank, ownSize, place);
  }

  /** The first host of a list such as {@code gpu[07-09,12],cpu1}. */
  static String firstHost(String list) {
    return list.replaceAll("\\[(\\d+)[^\\]]*]", "$1").replaceFirst(",.*", "");
  }

  /** Launchers nest, as torchrun does under srun, so the innermost comes first. */
  private Hints hints() {
    if (has("RANK") && has("WORLD_SIZE")) {
      // PyTorch's own store has MASTER_PORT.
      String port = has("MASTER_PORT") ? String.valueOf(number("MASTER_PORT") + 1) : "";
      return new Hints(number("RANK"), number("WORLD_SIZE"), address(text("MASTER_ADDR"), port));
    }
    if (has("OMPI_COMM_WORLD_RANK")) {
      int size = number("OMPI_COMM_WORLD_SIZE");
      boolean local = size == number("OMPI_COMM_WORLD_LOCAL_SIZE") && has("PMIX_SERVER_TMPDIR");
      String job = text("PMIX_NAMESPACE").replaceAll("\\W", "_");
      String file = Rendezvous.FILE + text("PMIX_SERVER_TMPDIR") + "/jfabric-" + job;
      return new Hints(number("OMPI_COMM_WORLD_RANK"), size, local ? file : "");
    }
    boolean slurmStep = has("SLURM_PROCID") && has("SLURM_STEP_NUM_TASKS");
    if (has("PMI_RANK") && !(slurmStep && text("PMI_SIZE").equals(text("SLURM_STEP_NUM_TASKS")))) {
      return new Hints(number("PMI_RANK"), number("PMI_SIZE"), "");
    }
    if (slurmStep) {
      long step = (text("SLURM_JOB_ID") + "." + text("SLURM_STEP_ID")).hashCode();
      String port = String.valueOf(FIRST_SLURM_PORT + Math.floorMod(step, SLURM_PORTS));
      return new Hints(
          number("SLURM_PROCID"),
          number("SLURM_STEP_NUM_TASKS"),
          address(firstHost(text("SLURM_STEP_NODELIST")), port));
    }
    if (has("JOB_COMPLETION_INDEX")) {
      String suffix = "-" + text("JOB_COMPLETION_INDEX");
      String pod = text("HOSTNAME");
      String job = pod.endsWith(suffix) ? pod.substring(0, pod.length() - suffix.length()) : "";
      String first = job.isEmpty() ? "" : job + "-0." + job;
      return new Hints(
          number("JOB_COMPLETION_INDEX"), 0, address(first, String.valueOf(KUBERNETES_PORT)));
    }
    return new Hints(-1, 0, "");
  }

  private static String address(String host, String port) {
    if (host.isEmpty() || port.isEmpty()) {
      return "";
    }
    return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
  }

  private boolean has(String name) {
    return !text(name).isEmpty();
  }

  private String text(String name) {
    return environment.getOrDefault(name, "").strip();
  }

  /** -1 if it is not set. */
  private int number(String name) {
    if (has(name) && !text(name).matches("\\d{1,9}")) {
      throw new IllegalArgumentException(
          name + " is " + Text.quote(text(name)) + ", not a number.");
    }
    return has(name) ? Integer.parseInt(text(name)) : -1;
  }
}
