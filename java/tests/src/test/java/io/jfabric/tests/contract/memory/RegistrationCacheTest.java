package io.jfabric.tests.contract.memory;

import static io.jfabric.Capability.RMA;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.jfabric.Access;
import io.jfabric.Fabric;
import io.jfabric.Grant;
import io.jfabric.MemoryStats;
import io.jfabric.Option;
import io.jfabric.Region;
import io.jfabric.RemoteRegion;
import io.jfabric.cli.Main;
import io.jfabric.tests.harness.Launch;
import io.jfabric.tests.harness.OnTransports;
import io.jfabric.tests.harness.Pattern;
import io.jfabric.tests.harness.Rig;
import io.jfabric.tests.harness.Side;
import io.jfabric.tests.harness.Suite;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

class RegistrationCacheTest {
  private static final int SIZE = 16 << 10;

  // On cxi the library has the cache.
  @OnTransports(needs = RMA, except = "cxi")
  void peerReadsAndWritesTheRightBytesThroughAHitInsideALargerEntry(Rig rig) {
    int offset = SIZE + 13;
    Side owner =
        rig.peerJvm(
                side -> {
                  RemoteRegion remote = side.endpoint().remoteRegion(side.hear(byte[].class));
                  Region copy = side.zeros(SIZE);
                  side.endpoint().get(copy, remote, 0).await();
                  Pattern.assertHolds(copy, 1, offset);
                  side.endpoint().put(side.pattern(SIZE, 2), remote, 0).await();
                  side.endpoint().flush().await();
                  side.tell("written");
                })
            .side();
    ByteBuffer whole = ByteBuffer.allocateDirect(4 * SIZE).put(0, Pattern.bytes(4 * SIZE, 1));
    owner.fabric().register(whole).close();

    Region part = owner.fabric().register(whole.slice(offset, SIZE));
    Grant grant = part.grant(owner.endpoint(), Access.READ_WRITE);
    owner.tell(grant.toBytes());
    owner.hear("written");
    grant.revoke().await();

    Region all = owner.fabric().register(whole);
    Pattern.assertHolds(all.slice(0, offset), 1);
    Pattern.assertHolds(all.slice(offset, SIZE), 2);
    Pattern.assertHolds(all.slice(offset + SIZE, SIZE), 1, offset + SIZE);
    assertCounts(owner.fabric(), 2, 1, 1);
  }

  @OnTransports(except = "cxi")
  void cacheKeepsItsBoundAndDeregistersWhatItEvicts(Rig rig) {
    Fabric fabric = rig.set(Option.CACHE_MAX_ENTRIES, 4).newFabric();
    long registrations = fabric.memoryStats().registrations();
    ByteBuffer arena = ByteBuffer.allocateDirect(10 * SIZE);

    for (int piece : new int[] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 6, 0}) {
      fabric.register(arena.slice(piece * SIZE, SIZE)).close();
    }

    assertCounts(fabric, 1, 11, 4);
    assertThat(fabric.memoryStats().cacheEvictions()).isEqualTo(7);
    assertThat(fabric.memoryStats().cacheBytes()).isEqualTo(4 * SIZE);
    assertThat(fabric.memoryStats().registrations()).isEqualTo(registrations + 4);
  }

  @OnTransports(except = "cxi", once = true)
  void bufferOverAFileIsNotCached(Rig rig) throws IOException {
    Fabric fabric = rig.newFabric();
    Path file = Files.write(rig.newFolder().resolve("file"), new byte[SIZE]);
    try (FileChannel channel = FileChannel.open(file, READ, WRITE)) {
      registerTwice(fabric, channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE));
    }

    assertCounts(fabric, 0, 2, 0);
    assertThat(fabric.memoryStats().cacheDisabledReason()).isEmpty();
  }

  @OnTransports(once = true)
  void cacheThatIsSwitchedOffSaysSo(Rig rig) {
    Fabric fabric = rig.set(Option.CACHE_MAX_ENTRIES, 0).newFabric();

    registerTwice(fabric, ByteBuffer.allocateDirect(SIZE));

    assertCounts(fabric, 0, 2, 0);
    assertThat(fabric.memoryStats().cacheDisabledReason()).contains("cache.max-entries");
  }

  @OnTransports(except = "cxi", once = true)
  void withoutAMonitorNothingIsCachedAndInfoSaysWhy(Rig rig) {
    rig.runIn(
        rig.newJvm(Launch.java().flags(CLibrary.FLAG)),
        confined -> {
          assertThat(CLibrary.denyUserfaultfd()).isZero();
          Fabric fabric = confined.newFabric();
          StringWriter info = new StringWriter();
          PrintWriter out = new PrintWriter(info, true);

          registerTwice(fabric, ByteBuffer.allocateDirect(SIZE));
          int status =
              Main.run(
                  out,
                  out,
                  "info",
                  "--transport",
                  confined.transport(),
                  "--device",
                  Suite.device());

          assertCounts(fabric, 0, 2, 0);
          assertThat(fabric.memoryStats().cacheDisabledReason()).contains("userfaultfd is denied");
          assertThat(info.toString()).contains("userfaultfd is denied");
          assertThat(status).isZero();
        });
  }

  private static void registerTwice(Fabric fabric, ByteBuffer buffer) {
    fabric.register(buffer).close();
    fabric.register(buffer).close();
  }

  private static void assertCounts(Fabric fabric, long hits, long misses, long entries) {
    assertThat(fabric.memoryStats())
        .extracting(MemoryStats::cacheHits, MemoryStats::cacheMisses, MemoryStats::cacheEntries)
        .containsExactly(hits, misses, entries);
  }
}
