package io.jfabric.collectives.internal.join;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The environments are as the launchers' manuals give them. */
class LauncherTest {
  @Test
  void eachLauncherGivesASeat() {
    assertThat(
            spec(
                "RANK=1 WORLD_SIZE=4 MASTER_ADDR=node0 MASTER_PORT=29500 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"))
        .isEqualTo(new JoinSpec(1, 4, "node0:29501"));
    assertThat(spec("RANK=1 WORLD_SIZE=4 MASTER_ADDR=::1 MASTER_PORT=1").rendezvous())
        .isEqualTo("[::1]:2");
    assertThat(
            spec(
                "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_SIZE=3"
                    + " PMIX_SERVER_TMPDIR=/tmp/ompi PMIX_NAMESPACE=job@../1"))
        .isEqualTo(new JoinSpec(2, 3, "file:/tmp/ompi/jfabric-job____1"));
    String step =
        "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_STEP_NODELIST=gpu[07-09] SLURM_JOB_ID=1";
    assertThat(spec(step + " PMI_RANK=5 PMI_SIZE=8").toString())
        .matches(".*=5, .*=8, .*=gpu07:2\\d{4}]");
    assertThat(spec(step + " SLURM_STEP_ID=0")).isNotEqualTo(spec(step + " SLURM_STEP_ID=1"));
    assertThat(Launcher.spec(-1, 4, "", environment("JOB_COMPLETION_INDEX=3 HOSTNAME=my-job-3")))
        .isEqualTo(new JoinSpec(3, 4, "my-job-0.my-job:7470"));
  }

  @Test
  void optionsComeBeforeTheEnvironment() {
    assertThat(Launcher.spec(0, 0, "here:1", environment("PMI_RANK=1 PMI_SIZE=2")))
        .isEqualTo(new JoinSpec(0, 2, "here:1"));
  }

  @Test
  void firstHostOfASlurmListIsFound() {
    assertThat(
            Stream.of("a", "a,b", "n[01-04,7],m1", "r[1,3]n[05-6].x", "x,y[1-2]")
                .map(Launcher::firstHost))
        .containsExactly("a", "a", "n01", "r1n05.x", "x");
  }

  @Test
  void whatIsMissingIsNamed() {
    Map.of(
            "HOME=/", "jfabric run",
            "JOB_COMPLETION_INDEX=1", "JFABRIC_GROUP_SIZE",
            "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=2",
                "mpirun -x",
            "RANK=x WORLD_SIZE=2", "RANK is 'x'",
            "RANK=2 WORLD_SIZE=2 MASTER_ADDR=a MASTER_PORT=1", "no rank 2")
        .forEach(
            (variables, cure) ->
                assertThatThrownBy(() -> spec(variables)).hasMessageContaining(cure));
  }

  private static JoinSpec spec(String variables) {
    return Launcher.spec(-1, 0, "", environment(variables));
  }

  private static Map<String, String> environment(String variables) {
    return Stream.of(variables.split(" ", -1))
        .map(variable -> variable.split("=", 2))
        .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
  }
}
