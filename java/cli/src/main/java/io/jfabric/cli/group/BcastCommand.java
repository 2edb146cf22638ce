package io.jfabric.cli.group;

import com.google.gson.JsonObject;
import io.jfabric.cli.files.Output;
import io.jfabric.cli.shell.Failure;
import io.jfabric.cli.shell.Figures;
import io.jfabric.cli.shell.Flags;
import io.jfabric.collectives.Group;
import io.jfabric.collectives.GroupOptions;
import io.jfabric.internal.text.Units;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code jfabric bcast}. */
@Command(
    name = "bcast",
    description = {
      "Puts one rank's file on every rank.",
      "Start it on each, with jfabric run, mpirun, srun or torchrun."
    },
    footer = {
      "  srun -N 16 jfabric bcast /shared/model.bin --output /tmp/model.bin",
      "  jfabric run -n 4 -- jfabric bcast model.bin --output 'copy-{rank}.bin'"
    })
public final class BcastCommand implements Runnable {
  @SuppressWarnings("NullAway.Init")
  @Parameters(paramLabel = "FILE", description = "The root's file.")
  private Path file;

  @SuppressWarnings("NullAway.Init")
  @Option(
      names = "--output",
      required = true,
      paramLabel = "PATH",
      description = "What each rank writes, as cp would; {rank} stands for the rank.")
  private String output;

  @Option(names = "--root", paramLabel = "RANK", description = "The rank that has it (default: 0).")
  private int root;

  @Mixin private Flags flags = new Flags();

  /** Made by picocli. */
  public BcastCommand() {}

  /** Joins the launcher's group. {@code --timeout} limits that too. */
  public static Group join(Map<String, String> options) {
    Map<String, String> all = new HashMap<>(options);
    String timeout = all.get(io.jfabric.Option.TIMEOUT.name());
    if (timeout != null) {
      all.putIfAbsent(GroupOptions.JOIN_TIMEOUT.name(), timeout);
    }
    return Flags.configured(() -> Group.join(Flags.builder(all)));
  }

  @Override
  public void run() {
    try (Group group = join(flags.options())) {
      if (root < 0 || root >= group.size()) {
        throw Failure.usage("--root is from 0 to " + (group.size() - 1) + ", not " + root + ".");
      }
      Path target = Output.parse(output.replace("{rank}", String.valueOf(group.rank())));
      long start = System.nanoTime();
      FileBroadcast.Copy copy = new FileBroadcast(group, root).copy(file, target);
      if (group.rank() == root) {
        report(copy, group.size(), (System.nanoTime() - start) / 1e9);
      }
    }
  }

  private void report(FileBroadcast.Copy copy, int ranks, double seconds) {
    long bytes = copy.bytes();
    JsonObject result = new JsonObject();
    result.addProperty("bytes", bytes);
    result.addProperty("ranks", ranks);
    result.addProperty("seconds", Figures.round(seconds, 4));
    result.addProperty("mb_per_s", Figures.round((double) bytes / seconds / 1e6, 4));
    PrintWriter out = copy.output().isStandardOutput() ? flags.err() : flags.out();
    out.println(
        flags.json()
            ? result.toString()
            : "%s on %s ranks in %s s."
                .formatted(Units.size(bytes), ranks, Figures.round(seconds, 3)));
  }
}
