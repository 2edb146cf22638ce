package io.jfabric.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Made-up files of /proc and of both kinds of cgroup. */
class CgroupsTest {
  private static final String V2 = "cgroup2 cgroup2 rw,nsdelegate";
  private static final String V1 = "cgroup cgroup rw,memory";
  private static final String NO_LIMIT_IN_V1 = "9223372036854771712";

  @TempDir private Path folder;

  @Test
  void containerSeesItsOwnGroupAtTheTop() throws IOException {
    write("the top/memory.max", "536870912");

    assertThat(limit("0::/", "/", V2)).isEqualTo(512 << 20);
  }

  @Test
  void lowestLimitOnTheWayUpCounts() throws IOException {
    write("memory.max", "1");
    write("the top/job/memory.max", "3000");
    write("the top/job/step/memory.max", "4000");
    write("the top/job/step/task:0/memory.max", "max");
    write("the top/other/memory.max", "2");

    assertThat(limit("0::/job/step/task:0", "/", V2)).isEqualTo(3000);
  }

  @Test
  void v1GroupIsFoundBelowTheOneThatIsMounted() throws IOException {
    write("the top/memory.limit_in_bytes", "5000");
    write("the top/app/memory.limit_in_bytes", "4000");
    write("the top/cpu/memory.limit_in_bytes", "1");

    assertThat(limit("5:cpu:/docker/a/cpu\n4:memory:/docker/a/app\n0::/", "/docker/a", V1))
        .isEqualTo(4000);
    assertThat(limit("4:memory:/docker/b", "/docker/a", V1)).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void v1LimitAboveTheMountedGroupCounts() throws IOException {
    write("the top/memory.limit_in_bytes", NO_LIMIT_IN_V1);
    write("the top/memory.stat", "cache 0\nhierarchical_memory_limit 6000\ntotal_rss 1");

    assertThat(limit("4:memory:/pod/a", "/pod/a", V1)).isEqualTo(6000);
  }

  @Test
  void filesThatAreMissingOrNameNoLimitGiveNone() throws IOException {
    assertThat(Cgroups.memoryLimit(folder)).isEqualTo(Long.MAX_VALUE);
    write("the top/memory.limit_in_bytes", NO_LIMIT_IN_V1);
    write("the top/memory.max", "max");

    assertThat(limit("4:memory:/", "/", V1)).isEqualTo(Long.MAX_VALUE);
    assertThat(limit("0::/\nnonsense", "/", V2)).isEqualTo(Long.MAX_VALUE);
  }

  private long limit(String groups, String mounted, String type) throws IOException {
    write("cgroup", groups);
    write(
        "mountinfo",
        "27 1 8:1 / / rw - ext4 /dev/sda1 rw\n36 27 0:32 %s %s/the\\040top rw shared:9 - %s"
            .formatted(mounted, folder, type));
    return Cgroups.memoryLimit(folder);
  }

  private void write(String name, String text) throws IOException {
    Files.createDirectories(folder.resolve(name).getParent());
    Files.writeString(folder.resolve(name), text + "\n");
  }
}
