package io.jfabric.tests.collectives;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.contentOf;

import io.jfabric.cli.Main;
import io.jfabric.collectives.Group;
import io.jfabric.messaging.MessengerOptions;
import io.jfabric.tests.harness.Child;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** It needs Open MPI, so only {@code ci/test-groups} runs it; hence its name. */
class UnderMpirun {
  private static final int MOST_RANKS = 8;
  private static final String MPIRUN =
      "mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca btl self,vader -n ";

  @OnTransports(only = "tcp", once = true, seconds = 1200)
  void everyCollectiveAgreesWithOpenMpiInGroupsOfOneToEightProcesses(Rig rig) throws Exception {
    Path folder = rig.newFolder();
    Path source =
        Path.of(System.getProperty("project.root"), "java/tests/src/test/c/mpi_reference.c");
    run(folder, "mpicc -O2 -Wall -Wextra -Werror -o reference", source);
    for (int size = 1; size <= MOST_RANKS; size++) {
      Path files = Files.createDirectory(folder.resolve("" + size));
      for (int rank = 0; rank < size; rank++) {
        writeCases(files.resolve("in-" + rank), size, rank);
      }
      run(folder, MPIRUN + size + " ./reference", files);
    }
    String results = folder.toString();
    Ranks.Part part =
        world -> {
          for (int size = 1; size <= world.size(); size++) {
            try (Group group = world.split(world.rank() < size ? 0 : 1, 0)) {
              if (world.rank() < size) {
                compare(group, Path.of(results, "" + size, "out-" + group.rank()));
              }
            }
            world.barrier();
          }
        };
    new Ranks(rig, "aaaaaaaa").inJvms(part);
    new Ranks(rig, "abaCbDCa").inJvms(part);
    new Ranks(rig.set(MessengerOptions.SHARED_MEMORY, false), "abcdefgh").inJvms(part);
  }

  @OnTransports(only = "tcp", seconds = 120)
  void mpirunStartsRanksThatBroadcastAFile(Rig rig) throws IOException {
    Path folder = rig.newFolder();
    Path file = Files.write(folder.resolve("model"), Pattern.bytes(20_000_000, 1));
    String mpirun = MPIRUN + 4;
    Child ranks =
        rig.start(
            Launch.java()
                .under(mpirun.split(" "))
                .under("env") // Open MPI rewrites the arguments of a program that is called java.
                .main(
                    Main.class,
                    "bcast",
                    file.toString(),
                    "--output=" + folder.resolve("copy-{rank}"),
                    "--root=2",
                    "--transport=" + rig.transport(),
                    "--device=" + Suite.device()));

    assertThat(ranks.awaitExit(Suite.seconds(100))).as(ranks.output()).isZero();
    assertThat(ranks.output()).contains("on 4 ranks");
    for (int rank = 0; rank < 4; rank++) {
      assertThat(Files.mismatch(file, folder.resolve("copy-" + rank))).isEqualTo(-1);
    }
  }

  /** From nothing to several fragments. */
  private static List<Case> cases(int size) {
    List<Case> cases = new ArrayList<>(Case.all(size, size, 0, 1, 2, 31, 100, 1000, 2500, 20_011));
    cases.addAll(Case.all(size, -size, 1_200_007 / size));
    return cases;
  }

  private static void writeCases(Path file, int size, int rank) throws IOException {
    try (OutputStream out = Files.newOutputStream(file)) {
      for (Case each : cases(size)) {
        byte[] input = each.input(rank);
        boolean pairs = each.call() == Case.Call.ALL_TO_ALL;
        ByteBuffer head = ByteBuffer.allocate(Integer.BYTES * (5 + 2 * size)).order(LITTLE_ENDIAN);
        head.putInt(each.call().ordinal()).putInt(each.type().ordinal());
        head.putInt(each.how().ordinal()).putInt(each.root());
        IntStream.range(0, size).forEach(to -> head.putInt(each.count(rank, to)));
        IntStream.range(0, size)
            .forEach(from -> head.putInt(each.count(from, pairs ? rank : from)));
        out.write(head.putInt(input.length).array());
        out.write(input);
      }
    }
  }

  private static void compare(Group group, Path file) throws IOException {
    ByteBuffer results = ByteBuffer.wrap(Files.readAllBytes(file)).order(LITTLE_ENDIAN);
    for (Case each : cases(group.size())) {
      byte[] theirs = new byte[results.getInt()];
      results.get(theirs);
      each.assertAgrees(each.play(group), theirs);
    }
    assertThat(results.remaining()).isZero();
  }

  private static void run(Path folder, String words, Path last) throws Exception {
    List<String> command = new ArrayList<>(List.of(words.split(" ")));
    command.add(last.toString());
    Path log = folder.resolve("log");
    Process process =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      assertThat(process.waitFor()).as(() -> command + ": " + contentOf(log.toFile())).isZero();
    } finally {
      process.destroy();
    }
  }
}
