package io.jfabric.tests.contract.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jfabric.BackPressureException;
import io.jfabric.Fabric;
import io.jfabric.Region;
import io.jfabric.tests.harness.Jvm;
import io.jfabric.tests.harness.Namespaces;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The pool's default limit, in a JVM whose own mounts show it a made-up cgroup of 1 GiB. */
class ContainerLimitTest {
  private static final long MIB = 1 << 20;

  @OnTransports(once = true)
  void poolsOfAProcessShareWhatTheHeapLeavesOfItsCgroup(Rig rig) throws IOException {
    Setup setup = rig.setup();
    inCgroup(rig, "0::/job/task", "cgroup2 cgroup2 rw", "memory.max", "-Xmx256m")
        .run(
            () -> {
              try (Fabric first = setup.open();
                  Fabric second = setup.open()) {
                assertThatThrownBy(() -> first.allocate(600 * MIB))
                    .hasMessageContainingAll("may map only", "pool.limit");
                Region large = first.allocate(500 * MIB);
                Region small = first.allocate(60 * MIB);

                assertThatThrownBy(() -> second.allocate(60 * MIB))
                    .isInstanceOf(BackPressureException.class);
                // The first pool keeps this slab for reuse, until the second needs the room.
                small.close();
                second.allocate(60 * MIB).close();
                large.close();
                second.allocate(560 * MIB).close();
              }
            });
  }

  @OnTransports(once = true)
  void heapThatCouldFillAV1CgroupLeavesThePoolASixteenth(Rig rig) throws IOException {
    Setup setup = rig.setup();
    inCgroup(
            rig, "4:memory:/job/task", "cgroup cgroup rw,memory", "memory.limit_in_bytes", "-Xmx2g")
        .run(
            () -> {
              try (Fabric fabric = setup.open();
                  Region all = fabric.allocate(64 * MIB)) {
                assertThat(all.length()).isEqualTo(64 * MIB);
                assertThatThrownBy(() -> fabric.allocate(1))
                    .isInstanceOf(BackPressureException.class);
              }
            });
  }

  private static Jvm inCgroup(Rig rig, String group, String type, String limitFile, String heap)
      throws IOException {
    Path folder = rig.newFolder();
    Files.createDirectories(folder.resolve("job/task"));
    Files.writeString(folder.resolve("job").resolve(limitFile), 1024 * MIB + "\n");
    Files.writeString(folder.resolve("cgroup"), group + "\n");
    Files.writeString(
        folder.resolve("mountinfo"), "36 27 0:32 / %s rw - %s\n".formatted(folder, type));
    String script = "for f in cgroup mountinfo; do mount --bind '%s'/$f /proc/$$/$f; done";
    return rig.newJvm(Namespaces.withMounts(script.formatted(folder)).flags(heap));
  }
}
